/*
 * A profile holds counts of call stacks in memory. Every source fills one, and every format is
 * written from one, so it knows nothing of processes, stores or formats.
 *
 * Each distinct thing is stored once, and is passed around as a 32-bit id:
 *
 *   string   a name, a path or a statement
 *   frame    a place in the code: a module and an offset, with a name once that is looked up
 *   node     a frame under a parent node, and so the whole stack that leads to that frame
 *   tally    a node together with a context: the thread, its state, its wait and its session
 *
 * A count belongs to a tally. Memory thus grows with the number of distinct stacks and contexts,
 * and not with the number of rounds. To keep the contexts few, thread ids, waits and CPU use are
 * gathered only if a view or a format will show them; cli/defaults.c decides that. Otherwise, a
 * server whose threads come and go would get new tallies without end.
 *
 * Some outputs (bt, html and the shell) also need the order of the samples. For those, the profile
 * has a timeline: a tick for each round, and a moment of 16 bytes for each sample.
 *
 * A profile is not edited to name its frames or to filter it. Both make a new profile from the old
 * one, by derive.h. A view (view.h) is the last such step before a format is written.
 *
 * An id is valid only in the profile that gave it. A pointer that an id leads to is valid as long
 * as the profile is, except that of a node, which moves when another node is added.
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
/* The whole stack of a thread that ran, and was not read. */
#define LABEL_RUNNING "[running]"
#define KERNEL_MARK "_[k]"
#define MODULE_OF_SCRIPTS "[script]"

enum frame_flags {
    FRAME_INLINED = 1, /* it was inlined into its caller, the next frame outwards */
    FRAME_LABEL = 2,   /* not a function, but a remark such as [truncated] or a thread's name */
    FRAME_KERNEL = 4,
    FRAME_LISTED = 8, /* a kernel frame from a dump, which is shown even without -k */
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
    /* A capture can tell only ACTIVITY_CPU and ACTIVITY_QUEUED. The other activities, and the
     * rest of a struct verdict, take the frames' names, so a view fills them in later. */
    uint8_t activity;
    bool is_expected;
    uint32_t cause;
    uint32_t wait;    /* or NO_WAIT */
    uint32_t session; /* or NO_SESSION */
    uint32_t host;    /* a string; set only for stored runs, and only for --by host */
};

/*
 * The activity, unless it is only a guess. A dump without states makes a thread look as if it ran
 * whenever its stack shows no known wait, and that does not prove that it did.
 */
static inline unsigned context_sure_activity(const struct context *context)
{
    bool is_guess = context->state == STATE_UNKNOWN && activity_is_running(context->activity);
    return is_guess ? ACTIVITY_UNKNOWN : context->activity;
}

/* The kinds of information that an output can need, and that a source can lack. */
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
    /* These are gathered on request, but a source that lacks them is still accepted. */
    FACT_QUEUEING = 1024, /* whether a running thread has a CPU */
    FACT_SESSIONS = 2048,
    FACT_STATEMENTS = 4096,
    FACT_TITLES = 8192,
    FACT_WAKERS = 16384,
};

/* The facts that it takes to tell activities apart. */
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
/* The samples of one tally in one tick. */
struct moment {
    uint32_t tick, tally;
    uint64_t count : 56;
    uint64_t cpu : 8; /* the thread's use of a CPU since the round before, in percent */
};

/* Orders moments by their ticks, and then by their tallies, for qsort(). */
int compare_moments(const void *left, const void *right);

struct thread_id {
    int32_t pid, tid;
};

/* One count of one run, where a profile has the sum of several. `run` is its place there. */
struct run_count {
    uint32_t run, tally;
    struct count count;
};
typedef VEC(struct run_count) run_count_list;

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
    VEC(struct host_load) host_loads; /* where runs come as sums: the peak in each short span */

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
/* Of all the ages that are noted for a session, the longest is kept. */
void profile_note_age(struct profile *profile, uint32_t session, struct age age);
/* Adds `string` as text_add_clean() spells it. */
uint32_t profile_add_clean(struct profile *profile, const char *string);

/* Counts samples in the current round. */
void profile_add_samples(struct profile *profile, uint32_t tally, uint64_t count);
/* Counts one sample, whose thread has now been in that place for `streak` rounds. */
void profile_add_sample(struct profile *profile, uint32_t tally, uint64_t streak, unsigned cpu);
void profile_end_round(struct profile *profile, int64_t time);

/*
 * These add many rounds at once, starting at the current one. Add all their counts first, and then
 * the rounds. `stride` is the length of the count's batches.
 */
void profile_add_count(struct profile *profile, uint32_t tally, const struct count *count,
                       uint64_t stride);
void profile_add_rounds(struct profile *profile, const struct batching *rounds);
/* These two build the timeline, and do nothing if the profile has none. */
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
/* Orders frames by name, file and line. */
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
/* How many runs the samples came from. One entry of `runs` can be the sum of many. */
size_t profile_run_count(const struct profile *profile);
/* The host of all its runs, or NO_STRING if they differ. */
uint32_t profile_only_host(const struct profile *profile);
/* The facts that any of its runs came without. */
unsigned profile_lacks(const struct profile *profile);
/* For each node, the samples whose stack ends there. The caller frees the array. */
uint64_t *profile_self_counts(const struct profile *profile);
/* Replaces `stack` with the path from the root to `node`. */
void profile_stack(const struct profile *profile, uint32_t node, frame_list *stack);

/* The verdict that a view has filled in. */
static inline struct verdict context_verdict(const struct profile *profile,
                                             const struct context *context)
{
    return (struct verdict){context->activity,
                            context->cause ? profile_string(profile, context->cause) : NULL,
                            context->is_expected};
}

static inline bool frame_is_scripts(const struct profile *profile, const struct frame *frame)
{
    return frame->file && strcmp(profile_string(profile, frame->module), MODULE_OF_SCRIPTS) == 0;
}
