/*
 * A profile: call stacks as a DAG of shared frames and shared paths, with a count for each stack
 * in each context. Strings, frames, nodes and tallies are passed as ids, which belong to one
 * profile. What an id leads to lives as long as the profile; but a node, only until the next is
 * added.
 */
#pragma once

#include "profile/activity.h"
#include "profile/count.h"
#include "profile/node_table.h"
#include "profile/run.h"
#include "profile/session.h"
#include "profile/wait.h"
#include "profile/waking.h"
#include "util/intern.h"
#include "util/text.h"

#define NO_STRING 0 /* the id of "" */
#define NO_TALLY INTERN_NONE

#define LABEL_TRUNCATED "[truncated]"
#define KERNEL_MARK "_[k]"

enum frame_flags {
    FRAME_INLINED = 1, /* into the next frame outwards */
    FRAME_LABEL = 2,   /* no function, but a remark such as [truncated] or a thread's name */
    FRAME_KERNEL = 4,
    FRAME_LISTED = 8, /* a kernel frame that a dump lists, and that no view hides */
};

/*
 * A frame is sampled as a module and an offset. Its name, file and line are looked up afterwards,
 * and can be looked up again wherever a debug file with that build id is at hand. A frame from a
 * dump, a JIT compiler or the kernel has a name from the start, and no build id.
 */
struct frame {
    uint64_t address;  /* in the process; known only with a timeline */
    uint64_t offset;   /* in the module; for a return address, one byte back */
    uint64_t function; /* the offset at which its function starts, or 0 if that is not known */
    uint32_t module, build_id, name, file; /* strings */
    uint32_t line;
    uint32_t flags;
};

enum thread_state { STATE_UNKNOWN, STATE_RUNNING, STATE_SLEEPING, STATE_DISK, STATE_STOPPED };
enum { STATE_COUNT = STATE_STOPPED + 1 };
extern const char *const state_names[STATE_COUNT];

/* Who had a stack, and what it was doing. */
struct context {
    int32_t pid, tid;                /* 0 where nobody asked for ids */
    uint32_t process, name, syscall; /* strings */
    uint16_t state;
    /* A capture can tell only ACTIVITY_CPU and ACTIVITY_QUEUED. A view fills in the others, and the
     * string `cause`, from a struct verdict. */
    uint16_t activity;
    uint32_t cause;
    uint32_t wait;    /* or NO_WAIT */
    uint32_t session; /* or NO_SESSION */
    uint32_t host;    /* a string; only of stored runs, and where somebody asked */
};

/* Where states are not known, a thread that shows no sleep may run, but need not. */
static inline unsigned context_sure_activity(const struct context *context)
{
    bool is_guess = context->state == STATE_UNKNOWN && activity_is_running(context->activity);
    return is_guess ? ACTIVITY_UNKNOWN : context->activity;
}

/* What a source can lack. */
enum fact {
    FACT_PIDS = 1,
    FACT_TIDS = 2,
    FACT_NAMES = 4,
    FACT_STATES = 8,
    FACT_CALLS = 16,
    FACT_ORDER = 32, /* single samples, one after another, as opposed to sums */
    FACT_ROUNDS = 64,
    FACT_WAITS = 128,
    FACT_USAGE = 256,
    FACT_PROGRAM = 512, /* its file's name and build id */
    /* These can be asked for, but no source is refused for want of them. */
    FACT_QUEUEING = 1024, /* whether a running thread has a CPU */
    FACT_SESSIONS = 2048,
    FACT_STATEMENTS = 4096,
    FACT_TITLES = 8192,
    FACT_WAKERS = 16384,
};

/* What activities are told by. */
enum { FACTS_FOR_ACTIVITIES = FACT_WAITS | FACT_QUEUEING };

/* The thing that is counted. */
struct tally {
    struct context context;
    uint32_t node;
};

/* A step of the timeline: one round, or a whole run whose order is not known. */
struct tick {
    int64_t time; /* microseconds since 1970, or 0 */
    uint32_t rounds, run;
};

#define CPU_UNKNOWN 255
struct moment {
    uint32_t tick, tally;
    uint64_t count : 56;
    uint64_t cpu : 8; /* the thread's use of a CPU since the round before, in percent */
};

/* By their ticks. */
int compare_moments(const void *left, const void *right);

struct thread_id {
    int32_t pid, tid;
};

struct profile {
    struct intern strings, frames, waits;
    struct node_table nodes;
    struct intern tallies;  /* each with its struct count */
    struct intern sessions; /* each with its struct age */
    struct intern queues;   /* from a struct lock_id to its struct queue */
    struct intern usages;   /* from a struct thread_id to its struct usage */
    struct intern wakings;  /* from a struct waking to its struct waking_sum */
    uint64_t samples;
    uint64_t rounds; /* those that are complete */
    struct batching batching;
    run_list runs; /* where the samples came from; each is added after them */
    incident_list incidents;
    VEC(struct host_load) host_loads; /* the highest of each short span, where runs come as sums */

    bool has_timeline;
    VEC(struct tick) ticks;      /* those that are complete */
    VEC(struct moment) timeline; /* every sample */
};

/* Frame ids, outermost first. */
typedef VEC(uint32_t) frame_list;
void frames_reverse(uint32_t *frames, size_t count);

struct profile *profile_create(bool with_timeline);
void profile_destroy(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_release)
void profile_release(struct profile **profile);

uint32_t profile_add_string(struct profile *profile, const char *string);
uint32_t profile_add_frame(struct profile *profile, const struct frame *frame);
uint32_t profile_add_label(struct profile *profile, const char *label);
uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t frame);
uint32_t profile_add_stack(struct profile *profile, const frame_list *stack);
uint32_t profile_add_tally(struct profile *profile, const struct tally *tally);
uint32_t profile_add_wait(struct profile *profile, const struct wait *wait);
uint32_t profile_add_session(struct profile *profile, const struct session *session);
/* Keeps the longest. */
void profile_note_age(struct profile *profile, uint32_t session, struct age age);
/* Adds `string` as text_add_clean() spells it. */
uint32_t profile_add_clean(struct profile *profile, const char *string);

/* Counts samples in the current round. */
void profile_add_samples(struct profile *profile, uint32_t tally, uint64_t count);
/* Counts one whose thread has now been in that place for `streak` rounds. */
void profile_add_sample(struct profile *profile, uint32_t tally, uint64_t streak, unsigned cpu);
void profile_end_round(struct profile *profile, int64_t time);

/* For many rounds at once, starting at the current one: first their counts, then the rounds. */
void profile_add_count(struct profile *profile, uint32_t tally, const struct count *count,
                       uint64_t stride);
void profile_add_rounds(struct profile *profile, const struct batching *rounds);
/* In the current tick, if there is a timeline. */
void profile_add_moment(struct profile *profile, uint32_t tally, uint64_t count, unsigned cpu);
void profile_end_tick(struct profile *profile, int64_t time, uint64_t rounds);
void profile_add_usage(struct profile *profile, struct thread_id thread, const struct usage *usage);
void profile_add_waking(struct profile *profile, const struct waking *waking,
                        const struct waking_sum *sum);
/* Forgets all samples and rounds. Ids stay valid. */
void profile_clear(struct profile *profile);

const char *profile_string(const struct profile *profile, uint32_t id);
const struct frame *profile_frame(const struct profile *profile, uint32_t id);
const char *profile_frame_name(const struct profile *profile, uint32_t id);
/* Appends `function`, or `function(file.c:12)` if the frame has a file. */
void profile_describe_frame(const struct profile *profile, uint32_t id, struct text *text);
/* By name, file and line. */
int profile_compare_frames(const struct profile *profile, uint32_t a, uint32_t b);
static inline const struct node *profile_node(const struct profile *profile, uint32_t id)
{
    return &profile->nodes.items[id];
}
const struct tally *profile_tally(const struct profile *profile, uint32_t id);
const struct wait *profile_wait(const struct profile *profile, uint32_t id);
const struct session *profile_session(const struct profile *profile, uint32_t id);
struct age profile_age(const struct profile *profile, uint32_t session);
uint64_t profile_count(const struct profile *profile, uint32_t tally);
const struct count *profile_full_count(const struct profile *profile, uint32_t tally);
const struct waking *profile_waking(const struct profile *profile, uint32_t id);
const struct waking_sum *profile_waking_sum(const struct profile *profile, uint32_t id);
/* How many runs it stands for. */
size_t profile_run_count(const struct profile *profile);
/* The host of all its runs, or NO_STRING if they differ. */
uint32_t profile_only_host(const struct profile *profile);
/* The facts that any of its runs came without. */
unsigned profile_lacks(const struct profile *profile);
/* For each node, the samples whose stack ends there. The caller frees the array. */
uint64_t *profile_self_counts(const struct profile *profile);
/* Replaces `stack` with the path from the root to `node`. */
void profile_stack(const struct profile *profile, uint32_t node, frame_list *stack);
