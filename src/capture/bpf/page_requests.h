/* The pages that the kernel is to copy together with a stack. */
#pragma once

#include "capture/bpf/program.h"
#include "capture/process.h"
#include "capture/settings.h"

/* The last request that the kernel was sent for a process. All zeros at first. */
struct sent_request {
    struct process_request request;
    unsigned generation, resolved; /* of its space at that time */
    struct lock_addresses locks;   /* whose holders are copied */
};

/* Asks for the pages that must be of the same instant as a stack: the session, the contended locks,
 * and the build ids of libraries that can be unloaded. It sends nothing if they are unchanged. */
void page_requests_update(struct sent_request *sent, const struct bpf_module *bpf,
                          const struct process *process, const struct capture_settings *settings);

/* Adds the pages of that range. Returns false if they are too many. */
bool page_request_add(struct page_request *request, uint64_t address, size_t size);
