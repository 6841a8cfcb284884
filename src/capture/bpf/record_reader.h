/* Makes a captured stack of the pages that the kernel copied, with the code that reads a live one.
 */
#pragma once

#include "capture/bpf/wishes.h"

struct record_reading {
    const struct bpf_side *side;
    const struct capture_settings *settings;
    struct process *process;
    const struct record *record;
    unsigned char *buffer; /* from stack_buffer_create() */
    struct stack_hints hints;
    unsigned generation, resolved;      /* of the process's space, before the copy */
    const struct lock_addresses *locks; /* whose holders were copied; or NULL */
    bool is_retry;
    pid_t inner_tid; /* as locks record it; or 0 */

    /* What came of it. */
    struct wishes wishes; /* the pages that the copy took, beyond those that the kernel guesses */
    bool lacks_pages, is_too_large;
};

/* Returns a new stack, which is short of any pages that were lacking. */
struct captured_stack *record_read(struct record_reading *reading);
