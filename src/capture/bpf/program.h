/*
 * A BPF program, loaded and attached. Nothing is pinned, so the kernel drops all of it when pmp
 * ends, however that happens.
 */
#pragma once

#include "capture/bpf/shared.h"
#include "util/error.h"
#include "util/text.h"

#include <sys/types.h>

struct bpf_module {
    struct shared_area *shared;
    const unsigned char *pages;
    struct bpf_object *object;
    struct loaded *loaded;
};

/* Loads the program for snapshots. Fails with the cause if this kernel, build or user cannot have
 * it. It needs the deinit anyway. */
bool bpf_module_init(struct bpf_module *bpf, bool times_wakers, struct error *error);
void bpf_module_deinit(struct bpf_module *bpf);

/* For another program that is built on copy.bpf.h, these two steps take the place of the init. */
bool bpf_module_open(struct bpf_module *bpf, const void *object, size_t size, struct error *error);
bool bpf_module_load(struct bpf_module *bpf, struct error *error);
/* The descriptor of one of its functions, and the memory of one of its arrays or NULL. */
int bpf_module_program(const struct bpf_module *bpf, const char *name);
void *bpf_module_map(const struct bpf_module *bpf, const char *name, size_t size);

/* Returns a descriptor that stands for all threads of `pid`, or if that is 0, for thread `tid`. */
int bpf_module_watch(const struct bpf_module *bpf, pid_t pid, pid_t tid);
/* Runs the iterator over those, and appends what it writes. */
void bpf_module_list(int watch, struct text *statuses);
void bpf_module_interrupt(const struct bpf_module *bpf, int cpu);

/* NULL takes the request back. */
void bpf_module_request_for_thread(const struct bpf_module *bpf, pid_t tid,
                                   const struct page_request *request);
void bpf_module_request_for_process(const struct bpf_module *bpf, pid_t pid,
                                    const struct process_request *request);
/* The function that a return address of the kernel's is in. */
const char *bpf_module_name_address(const struct bpf_module *bpf, uint64_t address);
