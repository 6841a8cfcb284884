/* What the detector knows of one kind of doing: what is usual for it, and whether it has risen. */
#pragma once

#include "analysis/census.h"
#include "analysis/usual.h"

/* What begins within so many microseconds of a stall's start is a part of that stall. */
#define STALL_TOGETHER (2 * SECOND / MICROSECOND)

enum { THREADS, STILL, MEASURES };
/* Each is two and a half times the one below it, or more. */
enum { MOST_RISES = 6 };

/* Steps above a threshold add their time to the strain, and the others take twice theirs. The rise
 * fires when that is full, and ends when none is left. */
struct rise {
    int64_t strain;
    int64_t lull; /* the time since it was last above the threshold */
    bool is_full, has_fired;
    int64_t onset;
    /* The steps above the threshold since then, but for those of a higher rise; and their threads
     * by place. */
    uint64_t steps;
    double threads;
    VEC(struct headcount) places;
    /* Its threads of late, by which the next higher rise is judged. */
    double level;
    uint64_t level_steps;
    double base; /* the level of the one below, at the onset */

    /* These outlast its end. */
    int64_t last_full;
    double last_threads; /* their mean, at that time */
    uint64_t departure;  /* the number of the one that it is a part of */
};

struct track {
    uint32_t kind;
    struct usual usual[MEASURES];
    uint64_t blocks; /* that have been learnt */
    bool knows_usual;
    double now[MEASURES], block[MEASURES], held[MEASURES];
    int64_t still_since;
    /* For how long, and since when, it has had enough threads to be stuck if they stay. */
    int64_t brewing, brewing_since;
    struct rise rises[MOST_RISES]; /* the first is above the usual, and each other above the last */
};

/* The server as a whole. */
struct outlook {
    double at_work;          /* the threads that usually run, or wait for a known cause */
    double cpus, usual_cpus; /* that they use */
};

void track_destroy(struct track *track);
/* Judges `now`. Returns whether a rise has fired or ended. */
bool track_judge(struct track *track, const struct census *census, const struct outlook *outlook);
/* Ends that rise and those above it. */
void track_relax(struct track *track, size_t height);
bool track_has_risen(const struct track *track);
/* The earliest onset of a rise that may be about to fire, or INT64_MAX. */
int64_t track_suspicion(const struct track *track);
/* Whether far more threads than usual stand still. */
bool track_is_stuck(const struct track *track, const struct census *census);
