/* Walks a copied stack from its innermost frame to its root, and gives only frames that are sure.
 */
#pragma once

#include "unwind/rules.h"
#include "unwind/stack_copy.h"

#define WALK_MOST_FRAMES 16384

struct walk_frame {
    uint64_t pc, sp;
    uint64_t address;  /* what to name: the PC, or the byte before a return address */
    uint64_t function; /* its start in the module's addresses, or 0 */
    uint32_t function_size;
    struct code *code;
    bool has_strayed; /* it called an address at which there is no code */
    uint64_t strayed_to;
};

enum walk_end {
    WALK_GOES_ON, /* never the end of a finished walk */
    WALK_ROOT,
    WALK_TOO_DEEP,
    WALK_LOST,     /* there is nothing to go on by */
    WALK_IN_DOUBT, /* it takes a register that only a stop would give */
    WALK_UNMAPPED, /* it came to an address where the map shows no code */
};

/* All zeros to begin with; it can be used again and again. free(frames.items) releases it. */
struct walk {
    VEC(struct walk_frame) frames; /* innermost first */
    enum walk_end end;
    uint64_t last_sp;
    uint64_t missed;         /* an address that was needed and not in the copy, or 0 */
    bool missed_for_sure;    /* no guess led to that address, so it may well be in another stack */
    uint64_t unmapped;       /* the last address at which the map showed no code, or 0 */
    bool unmapped_is_exact;  /* it is a PC, and no return address */
    size_t crossings;        /* how often it went from one part of the copy to another */
    uint64_t goroutine_slot; /* the first that it came to (see goroutine.h), or 0 */
};

void walk_stack(struct walk *walk, struct rules *rules, struct space *space,
                const struct stack_copy *copy);
