/* Counts the threads in one step of time, a round or a whole run, by their kind of wait. */
#pragma once

#include "diagnosis/stall_rules.h"
#include "profile/profile.h"
#include "util/thread_map.h"

/*
 * All running is one kind, and each cause of waiting is another. A wait with no known cause has the
 * kind of its place, which is the function that it is in. Kinds and places are ids of the counter,
 * and so hold from profile to profile.
 */
enum { KIND_IDLE, KIND_RUNNING };
struct category {
    uint32_t kind, place;
};

/* For a whole run, these are means over its rounds. */
struct category_count {
    struct category category;
    double threads, still; /* all of its threads, and those that stand still */
    int64_t still_since;   /* the round from which all of the latter have waited; 0 for a run */
};
typedef VEC(struct category_count) category_counts;
/* Returns the category's entry, which it adds if there is none. */
struct category_count *category_count_in(category_counts *counts, struct category category);

struct thread_counter {
    struct intern kinds, places;
    struct thread_map stays; /* a struct stay for each thread that waits */

    bool is_event_loop; /* its user sets this; see activity_is_event_loop() */

    /* The current step. Its times are microseconds since 1970, and are equal for a round. */
    uint64_t step;
    int64_t from, to;
    int64_t span; /* the nanoseconds that a round stands for */
    uint64_t rounds;
    bool is_run;
    double threads;
    double cpus; /* that they used since the round before; negative if that is not known */
    category_counts counts; /* without the idle threads */
};

void counter_init(struct thread_counter *counter);
void counter_deinit(struct thread_counter *counter);

/* The profile must have names. */
struct category counter_classify(struct thread_counter *counter, const struct profile *profile,
                                 const struct tally *tally, struct verdict verdict);
/* These return "" for none. */
const char *counter_cause(const struct thread_counter *counter, uint32_t kind);
const char *counter_place(const struct thread_counter *counter, uint32_t place);

/* Begins a step. `run` is NULL if the step is one round. */
void counter_begin(struct thread_counter *counter, const struct tick *tick, const struct run *run);
void counter_add(struct thread_counter *counter, struct category category,
                 const struct tally *tally, const struct moment *moment);

/* A name for the kind of a thread with that verdict, which is the same in every run. The caller
 * frees it. */
char *stall_kind(struct verdict verdict, const char *place);
const char *counter_kind(const struct thread_counter *counter, uint32_t kind);
bool counter_is_of_disk(const struct thread_counter *counter, uint32_t kind);
