/*
 * Walks a copied stack from its innermost frame outwards, by the rule for each address (rules.h).
 * Where there is no rule, it tries a scan for a root, and then the chain of frame pointers.
 *
 * A short stack is better than a wrong one, so each step is checked:
 *
 *   - A return address in a file must follow a call, unless a table says that the frame was jumped
 *     to.
 *   - SP must rise, except where a table, a signal frame or a runtime switches stacks.
 *   - Frames that rest on inference are kept only if the walk goes on to a root. That is not needed
 *     where the caller's instruction names the very function that it is taken to have called.
 *
 * A root is a frame whose table leaves the return address undefined, the program's entry point, or
 * a place where a libc or a runtime begins a stack.
 *
 * On AArch64, the link register is known only in a frame that was interrupted. If such a frame is
 * in a file and has no rule, the walk ends there, since the stack would skip its caller.
 */
#pragma once

#include "unwind/rules.h"
#include "unwind/stack_copy.h"

/* A walk ends here. Only runaway recursion is deeper. */
#define WALK_MOST_FRAMES 16384

struct walk_frame {
    uint64_t pc, sp;
    uint64_t address;  /* what to name: the PC, or the byte before a return address */
    uint64_t function; /* its start in the module's addresses, or 0 */
    uint32_t function_size;
    struct code *code;
    bool has_bad_call; /* it called an address at which there is no code */
    uint64_t bad_callee;
    uint32_t entered; /* if a runtime has put a frame of its own here: its id in the dictionary,
                         plus one */
};

enum walk_end {
    WALK_GOES_ON, /* never the end of a finished walk */
    WALK_ROOT,
    WALK_TOO_DEEP,
    WALK_LOST,     /* no rule or check gave a caller */
    WALK_IN_DOUBT, /* it needs a register that only a stop would give */
    WALK_UNMAPPED, /* it came to an address where the map shows no code */
};

/* All zeros to begin with; it can be used again and again. free(frames.items) releases it. */
struct walk {
    VEC(struct walk_frame) frames; /* innermost first */
    enum walk_end end;
    uint64_t last_sp;
    uint64_t missed;        /* an address that was needed and not in the copy, or 0 */
    bool missed_for_sure;   /* no guess led to that address, so it may well be in another stack */
    uint64_t unmapped;      /* the last address at which the map showed no code, or 0 */
    bool unmapped_is_exact; /* it is a PC, and no return address */
    size_t crossings;       /* how often it went from one part of the copy to another */
    struct stack_link link; /* the first that it came to */
};

void walk_stack(struct walk *walk, struct rules *rules, struct space *space,
                const struct stack_copy *copy);
