/* What changed between two profiles, function by function. */
#pragma once

#include "profile/profile.h"

enum side { BASE, NEW, SIDES };
/* If a side does not know its threads' states, all its samples and the other's count as running. */
enum weight_class { RUNNING, WAITING, WEIGHT_CLASSES };

enum role {
    ROLE_CAUSE,
    ROLE_CALLER, /* it changed only because something that it calls did */
    ROLE_CALLEE, /* it changed only because a caller makes other use of it */
};

struct change {
    uint32_t frame;
    enum weight_class class;
    double weight[SIDES];
    enum role role;
    uint32_t carries; /* the frame of the cause, unless it is one itself */
};

typedef VEC(struct change) change_list;

struct comparison {
    struct profile *both;    /* the frames and nodes of both sides, with no counts */
    uint64_t *selves[SIDES]; /* for each node */
    uint64_t rounds[SIDES], samples[SIDES];
    uint64_t unfiltered[SIDES]; /* the samples before the view, of which shares are taken */
    char *names[SIDES];
    bool by_share;   /* a side has no rounds, so weights are shares of the samples */
    bool has_states; /* both sides know them */
    size_t compared; /* how many weights were tested */
    /* Those that chance does not explain: by class, rises first, causes first, largest first. */
    change_list changes;
    /* In the same order: large ones that rest on too few waits for the test to prove them. */
    change_list unproven;
};

void comparison_deinit(struct comparison *comparison);

/* What one sample of that side weighs. */
double comparison_unit(const struct comparison *comparison, enum side side);
/* How many samples of the new side one of the base is worth. */
double comparison_scale(const struct comparison *comparison);
/* Whether some function rose by more than this percentage of its old weight. Never, if that is
 * negative. */
bool comparison_exceeds(const struct comparison *comparison, double percent);
