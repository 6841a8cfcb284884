/* Follows one kind of wait through time: what is usual for it, and whether it has risen. */
#pragma once

#include "diagnosis/thread_counter.h"

/* Each rise is at least two and a half times the one below it, so these cover any server. */
enum { MOST_RISES = 6 };

/* A period in which a kind has had unusually many threads. */
struct rise {
    /* Unusual steps add their time to this, and others take twice theirs from it. The rise is
     * confirmed when it reaches STALL_LEAST_TIME, and ends when none is left. */
    int64_t evidence;
    bool is_confirmed;
    bool is_full;     /* the evidence is at its limit in this step */
    int64_t low_time; /* the time since its last unusual step */
    int64_t onset;
    /* Its steps since then, except those of a higher rise; and their threads, added up. */
    uint64_t steps;
    double threads;
    category_counts places;
    /* The recent mean of its threads, by which the next higher rise is judged. */
    double level;
    uint64_t level_steps;
    double base; /* the level of the rise below, at the onset */

    /* These outlast its end. */
    int64_t last_full;   /* when it was last full */
    double last_threads; /* its mean number of threads until then */
    uint64_t departure;  /* the number of the one that it is a part of */
};

struct track {
    uint32_t kind;
    struct kind_load load;
    int64_t still_since;
    uint64_t blocks;        /* how many have been learnt */
    double block[MEASURES]; /* the sums of the one that is being filled */
    double held[MEASURES];  /* the means of the one before, which is not yet learnt */
    /* For how long, and since when, it has had enough threads to be a stall if they stay. */
    int64_t pending, pending_since;
    struct rise rises[MOST_RISES]; /* the first is above the usual, and each other above the last */
};

void track_destroy(struct track *track);
/* Judges the current step. Returns whether a rise has been confirmed, or has ended. */
bool track_judge(struct track *track, const struct thread_counter *counter,
                 const struct server_load *server);
/* Ends the rise at that height, and those above it. */
void track_end_rises(struct track *track, size_t height);
/* The earliest onset of a rise that may be about to be confirmed, or INT64_MAX. */
int64_t track_suspicion(const struct track *track);

static inline bool track_has_risen(const struct track *track)
{
    return track->rises[0].is_confirmed;
}
