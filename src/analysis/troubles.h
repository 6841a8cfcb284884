/*
 * What holds threads up, ranked by how many. A trouble is all the samples that wait for one cause,
 * or all that run. One that only waits behind another, as for a mutex whose holder syncs a file,
 * counts towards that other.
 */
#pragma once

#include "profile/profile.h"

#define NO_TROUBLE UINT32_MAX

struct trouble {
    enum activity activity; /* ACTIVITY_RUNNING for all that run */
    uint32_t cause;         /* a string; none for waits that are no sign of trouble */
    struct object object;   /* the C library's lock, if there is just one; or zeros */
    bool is_deadlock;
    uint32_t behind; /* the trouble at the root of its chain, or NO_TROUBLE */
    VEC(uint32_t) tallies;
    struct count own;
    struct count held_up; /* with those behind it */
};

/* When a trouble was there, and what else went on then. */
struct extent {
    uint64_t rounds;
    double threads, active; /* means over those rounds */
    bool is_whole;          /* those are nearly all rounds */
    bool is_standstill;     /* and the same threads waited all through them */
    bool is_vague; /* it was there for a part of the time, but which is not known; so the rounds are
                      all */
    int64_t time;  /* of the rounds, in nanoseconds; 0 if that is not known */
    double stay;   /* for how many rounds a thread waits on end, on average */
};

struct troubles {
    const struct profile *profile;
    VEC(struct trouble) list; /* the worst first, each followed by those behind it */
    uint32_t *of_tally;       /* NO_TROUBLE for idle ones */
    struct count active;
};

/* The profile needs SHAPE_WAITS. The order depends on names and counts only, not on ids. */
void troubles_init(struct troubles *troubles, const struct profile *profile);
void troubles_deinit(struct troubles *troubles);

/* Roughly, by batches of rounds: enough to judge by. */
struct extent troubles_measure(const struct troubles *troubles, const struct count *count);
/* In figures that can be shown, for a trouble at the root of its chain. With `own`, without those
 * behind it. */
struct extent troubles_measure_closely(const struct troubles *troubles, const struct trouble *root,
                                       bool own);
/* Whether threads wait there long enough, or in such numbers, that the server must feel it. */
bool troubles_is_stall(const struct troubles *troubles, const struct trouble *trouble);
