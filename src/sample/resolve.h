/*
 * Unwinds one capture, and says what it lacks. It reads no thread, and asks for nothing again. It
 * also sees to it that the walk is of the code that was mapped at the copy; see symbol/space.h.
 */
#pragma once

#include "capture/capture.h"
#include "unwind/walk.h"

enum resolution {
    RESOLVED,         /* the walk is as long as it can be */
    NEEDS_MORE_STACK, /* a copy by the new hints would take it further */
    NEEDS_REGISTERS,  /* a sleeper's frame pointer could not be worked out */
    TORN, /* the copy is torn, and like no earlier one; the walk has only its innermost frame */
    STALE_MAP, /* the code has changed under it, so the walk has no frames */
};

/* What earlier walks of a thread can tell a later one. */
struct walk_memory {
    uint64_t sleeps[4]; /* hashes of its last few whole stacks in different sleeps */
    unsigned next_sleep;

    /* The registers from a stop that was made to get them. They serve while the thread sleeps on.
     */
    struct registers registers;
    uint64_t digest;   /* of the walk that they gave */
    uint64_t switches; /* the thread's, just before that stop */
};

struct resolver {
    struct rules rules;
    struct walk walk; /* of the last capture; it lasts until the space's map is read again */
    struct stack_hints hints; /* as that walk has improved them */
};

void resolver_init(struct resolver *resolver);
void resolver_deinit(struct resolver *resolver);

/* The capture must have a stack. `remembered` is its thread's, all zeros at first. */
enum resolution resolve(struct resolver *resolver, struct space *space,
                        const struct capture *capture, struct walk_memory *remembered);
