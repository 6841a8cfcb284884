/* What the BPF program that times calls shares with pmp. Times are in nanoseconds. */
#pragma once

#include <linux/types.h>

/* Functions are numbered from 1. The number after the last is for measuring what a probe costs. */
enum { MOST_TIMED = 30, TIMED_NUMBERS = MOST_TIMED + 2 };

/* The first 32 buckets share the first microsecond, and each 32 more share the next doubling. */
enum { BUCKET_BITS = 5, OCTAVE = 1 << BUCKET_BITS, OCTAVES = 38, TIME_BUCKETS = OCTAVES * OCTAVE };

enum exit_kind {
    EXIT_NONE,
    EXIT_RETURN,
    EXIT_FOLLOWED,   /* a tail call of code whose exits are probed too */
    EXIT_UNFOLLOWED, /* any other jump that may leave. The time ends there, unless it comes back. */
    EXIT_AGAIN,      /* a jump to the function's own entry, which makes no new call */
    EXIT_DELEGATES,  /* a call of another piece of the same function, which is no new call either */
};

/* What a probed instruction means. The kernel hands it to the program with each hit. */
union site {
    __u64 cookie;
    struct {
        __u8 enters;   /* the function that begins here, or 0 */
        __u8 owner;    /* the one whose code this is; 0 where only tail calls lead */
        __u8 leads_to; /* the one whose entry it jumps to, or 0 */
        __u8 exit;
        __u8 is_sure;       /* it leaves each time, and not only on a condition */
        __u8 task_register; /* of the code's runtime; see struct runtime */
        __u16 cost;         /* of a hit, to the target */
    };
};

struct call_sums {
    __u64 begun;
    __u64 unmatched;  /* exits of calls whose beginning was not noted */
    __u64 overflowed; /* beginnings for which there was no room */
    __u64 slow, cut_short;
    __u64 sum;   /* of each call's time */
    __u64 total; /* the same, but recursive calls add nothing to those that they are in */
    __u64 exclusive;
    __u64 buckets[TIME_BUCKETS];
    __u64 longest;
};

/* What the probes have cost the target; and how much of that in others' calls of a tail callee. */
struct spending {
    __u64 all, wasted;
};

/* A strand is a runtime's task, or else a thread. These ids are the kernel's own. */
struct strand_key {
    __u64 task;
    __u32 tid, pid;
};

struct strand {
    __u32 tid, pid;
    __u64 delegate; /* the function whose next entry is by an EXIT_DELEGATES, or 0 */
    __u64 seen;     /* a bit for each function that it has entered or left */
    /* How much time its finished calls have covered: those of any function, and then of each. What
     * a sum grows by during a call is the time of the calls inside that. */
    __u64 covered[TIMED_NUMBERS];
};

/* A call is known by its SP. A task's stack can move, so there `place` counts from its top. */
struct frame_key {
    __u64 task, place;
    __u32 pid, unused;
};

struct open_call {
    __u64 began, entry;
    __u64 covered_by_any, covered_by_same; /* the strand's, at the beginning */
    __u64 counted;                         /* the time that is in the sums so far, or 0 */
    __u32 function;
    __u16 is_copied, is_delegated;
};

/* Timed functions that reach each other by tail calls share a frame. */
enum { MOST_CHAINED = 4 };
struct open_frame {
    __u32 tid, pid;
    __u32 return_address; /* its lower half, which AArch64 does not sign */
    __u32 depth;
    __u32 has_jumped; /* by an EXIT_FOLLOWED */
    __u32 expected;   /* the function that it has jumped to, or 0 */
    __u32 goes_again, unused;
    __u64 thread_pointer;
    struct open_call calls[MOST_CHAINED];
};

struct timer_control {
    __u32 is_on;
    __u32 follows_jumps; /* if not, the probes in tail callees are gone */
    __u32 level;         /* of pmp's pid namespace */
    __u32 forks;         /* how many the targets have made */
    __u32
        thread_execs; /* how often a target has called exec from another thread than its main one */
    __u32 buffer;     /* for the copies of slow calls */
    __u32 copiers[2]; /* how many are writing to each buffer */
    __u64 slower;     /* a call that takes this long is copied; or 0 */
};
