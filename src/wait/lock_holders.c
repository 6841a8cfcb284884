#include "wait/lock_holders.h"

#include "util/clock.h"
#include "wait/blockers.h"

#include <stdlib.h>
#include <sys/syscall.h>

/* What is known of a thread's latest sample. */
struct evidence {
    uint64_t round;
    size_t place;
    struct task_counters counters; /* valid only if it was asleep for the copy */
    struct lock_addresses held;
};

/* What is known of one lock in this round. */
struct contest {
    struct process *process;
    struct lock lock;
    struct lock_owner owner;     /* as the lock says now */
    const struct sample *caught; /* of a thread that held it then, or NULL */
    uint32_t visited;            /* by the search for cycles that began at that contest, plus one */
    bool deadlocked;
};

/* The work at the end of one round. */
struct inquiry {
    struct lock_holders *holders;
    const struct sample *samples;
    struct intern contests; /* by struct lock_id */
};

void lock_holders_init(struct lock_holders *holders, struct capturer *capturer,
                       struct profile *dictionary)
{
    *holders = (struct lock_holders){.capturer = capturer,
                                     .dictionary = dictionary,
                                     .evidence.value_size = sizeof(struct evidence)};
}

void lock_holders_deinit(struct lock_holders *holders)
{
    thread_map_deinit(&holders->evidence);
    free(holders->claims.items);
}

void lock_holders_note(struct lock_holders *holders, const struct capture *capture, size_t place)
{
    bool added;
    struct evidence *evidence = thread_map_get(&holders->evidence, capture->tid, &added);
    evidence->round = holders->evidence.round;
    evidence->place = place;
    if (capture->stack || capture->method == CAPTURE_UNREAD) {
        evidence->counters = capture->counters;
        evidence->counters.valid &= capture->method == CAPTURE_ASLEEP;
        evidence->held = capture->stack ? capture->stack->held : (struct lock_addresses){0};
    }
    for (size_t i = 0; i < evidence->held.count; i++)
        VEC_PUSH(holders->claims, (struct claim){capture->pid, evidence->held.of[i], place});
}

/* NULL unless the thread has a sample in this round. */
static const struct evidence *evidence_of(const struct inquiry *inquiry, pid_t tid)
{
    const struct evidence *evidence = thread_map_find(&inquiry->holders->evidence, tid);
    return evidence && evidence->round == inquiry->holders->evidence.round ? evidence : NULL;
}

static const struct object *object_of(const struct inquiry *inquiry, const struct sample *sample)
{
    return sample_object(inquiry->holders->dictionary, sample);
}

static bool has_holder(const struct object *object)
{
    return wait_is_for_lock(object->kind) || object->kind == WAIT_JOIN;
}

/* The contest that a thread's sample waits in, or NULL. */
static struct contest *awaited_by(const struct inquiry *inquiry, pid_t tid)
{
    const struct evidence *evidence = evidence_of(inquiry, tid);
    if (!evidence)
        return NULL;
    const struct object *object = object_of(inquiry, &inquiry->samples[evidence->place]);
    uint32_t id =
        intern_find(&inquiry->contests, &(struct lock_id){object->address, (uint64_t)object->pid},
                    sizeof(struct lock_id));
    return id == INTERN_NONE ? NULL : intern_value(&inquiry->contests, id);
}

static struct lock_owner read_owner(const struct inquiry *inquiry, const struct contest *contest)
{
    struct capturer *capturer = inquiry->holders->capturer;
    bool shared;
    pid_t id = lock_owner_id(contest->process->space.target, &contest->lock, &shared);
    return id > 0 ? capturer->ops->find_owner(capturer, contest->process->pid, id, shared)
                  : (struct lock_owner){0};
}

static bool peek(const struct inquiry *inquiry, const struct lock_owner *owner,
                 struct system_call *call, struct task_counters *counters)
{
    struct capturer *capturer = inquiry->holders->capturer;
    return capturer->ops->peek(capturer, (struct thread_id){owner->pid, owner->tid}, call,
                               counters);
}

static const struct sample *find_caught(const struct inquiry *inquiry,
                                        const struct contest *contest)
{
    const struct evidence *evidence = evidence_of(inquiry, contest->owner.tid);
    struct system_call call;
    struct task_counters now;
    if (evidence &&
        (contest->lock.type == LOCK_JOIN || (peek(inquiry, &contest->owner, &call, &now) &&
                                             task_counters_equal(&now, &evidence->counters))))
        return &inquiry->samples[evidence->place];
    VEC_FOR (claim, inquiry->holders->claims)
        if (claim->pid == contest->process->pid &&
            claim->address == lock_owner_address(&contest->lock))
            return &inquiry->samples[claim->sample];
    return NULL;
}

static void add_contest(struct inquiry *inquiry, const struct object *object)
{
    struct capturer *capturer = inquiry->holders->capturer;
    bool added;
    struct contest *contest =
        intern_slot(&inquiry->contests, &(struct lock_id){object->address, (uint64_t)object->pid},
                    sizeof(struct lock_id), &added);
    if (!added)
        return;
    enum lock_type type = object->kind == WAIT_MUTEX    ? LOCK_MUTEX
                          : object->kind == WAIT_RWLOCK ? LOCK_RWLOCK
                          : object->kind == WAIT_JOIN   ? LOCK_JOIN
                                                        : LOCK_NONE;
    contest->process = capturer->ops->process(capturer, object->pid);
    contest->lock = (struct lock){type, object->address};
    contest->owner = read_owner(inquiry, contest);
    contest->caught = find_caught(inquiry, contest);
}

/* The owner of one lock waits for another. */
struct link {
    struct contest *held, *awaited;
    struct task_counters counters;
};

/* Whether that owner sleeps on the awaited lock, with no timeout. */
static bool is_blocked(const struct inquiry *inquiry, const struct link *link,
                       struct task_counters *counters)
{
    struct system_call call;
    return link->awaited && peek(inquiry, &link->held->owner, &call, counters) &&
           call.number == SYS_futex && !call.args[3] &&
           lock_has_futex(&link->awaited->lock, call.args[0]);
}

/* The owners are read between two readings of every thread of the cycle, so all held at one time.
 */
static void check_cycle(const struct inquiry *inquiry, struct contest *start)
{
    AUTO_FREE VEC(struct link) links = {0};
    for (struct contest *held = start; held && (held != start || !links.count);) {
        VEC_PUSH(links,
                 (struct link){.held = held, .awaited = awaited_by(inquiry, held->owner.tid)});
        held = links.items[links.count - 1].awaited;
    }
    if (inquiry->holders->capturer->wakes_sleepers)
        clock_sleep(MILLISECOND);
    bool stuck = true;
    VEC_FOR (link, links)
        stuck = stuck && is_blocked(inquiry, link, &link->counters);
    VEC_FOR (link, links)
        stuck = stuck && read_owner(inquiry, link->held).tid == link->held->owner.tid;
    struct task_counters again;
    VEC_FOR (link, links)
        stuck = stuck && is_blocked(inquiry, link, &again) &&
                task_counters_equal(&link->counters, &again);
    VEC_FOR (link, links)
        link->held->deadlocked =
            stuck && link->held->caught && link->held->caught->context.tid == link->held->owner.tid;
}

static void find_cycles(const struct inquiry *inquiry)
{
    for (uint32_t id = 0; id < inquiry->contests.count; id++) {
        struct contest *contest = intern_value(&inquiry->contests, id);
        for (; contest && !contest->visited; contest = awaited_by(inquiry, contest->owner.tid))
            contest->visited = id + 1;
        if (contest && contest->visited == id + 1)
            check_cycle(inquiry, contest);
    }
}

static struct holder describe_holder(const struct inquiry *inquiry, const struct contest *contest)
{
    const struct sample *caught = contest->caught;
    pid_t tid = caught ? caught->context.tid : contest->owner.tid;
    /* One that was sampled in this very queue has got the lock only since. */
    if (!tid || (!contest->deadlocked && awaited_by(inquiry, tid) == contest))
        return (struct holder){.node = NO_NODE};
    if (!caught && inquiry->holders->capturer->is_behind && contest->lock.type != LOCK_JOIN)
        return (struct holder){.node = NO_NODE};
    if (!caught)
        return (struct holder){
            .tid = tid,
            .name = profile_add_string(inquiry->holders->dictionary, contest->owner.name),
            .node = NO_NODE};
    struct holder holder = holder_of_sample(inquiry->holders->dictionary, caught, HOLDER_KNOWN);
    holder.deadlocked = contest->deadlocked;
    return holder;
}

void lock_holders_fill_in(struct lock_holders *holders, struct sample *samples, size_t count)
{
    struct inquiry inquiry = {.holders = holders, .samples = samples};
    intern_init(&inquiry.contests, sizeof(struct contest));
    for (size_t i = 0; i < count; i++)
        if (has_holder(object_of(&inquiry, &samples[i])))
            add_contest(&inquiry, object_of(&inquiry, &samples[i]));
    find_cycles(&inquiry);

    for (size_t i = 0; inquiry.contests.count && i < count; i++) {
        struct wait wait = {.object = *object_of(&inquiry, &samples[i])};
        const struct contest *contest =
            has_holder(&wait.object) ? awaited_by(&inquiry, samples[i].context.tid) : NULL;
        if (contest) {
            wait.holder = describe_holder(&inquiry, contest);
            samples[i].context.wait = profile_add_wait(holders->dictionary, &wait);
        }
    }
    intern_deinit(&inquiry.contests);
    holders->claims.count = 0;
    thread_map_end_round(&holders->evidence);
}
