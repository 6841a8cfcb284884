/* What changed between two profiles, function by function. */
#pragma once

#include "profile/profile.h"

enum side { BASE, NEW, SIDES };
/* If a side does not know its threads' states, all its samples and the other's count as running. */
enum weight_class { RUNNING, WAITING, WEIGHT_CLASSES };

/* What a weight is: thread-seconds for each second or for each run, or else a share of the samples.
 */
enum basis { PER_CHOICE, PER_RUN, PER_SECOND, PER_SAMPLE };
extern const char *const basis_names[PER_SAMPLE + 1];

enum role {
    ROLE_CAUSE,
    ROLE_CALLER, /* it changed only because something that it calls did */
    ROLE_CALLEE, /* it changed only because a caller makes other use of it */
};

extern const char *const role_names[ROLE_CALLEE + 1];

struct change {
    uint32_t frame;
    enum weight_class class;
    double weight[SIDES];
    enum role role;
    uint32_t carries;  /* the frame of the cause, unless it is one itself */
    bool is_statement; /* of a subject, which is otherwise a wait */
};

static inline double change_rise(const struct change *change)
{
    return change->weight[NEW] - change->weight[BASE];
}

typedef VEC(struct change) change_list;

struct comparison {
    struct profile *both;    /* the frames and nodes of both sides, with no counts */
    uint64_t *selves[SIDES]; /* for each node */
    uint64_t runs[SIDES], rounds[SIDES], samples[SIDES];
    double seconds[SIDES];      /* of all runs */
    uint64_t unfiltered[SIDES]; /* the samples before the view, of which shares are taken */
    char *names[SIDES];
    enum basis basis;
    bool has_states; /* both sides know them */
    size_t compared; /* how many weights were tested */
    /* Those that chance does not explain: by class, rises first, causes first, largest first. */
    change_list changes;
    /* In the same order: large ones that rest on too few waits for the test to prove them. */
    change_list unproven;
    /* The waits and the statements that rose, the largest first. Each frame is a label. The roles
     * are unset. */
    change_list subjects, unproven_subjects;

    struct change total;      /* of all threads that are not idle */
    bool total_has_changed;   /* by more than chance explains */
    bool shares_have_changed; /* for runs: some function rose by more than the rest did */
    double made_up;           /* for runs: the weight of the functions that fell or have gone */
    /* How much the samples can show: the least rise of `tested` that they would prove. That is the
     * total, or for a server its running threads, as waits are too few observations. */
    struct change tested;
    double least_rise;

    /* These are set by whoever compares the parts of a history. */
    bool is_superseded; /* its executable has a newer version */
    int64_t shifted;    /* when the load of one version rose, in microseconds since 1970; or 0 */
    bool is_steady;     /* it is of one version, whose load has not */
    bool knows_days;    /* a daily cycle was allowed for */
};

void comparison_deinit(struct comparison *comparison);

/* What one sample of that side weighs. */
double comparison_unit(const struct comparison *comparison, enum side side);
/* How many samples of the new side one of the base is worth. */
double comparison_scale(const struct comparison *comparison);
