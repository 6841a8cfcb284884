#include "wait/lock_holders.h"

#include "target/peers.h"
#include "util/clock.h"

#include <stdlib.h>
#include <sys/syscall.h>

/* What is known of a thread's latest sample. */
struct last_sample {
    uint64_t round;
    size_t place;                  /* among the samples of that round */
    struct task_counters counters; /* valid only if it was asleep for the copy */
    struct lock_addresses held;
};

/* A lock that somebody waits for in this round. */
struct waited_lock {
    struct process *process;
    struct lock lock;
    struct lock_owner owner;            /* as the lock says now */
    const struct sample *holder_sample; /* of a thread that held it when it was sampled, or NULL */
    uint32_t visited; /* the number, from 1, of the search for a cycle that came here first */
    bool deadlocked, is_abandoned;
};

/* The work at the end of one round. */
struct holder_search {
    struct lock_holders *holders;
    const struct sample *samples;
    struct intern locks; /* by struct lock_id */
};

void lock_holders_init(struct lock_holders *holders, struct capturer *capturer,
                       struct profile *dictionary)
{
    *holders = (struct lock_holders){.capturer = capturer,
                                     .dictionary = dictionary,
                                     .threads.value_size = sizeof(struct last_sample)};
}

void lock_holders_deinit(struct lock_holders *holders)
{
    thread_map_deinit(&holders->threads);
    free(holders->held.items);
}

void lock_holders_note(struct lock_holders *holders, const struct capture *capture, size_t place)
{
    bool added;
    struct last_sample *last = thread_map_get(&holders->threads, capture->tid, &added);
    last->round = holders->threads.round;
    last->place = place;
    if (capture->stack || capture->method == CAPTURE_UNREAD) {
        last->counters = capture->counters;
        last->counters.valid &= capture->method == CAPTURE_ASLEEP;
        last->held = capture->stack ? capture->stack->held : (struct lock_addresses){0};
    }
    if (capture->is_carried)
        thread_map_keep(&holders->threads, capture->tid);
    for (size_t i = 0; i < last->held.count; i++)
        VEC_PUSH(holders->held, (struct held_lock){capture->pid, last->held.of[i], place});
}

/* NULL unless the thread has a sample in this round. */
static const struct last_sample *last_sample_of(const struct holder_search *search, pid_t tid)
{
    const struct last_sample *last = thread_map_find(&search->holders->threads, tid);
    return last && last->round == search->holders->threads.round ? last : NULL;
}

static const struct object *object_of(const struct holder_search *search,
                                      const struct sample *sample)
{
    return sample_object(search->holders->dictionary, sample);
}

static bool has_holder(const struct object *object)
{
    return wait_is_for_lock(object->kind) || object->kind == WAIT_JOIN;
}

/* The lock that a thread's sample waits for, or NULL. */
static struct waited_lock *awaited_by(const struct holder_search *search, pid_t tid)
{
    const struct last_sample *last = last_sample_of(search, tid);
    if (!last)
        return NULL;
    const struct object *object = object_of(search, &search->samples[last->place]);
    uint32_t id =
        intern_find(&search->locks, &(struct lock_id){object->address, (uint64_t)object->pid},
                    sizeof(struct lock_id));
    return id == INTERN_NONE ? NULL : intern_value(&search->locks, id);
}

static struct lock_owner read_owner(const struct holder_search *search,
                                    const struct waited_lock *waited)
{
    struct capturer *capturer = search->holders->capturer;
    bool shared;
    pid_t id = lock_owner_id(waited->process->space.target, &waited->lock, &shared);
    return id > 0 ? capturer->ops->find_owner(capturer, waited->process->pid, id, shared)
                  : (struct lock_owner){0};
}

static bool peek(const struct holder_search *search, const struct lock_owner *owner,
                 struct system_call *call, struct task_counters *counters)
{
    struct capturer *capturer = search->holders->capturer;
    return capturer->ops->peek(capturer, (struct thread_id){owner->pid, owner->tid}, call,
                               counters);
}

/* A sample that shows a thread while it held the lock, or NULL; see lock_holders.h. */
static const struct sample *find_holder_sample(const struct holder_search *search,
                                               const struct waited_lock *waited)
{
    const struct last_sample *last = last_sample_of(search, waited->owner.tid);
    struct system_call call;
    struct task_counters now;
    if (last && (waited->lock.type == LOCK_JOIN || (peek(search, &waited->owner, &call, &now) &&
                                                    task_counters_equal(&now, &last->counters))))
        return &search->samples[last->place];
    VEC_FOR (held, search->holders->held)
        if (held->pid == waited->process->pid && held->address == lock_owner_address(&waited->lock))
            return &search->samples[held->sample];
    return NULL;
}

/* Whether the lock names a thread that has exited, or that fork() did not copy. It may have
 * unlocked first, or be so new that it is not listed; so the kernel is asked, and then the lock
 * once more. */
static bool is_abandoned(const struct holder_search *search, const struct waited_lock *waited)
{
    const struct target *target = waited->process->space.target;
    bool shared;
    pid_t id = waited->lock.type == LOCK_JOIN ? 0 : lock_owner_id(target, &waited->lock, &shared);
    return id > 0 && !shared && !search->holders->capturer->is_behind &&
           (target->is_recorded || !process_has_thread(target->pid, id)) &&
           lock_owner_id(target, &waited->lock, &shared) == id;
}

static void add_lock(struct holder_search *search, const struct object *object)
{
    struct capturer *capturer = search->holders->capturer;
    bool added;
    struct waited_lock *waited =
        intern_slot(&search->locks, &(struct lock_id){object->address, (uint64_t)object->pid},
                    sizeof(struct lock_id), &added);
    if (!added)
        return;
    enum lock_type type = object->kind == WAIT_MUTEX    ? LOCK_MUTEX
                          : object->kind == WAIT_RWLOCK ? LOCK_RWLOCK
                          : object->kind == WAIT_JOIN   ? LOCK_JOIN
                                                        : LOCK_STREAM;
    waited->process = capturer->ops->process(capturer, object->pid);
    waited->lock = (struct lock){type, object->address};
    waited->owner = read_owner(search, waited);
    waited->is_abandoned = !waited->owner.tid && is_abandoned(search, waited);
    waited->holder_sample = find_holder_sample(search, waited);
}

/* The owner of one lock waits for another. */
struct cycle_step {
    struct waited_lock *held, *awaited;
    struct task_counters counters;
};

/* Whether that owner sleeps on the awaited lock, with no timeout. */
static bool is_blocked(const struct holder_search *search, const struct cycle_step *step,
                       struct task_counters *counters)
{
    struct system_call call;
    return step->awaited && peek(search, &step->held->owner, &call, counters) &&
           call.number == SYS_futex && !call.args[3] &&
           lock_has_futex(&step->awaited->lock, call.args[0]);
}

/* A cycle is a deadlock only if all its locks were held at one time. So the owners are read between
 * two readings of the threads' counters, which show that none of them ran meanwhile. */
static void check_cycle(const struct holder_search *search, struct waited_lock *start)
{
    AUTO_FREE VEC(struct cycle_step) steps = {0};
    for (struct waited_lock *held = start; held && (held != start || !steps.count);) {
        VEC_PUSH(steps,
                 (struct cycle_step){.held = held, .awaited = awaited_by(search, held->owner.tid)});
        held = steps.items[steps.count - 1].awaited;
    }
    if (search->holders->capturer->wakes_sleepers)
        clock_sleep(MILLISECOND);
    bool stuck = true;
    VEC_FOR (step, steps)
        stuck = stuck && is_blocked(search, step, &step->counters);
    VEC_FOR (step, steps)
        stuck = stuck && read_owner(search, step->held).tid == step->held->owner.tid;
    struct task_counters again;
    VEC_FOR (step, steps)
        stuck = stuck && is_blocked(search, step, &again) &&
                task_counters_equal(&step->counters, &again);
    VEC_FOR (step, steps)
        step->held->deadlocked = stuck && step->held->holder_sample &&
                                 step->held->holder_sample->context.tid == step->held->owner.tid;
}

static void find_cycles(const struct holder_search *search)
{
    for (uint32_t id = 0; id < search->locks.count; id++) {
        struct waited_lock *waited = intern_value(&search->locks, id);
        for (; waited && !waited->visited; waited = awaited_by(search, waited->owner.tid))
            waited->visited = id + 1;
        if (waited && waited->visited == id + 1)
            check_cycle(search, waited);
    }
}

static struct holder describe_holder(const struct holder_search *search,
                                     const struct waited_lock *waited)
{
    const struct sample *holder_sample = waited->holder_sample;
    pid_t tid = holder_sample ? holder_sample->context.tid : waited->owner.tid;
    /* An owner that was sampled while it waited for this very lock has got it only since then. */
    if (!tid || (!waited->deadlocked && awaited_by(search, tid) == waited))
        return (struct holder){.node = NO_NODE};
    /* If the round lies some time back, the present owner says nothing about it. */
    if (!holder_sample && search->holders->capturer->is_behind && waited->lock.type != LOCK_JOIN)
        return (struct holder){.node = NO_NODE};
    if (!holder_sample)
        return (struct holder){
            .tid = tid,
            .name = profile_add_string(search->holders->dictionary, waited->owner.name),
            .node = NO_NODE};
    struct holder holder =
        holder_of_sample(search->holders->dictionary, holder_sample, HOLDER_KNOWN);
    holder.deadlocked = waited->deadlocked;
    return holder;
}

void lock_holders_fill_in(struct lock_holders *holders, struct sample *samples, size_t count,
                          size_t carried)
{
    struct holder_search search = {.holders = holders, .samples = samples};
    bool is_any_awaited = false;
    for (size_t i = 0; i < count && !is_any_awaited; i++)
        is_any_awaited = has_holder(object_of(&search, &samples[i]));
    for (size_t i = 0; is_any_awaited && i < carried; i++)
        lock_holders_note(holders,
                          &(struct capture){.pid = samples[i].context.pid,
                                            .tid = samples[i].context.tid,
                                            .is_carried = true},
                          i);
    intern_init(&search.locks, sizeof(struct waited_lock));
    for (size_t i = 0; i < count; i++)
        if (has_holder(object_of(&search, &samples[i])))
            add_lock(&search, object_of(&search, &samples[i]));
    find_cycles(&search);

    for (size_t i = 0; search.locks.count && i < count; i++) {
        struct wait wait = {.object = *object_of(&search, &samples[i])};
        const struct waited_lock *waited =
            has_holder(&wait.object) ? awaited_by(&search, samples[i].context.tid) : NULL;
        if (waited) {
            wait.holder = describe_holder(&search, waited);
            wait.evidence = waited->is_abandoned ? EVIDENCE_HOLDER_GONE : 0;
            samples[i].context.wait = profile_add_wait(holders->dictionary, &wait);
        }
    }
    intern_deinit(&search.locks);
    holders->held.count = 0;
    thread_map_end_round(&holders->threads);
}
