/* Looks at each round as it is taken, and says whether any condition holds. */
#pragma once

#include "analysis/detector.h"
#include "watch/classifier.h"

/* What a condition has seen since it began to hold. */
struct trigger {
    int64_t since; /* microseconds since 1970; 0 if it does not hold */
    uint64_t rounds, threads;
};

struct triggers {
    const when_list *conditions;
    struct classifier classifier;
    struct census census;
    struct detector detector;
    struct trigger each[MOST_CONDITIONS];
    struct thread_map processes; /* for each, the number of the last round that it was in */
    uint64_t rounds_with_target;

    /* Of the last round. */
    bool has_new_target; /* none of its processes was in the round before */
    pid_t pid;           /* of one of them; the same for as long as that lasts */
};

/* A period in which some condition has held. */
struct alarm {
    int64_t began, ended;
    size_t condition;
};

/* The conditions are borrowed. */
void triggers_init(struct triggers *triggers, const when_list *conditions,
                   void (*rename)(const char *raw, struct text *shown));
void triggers_deinit(struct triggers *triggers);
/* For another sampler. What is usual stays. */
void triggers_restart(struct triggers *triggers);

/* Takes the last round of a sampler's profile. Returns whether that sets off an alarm, or keeps it
 * on. */
bool triggers_take_round(struct triggers *triggers, const struct profile *profile,
                         struct catalog *catalog, struct alarm *alarm);
/* What stands out in the alarm that is on. */
void triggers_spell_reason(const struct triggers *triggers, const struct alarm *alarm,
                           struct text *text);
/* The earliest time at which a later alarm can have begun. */
int64_t triggers_horizon(const struct triggers *triggers, int64_t now);
