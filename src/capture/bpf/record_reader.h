/* Turns the pages that the kernel copied into a captured stack, as if it were read live. */
#pragma once

#include "capture/bpf/page_requests.h"
#include "capture/outer_stack.h"

struct record_reading {
    const struct bpf_module *bpf;
    const struct capture_settings *settings;
    struct process *process;
    const struct record *record;
    unsigned char *buffer; /* from stack_buffer_create() */
    struct stack_hints hints;
    unsigned generation, resolved;      /* of the process's space, before the copy */
    const struct lock_addresses *locks; /* whose holders were copied; or NULL */
    struct outer_stack *outer;          /* or NULL, if nothing may be read afterwards */
    bool is_retry;
    pid_t inner_tid; /* as locks record it; or 0 */

    /* record_read() fills in the rest. */
    /* The pages that the stack needs, beyond those that the kernel copies unasked. */
    struct page_request request;
    bool lacks_pages; /* and another copy could have them */
};

/* Returns a new stack, which ends at the first page that was not copied. */
struct captured_stack *record_read(struct record_reading *reading);
