/* The pages that the kernel is to copy together with a stack. */
#pragma once

#include "capture/bpf/program.h"
#include "capture/process.h"
#include "capture/settings.h"

/* What the kernel was last told of a process. All zeros at first. */
struct wished {
    struct process_wishes wishes;
    unsigned generation, resolved; /* of its space at that time */
    struct lock_addresses locks;   /* whose holders are copied */
};

/* Asks for all that must be read in the same instant as a stack; see struct captured_stack. */
void wishes_update(struct wished *wished, const struct bpf_side *side,
                   const struct process *process, const struct capture_settings *settings);

/* Adds the pages of that range. Returns false if they are too many. */
bool wishes_add(struct wishes *wishes, uint64_t address, size_t size);
