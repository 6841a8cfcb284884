#include "sample/wakings.h"

#include "util/clock.h"

#include <stdlib.h>

/* After a timeout, a thread may only check its deadline and sleep again. This is the longest gap
 * between two such sleeps of one wait. It allows for some queueing for a CPU. */
#define LONGEST_GAP (100 * MILLISECOND)

/* One sleep; or several in one place, with only timeouts between them. */
struct wait_span {
    int64_t began, ended;
    bool began_earlier;
    uint64_t samples;
};

/* A wait that another thread ended. It is a link of a chain if the sleeper then wakes a third. */
struct link {
    struct wait_span span;
    bool is_server_lock;
    struct waker waker, start;
    int64_t start_time; /* when `start` did its waking */
};

struct sleeper {
    const struct sample *next; /* its sample of this round, until that has been noted */

    /* Its last sample. */
    struct tally tally;
    int64_t time, statement_began;

    /* Its samples at that stack that have not been matched with a waking. */
    uint64_t samples;
    int64_t first_time;

    struct wait_span resumed; /* the wait up to a timeout after which it went on; or zeros */
    int64_t resumes_by;       /* a sleep that begins later is not part of that wait */
    struct link link;
};

void wakings_init(struct wakings *wakings)
{
    *wakings = (struct wakings){.sleepers.value_size = sizeof(struct sleeper)};
}

void wakings_deinit(struct wakings *wakings)
{
    thread_map_deinit(&wakings->sleepers);
    free(wakings->pending.items);
    free(wakings->ended.items);
}

/* The waker has moved on, so there is no second try, and a stack that falls short is truncated. */
static struct waker unwind_waker(const struct capture *capture, struct process *process,
                                 struct resolver *resolver, struct stack_interner *interner,
                                 enum statement_detail statements)
{
    const struct captured_stack *stack = capture->stack;
    struct waker waker = {.kind = WAKER_THREAD,
                          .tid = capture->tid,
                          .name = profile_add_string(interner->dictionary, capture->name),
                          .node = NO_NODE};
    if (!process || !stack)
        return waker;
    resolve(resolver, &process->space, capture, &(struct walk_memory){0});
    waker.node = stack_interner_add(interner, &process->space, &resolver->walk);
    if (stack->session && !stack->is_torn && !stack->is_bare)
        waker.session = session_enter(interner->dictionary, stack->session, statements, NO_STRING);
    return waker;
}

void wakings_collect(struct wakings *wakings, struct capturer *capturer, struct resolver *resolver,
                     struct stack_interner *interner, enum statement_detail statements)
{
    for (struct waking_capture waking; capturer->ops->next_waking(capturer, &waking);) {
        struct waker waker = WAKER_OF_KIND(waking.kind);
        if (waking.waker) {
            waker = unwind_waker(waking.waker, capturer->ops->process(capturer, waking.waker->pid),
                                 resolver, interner, statements);
            capture_destroy(waking.waker);
        }
        VEC_PUSH(wakings->pending,
                 (struct pending_waking){.sleeper = waking.sleeper.tid,
                                         .began = waking.time - MAX(waking.slept, 0),
                                         .ended = waking.time,
                                         .began_earlier = waking.began_earlier,
                                         .waker = waker});
    }
}

static bool is_asleep(const struct sample *sample)
{
    return sample && sample->context.state != STATE_RUNNING;
}

static const struct object *awaited_by(const struct profile *dictionary,
                                       const struct context *context)
{
    return &profile_wait(dictionary, context->wait)->object;
}

/* The holders may have changed, but the place, the statement and the thing waited for have not. */
static bool waits_as_before(const struct profile *dictionary, const struct sleeper *sleeper)
{
    const struct sample *next = sleeper->next;
    const struct context *last = &sleeper->tally.context;
    return is_asleep(next) && next->stack == sleeper->tally.node &&
           next->context.session == last->session &&
           next->session.began == sleeper->statement_began &&
           (next->context.wait == last->wait ||
            memcmp(awaited_by(dictionary, &next->context), awaited_by(dictionary, last),
                   sizeof(struct object)) == 0);
}

static void note_next_sample(const struct profile *dictionary, struct sleeper *sleeper)
{
    const struct sample *next = sleeper->next;
    if (!waits_as_before(dictionary, sleeper)) {
        sleeper->samples = 0;
        sleeper->resumed = (struct wait_span){0};
    }
    if (!sleeper->samples)
        sleeper->first_time = next->time;
    sleeper->samples += is_asleep(next);
    sleeper->tally = (struct tally){next->context, next->stack};
    sleeper->time = next->time;
    sleeper->statement_began = next->session.began;
    sleeper->next = NULL;
}

static struct wait_span span_of_sleep(const struct sleeper *sleeper,
                                      const struct pending_waking *waking, bool is_server_lock)
{
    struct wait_span span = {waking->began, waking->ended, waking->began_earlier, sleeper->samples};
    if (span.began_earlier || sleeper->first_time >= span.began)
        return span;
    /* The first samples were of earlier sleeps at this stack, whose ends were missed. For a
     * server's lock within one statement, they belong to the same wait. Otherwise only the share of
     * the samples that fell in this sleep counts. */
    if (is_server_lock && sleeper->statement_began)
        return (struct wait_span){sleeper->first_time, span.ended, true, span.samples};
    span.samples =
        1 + (uint64_t)((double)(span.samples - 1) * (double)(sleeper->time - span.began) /
                       (double)(sleeper->time - sleeper->first_time));
    return span;
}

/* Joins the sleep to the earlier sleeps of the same wait, if there are any. */
static struct wait_span span_of_wait(const struct sleeper *sleeper, struct wait_span sleep)
{
    const struct wait_span *before = &sleeper->resumed;
    if (!before->samples || sleep.began > sleeper->resumes_by)
        return sleep;
    return (struct wait_span){before->began, sleep.ended, before->began_earlier,
                              before->samples + sleep.samples};
}

static int64_t length_of(const struct wait_span *span)
{
    return span->ended - span->began;
}

/*
 * Sets the link's `start` if its waker was itself waiting for at least half of the sleeper's wait.
 * From a server's lock, the chain goes on only through other such locks: the cause is a session,
 * and not the helper thread that gave that session work.
 */
static void follow_chain(const struct wakings *wakings, struct link *link)
{
    const struct sleeper *waker = thread_map_find(&wakings->sleepers, link->waker.tid);
    if (!waker || !waker->link.waker.kind || (link->is_server_lock && !waker->link.is_server_lock))
        return;
    const struct link *before = &waker->link;
    int64_t shared = before->span.ended - MAX(before->span.began, link->span.began);
    if (2 * shared < length_of(&link->span))
        return;
    bool goes_further = before->start.kind && before->start_time >= link->span.began;
    link->start = goes_further ? before->start : before->waker;
    link->start_time = goes_further ? before->start_time : before->span.ended;
}

/* Remembers the wait for follow_chain(). A short wait, as for a mutex, does not replace a long one
 * until as much time has passed as that one took. */
static void keep_link(struct sleeper *sleeper, const struct link *link)
{
    const struct wait_span *old = &sleeper->link.span;
    if (link->span.ended - old->ended >= length_of(old))
        sleeper->link = *link;
}

static void add_ended(struct wakings *wakings, const struct sleeper *sleeper,
                      const struct link *link, bool resumed)
{
    uint64_t length = (uint64_t)length_of(&link->span);
    VEC_PUSH(wakings->ended,
             (struct ended_wait){
                 sleeper->tally,
                 {.resumed = resumed, .waker = link->waker, .start = link->start},
                 {1, resumed ? 0 : link->span.samples, link->span.began_earlier, length, length}});
}

/* Ends the sleeper's wait, if that was sampled. Returns false if only the next round can tell
 * whether the thread went on waiting. */
static bool match_waking(struct wakings *wakings, const struct profile *dictionary,
                         struct sleeper *sleeper, const struct pending_waking *waking)
{
    /* A sleep can end between its sample and the collecting of the same round's wakings. */
    if (is_asleep(sleeper->next) && sleeper->next->time <= waking->ended)
        note_next_sample(dictionary, sleeper);
    if (!sleeper->samples || sleeper->time > waking->ended ||
        (sleeper->time < waking->began && !waking->began_earlier))
        return true;

    bool is_server_lock = awaited_by(dictionary, &sleeper->tally.context)->kind == WAIT_SERVER_LOCK;
    struct wait_span sleep = span_of_sleep(sleeper, waking, is_server_lock);
    struct link link = {.span = span_of_wait(sleeper, sleep),
                        .is_server_lock = is_server_lock,
                        .waker = waking->waker,
                        .start = WAKER_OF_KIND(0)};
    /* No device frees a server's lock, so an interrupt there is a timer that came as a signal. */
    bool may_resume = link.waker.kind == WAKER_TIMEOUT ||
                      (link.waker.kind == WAKER_INTERRUPT && link.is_server_lock);
    if (may_resume && !is_asleep(sleeper->next) && !waking->is_deferred)
        return false;

    bool resumes = may_resume && waits_as_before(dictionary, sleeper);
    sleeper->samples = 0;
    sleeper->resumed = resumes ? link.span : (struct wait_span){0};
    if (resumes) {
        /* The gap must be short beside the sleep, or unsampled waits could have lain in it. */
        sleeper->resumes_by =
            sleep.ended +
            (sleep.began_earlier ? LONGEST_GAP : MIN(length_of(&sleep) / 4, LONGEST_GAP));
        link.span = sleep;
    } else if (link.waker.kind == WAKER_THREAD) {
        follow_chain(wakings, &link);
        keep_link(sleeper, &link);
    }
    add_ended(wakings, sleeper, &link, resumes);
    return true;
}

void wakings_match(struct wakings *wakings, const struct profile *dictionary,
                   const struct sample *samples, size_t count)
{
    bool is_new;
    AUTO_FREE struct sleeper **sleepers = xcalloc(count, sizeof(struct sleeper *));
    for (size_t i = 0; i < count; i++) {
        sleepers[i] = thread_map_get(&wakings->sleepers, samples[i].context.tid, &is_new);
        sleepers[i]->next = &samples[i];
    }

    size_t deferred = 0;
    wakings->ended.count = 0;
    VEC_FOR (waking, wakings->pending) {
        struct sleeper *sleeper = thread_map_find(&wakings->sleepers, waking->sleeper);
        if (sleeper && !match_waking(wakings, dictionary, sleeper, waking)) {
            sleeper->next = NULL;
            waking->is_deferred = true;
            wakings->pending.items[deferred++] = *waking;
        }
    }
    wakings->pending.count = deferred;

    for (size_t i = 0; i < count; i++)
        if (sleepers[i]->next)
            note_next_sample(dictionary, sleepers[i]);
    thread_map_end_round(&wakings->sleepers);
}
