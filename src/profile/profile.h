/*
 * A profile: call stacks as a DAG of shared frames and shared paths, with a count for each stack
 * in each context. Strings, frames, nodes and tallies are passed as ids, which belong to one
 * profile. What an id leads to lives as long as the profile.
 */
#pragma once

#include "util/intern.h"
#include "util/text.h"

#define NO_STRING 0         /* the id of "" */
#define NO_NODE INTERN_NONE /* the parent of an outermost frame */
#define NO_TALLY INTERN_NONE

#define LABEL_TRUNCATED "[truncated]"

enum frame_flags {
    FRAME_INLINED = 1, /* into the next frame outwards */
    FRAME_LABEL = 2,   /* no function, but a remark such as [truncated] or a thread's name */
};

struct frame {
    uint64_t address;            /* in the process; known only with a timeline */
    uint32_t name, module, file; /* strings */
    uint32_t line;
    uint32_t flags;
    uint32_t site; /* the sampler's handle on a frame that is not named yet, or 0 */
};

struct node {
    uint32_t parent, frame;
};

enum thread_state { STATE_UNKNOWN, STATE_RUNNING, STATE_SLEEPING, STATE_DISK, STATE_STOPPED };
enum { STATE_COUNT = STATE_STOPPED + 1 };
extern const char *const state_names[STATE_COUNT];

/* Who had a stack, and what it was doing. */
struct context {
    int32_t pid, tid;                /* 0 where nobody asked for ids */
    uint32_t process, name, syscall; /* strings */
    uint32_t state;
};

/* What a source can lack. */
enum fact {
    FACT_PIDS = 1,
    FACT_TIDS = 2,
    FACT_NAMES = 4,
    FACT_STATES = 8,
    FACT_CALLS = 16,
    FACT_ORDER = 32, /* single samples, one after another, as opposed to sums */
};

/* The thing that is counted. */
struct tally {
    struct context context;
    uint32_t node;
};

struct moment {
    uint32_t round, tally;
};

struct profile {
    struct intern strings, frames, nodes, tallies;
    uint64_t samples;
    uint64_t rounds; /* those that are complete */
    bool has_timeline;
    VEC(struct moment) timeline; /* every sample, in order */
};

/* Frame ids, outermost first. */
typedef VEC(uint32_t) frame_list;
void frames_reverse(uint32_t *frames, size_t count);

struct profile *profile_create(bool with_timeline);
void profile_destroy(struct profile *profile);

uint32_t profile_add_string(struct profile *profile, const char *string);
uint32_t profile_add_frame(struct profile *profile, const struct frame *frame);
uint32_t profile_add_label(struct profile *profile, const char *label);
uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t frame);
uint32_t profile_add_stack(struct profile *profile, const frame_list *stack);
uint32_t profile_add_tally(struct profile *profile, const struct tally *tally);
/* Counts samples in the current round. The timeline gets one entry, so it needs a count of 1. */
void profile_add_samples(struct profile *profile, uint32_t tally, uint64_t count);

const char *profile_string(const struct profile *profile, uint32_t id);
const struct frame *profile_frame(const struct profile *profile, uint32_t id);
const char *profile_frame_name(const struct profile *profile, uint32_t id);
/* Appends `function`, or `function(file.c:12)` if the frame has a file. */
void profile_describe_frame(const struct profile *profile, uint32_t id, struct text *text);
/* By name, file and line. */
int profile_compare_frames(const struct profile *profile, uint32_t a, uint32_t b);
const struct node *profile_node(const struct profile *profile, uint32_t id);
const struct tally *profile_tally(const struct profile *profile, uint32_t id);
uint64_t profile_count(const struct profile *profile, uint32_t tally);
/* For each node, the samples whose stack ends there. The caller frees the array. */
uint64_t *profile_self_counts(const struct profile *profile);
/* Replaces `stack` with the path from the root to `node`. */
void profile_stack(const struct profile *profile, uint32_t node, frame_list *stack);

/* How one profile is made from another. */
struct derivation {
    /* Appends what frame `id` of `from` becomes in `to`. Called once for each frame. */
    void (*map_frame)(void *arg, const struct profile *from, uint32_t id, struct profile *to,
                      frame_list *mapped);
    /* Optional. May change a context and stack, which are in terms of `to`; false drops them. */
    bool (*edit_stack)(void *arg, struct profile *to, struct context *context, frame_list *stack);
    void *arg;
};

/* Returns a new profile, in which stacks that have become equal are merged. */
struct profile *profile_derive(const struct profile *from, const struct derivation *how);
