/* Counts the threads of one step of time, a round or a whole run, by what they do. */
#pragma once

#include "profile/profile.h"
#include "util/clock.h"
#include "util/thread_map.h"

/* A thread stands still once it has waited for one thing for so long, with hardly any CPU. */
#define CENSUS_STILL_TIME (800 * MILLISECOND)

/* All running is one kind, and each cause of waiting another. A wait with no known cause goes by
 * its function. Kinds and places are ids of the census, and so hold from profile to profile. */
enum { KIND_IDLE, KIND_RUNNING };
struct doing {
    uint32_t kind, place;
};

/* For a whole run, these are means over its rounds. */
struct headcount {
    struct doing doing;
    double threads, still;
    int64_t still_since; /* the round from which all of the latter have waited; 0 for a run */
};

struct census {
    struct intern kinds, places;
    struct thread_map stays; /* a struct stay for each thread that is not idle */

    /* The step. Times are microseconds since 1970, and equal for a round. */
    uint64_t number;
    int64_t from, to;
    int64_t span; /* the nanoseconds that a round stands for */
    uint64_t rounds;
    bool is_run;
    double threads;
    double cpus; /* that they used since the round before; negative if that is not known */
    VEC(struct headcount) counts; /* without the idle */
};

void census_init(struct census *census);
void census_deinit(struct census *census);

/* The profile must have names. */
struct doing census_classify(struct census *census, const struct profile *profile,
                             const struct tally *tally, struct verdict verdict);
/* "" for none. */
const char *census_cause(const struct census *census, uint32_t kind);
const char *census_place(const struct census *census, uint32_t place);

/* `run` is NULL if the step is one round. */
void census_begin(struct census *census, const struct tick *tick, const struct run *run);
void census_count(struct census *census, struct doing doing, const struct tally *tally,
                  const struct moment *moment);
