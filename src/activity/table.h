/*
 * What pmp knows of programs: which stacks mean rest, work, or which kind of lock.
 *
 * The patterns (see pattern.h) are tried on the short names of a sleeping thread's stack, and the
 * first rule that matches decides. These are made up, and added to that stack:
 *
 *   in place of the C library's frames, the kind of sleep:
 *     (mutex) (rwlock) (lock) (file lock) (server lock) (condition) (semaphore) (futex) (join)
 *     (events) (poll) (accept) (sleep) (signal) (aio) (sync) (file read) (file write) (state D)
 *     (receive) (send) (connect) (read) (write) (stopped) (frozen) (other)
 *     (unknown)    in a dump: the innermost function has no name, and may not even sleep
 *   after (server lock), the lock's name, as -f waits shows it
 *   after the outermost frame:
 *     (statement)  the thread's session is known to be in one
 *     (dump)       the source has only stacks, and not the states of threads
 *     (shallow)    the stack is whole and short, like that of a helper thread in its main loop
 *
 * A function with no name is `module+` and perhaps an offset, or `??` in some dumps.
 */
#pragma once

#include "profile/activity.h"

struct activity_rule {
    const char *pattern;
    struct verdict verdict;
};

struct known_program {
    /* Its rules hold for a process with such a name, module or function. NULL is any process. */
    const char *signs;
    const struct activity_rule *rules; /* ends with one that has no pattern */
};

enum { MOST_KNOWN_PROGRAMS = 32 };
/* In the order in which they are tried. Ends with one that has no rules. */
extern const struct known_program known_programs[];

/* Threads that wait for the one cause are, as a rule, held up by whoever waits for the other. */
struct cause_link {
    const char *follower, *leader;
};
/* Ends with one that has no follower. */
extern const struct cause_link cause_links[];
