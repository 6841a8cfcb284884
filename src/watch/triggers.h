/* Looks at each round as it is taken, and says whether any condition holds. */
#pragma once

#include "diagnosis/detector.h"
#include "watch/classifier.h"

/* What a condition has seen since it began to hold. */
struct trigger {
    int64_t since; /* microseconds since 1970; 0 if it does not hold */
    uint64_t rounds, threads;
};

/* A period in which a condition has held. The default one has an alarm for each departure. */
struct alarm {
    int64_t began, ended;
    size_t condition;
    uint64_t departure; /* its number, or 0 */
    uint32_t kind;      /* that leads in it */
};

struct triggers {
    const when_list *conditions;
    struct classifier classifier;
    struct thread_counter counter;
    struct detector detector;
    struct trigger each[MOST_CONDITIONS];
    struct thread_map processes; /* for each, the number of the last round that it was in */
    uint64_t rounds_with_target;

    /* Of the last round. */
    uint32_t by_activity[ACTIVITY_COUNT], by_wait[MOST_WAIT_NAMES]; /* its threads */
    VEC(struct alarm) alarms;                                       /* those that are on */
    int64_t suspicion;   /* the earliest start of an alarm that may be on its way, or INT64_MAX */
    bool has_new_target; /* none of its processes was in the round before */
    pid_t pid;           /* of one of them; the same for as long as that lasts */
};

/* The conditions are borrowed. */
void triggers_init(struct triggers *triggers, const when_list *conditions,
                   void (*rename)(const char *raw, struct text *shown));
void triggers_deinit(struct triggers *triggers);
/* For another sampler. What is usual stays. */
void triggers_restart(struct triggers *triggers);

/* Takes the last round of a sampler's profile. */
void triggers_take_round(struct triggers *triggers, const struct profile *profile,
                         struct catalog *catalog);
/* What stands out in one of the alarms. */
void triggers_spell_reason(const struct triggers *triggers, const struct alarm *alarm,
                           struct text *text);
