/* Waiting threads, grouped by what they wait for, with the most telling first. */
#pragma once

#include "profile/profile.h"

enum topic {
    TOPIC_DEADLOCK,
    TOPIC_LOCK,
    TOPIC_IO,
    TOPIC_LIKE_LOCK,
    TOPIC_INPUT,
    TOPIC_PASSING, /* threads come and go there */
    TOPIC_IDLE,
};
enum { TOPICS = TOPIC_IDLE + 1 };

struct waiting_stack {
    uint64_t samples;
    uint32_t node;
};

/* The samples that waited while the holder, whichever thread it was, was in one place. */
struct holding {
    uint64_t samples;
    struct holder holder; /* the thread is the one with the lowest id */
    uint32_t threads;
};

struct finding {
    enum topic topic;
    struct object object;
    uint32_t syscall, state;
    uint64_t samples, topic_samples;
    VEC(struct waiting_stack) stacks; /* the largest first, as are the holdings */
    VEC(struct holding) holdings;
};
typedef VEC(struct finding) finding_list;

/* The order depends on names and counts only, not on ids. The profile needs SHAPE_WAITS. */
void findings_init(finding_list *findings, const struct profile *profile);
void findings_deinit(finding_list *findings);

enum topic findings_topic(const struct profile *profile, const struct context *context);
