/*
 * Evidence about a wait in a program that pmp does not know, from the words in its functions' names
 * and from the process's other sleepers. It comes as made-up frames, in this order:
 *
 *   (pool name) (lock name)   the function that waits is called so, as in pool_borrow or take_lock
 *   (job name)        some function of the stack is named for one request or job
 *   (beside holder)   another thread sleeps for long, in something that is no lock, under a
 * function that this one is in too, and that is not the one in which both began (in job) and a
 * third, which began there too, waits for work outside that function (beside receiver) another, in
 * the same function, waits on a channel (alone)           no other thread waits with this stack
 *   (short)           it has no more than SHORT_STACK frames of the program's
 *   (near start)      nor more than NEAR_START
 *   (at rest)         it sleeps right in the function in which it began, or in one that is named
 * for getting work; and nothing above speaks against that
 */
#pragma once

#include "activity/sleep.h"

/* A sleeping stack. The names are short, and compare equal by their addresses. */
struct sleeper {
    uint32_t process;
    const char *kind;
    frame_names own; /* the program's functions, without any plumbing, outermost first */
    bool is_whole, is_lasting, is_alone, is_on_channel;
};
typedef VEC(struct sleeper) sleeper_list;

void marks_add(const struct sleeper *sleeper, const sleeper_list *others, frame_names *stack);
