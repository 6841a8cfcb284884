#include "sample/holders.h"

#include "util/clock.h"

#include <stdlib.h>
#include <sys/syscall.h>

/* What is known of one lock in this round. */
struct contest {
    struct process *process;
    struct lock lock;
    uint32_t waiters;
    struct thread *owner;  /* as the lock says now */
    struct thread *caught; /* one that held it when it was sampled */
    uint32_t visited;      /* by the search for cycles that began at that contest, plus one */
    bool deadlocked;
};

void holders_watch(struct process *process, const struct lock *lock)
{
    struct watch *watch = &process->watch;
    uint64_t address = lock_owner_address(lock);
    size_t slot = 0, stalest = 0;
    for (; slot < watch->count && watch->addresses[slot] != address; slot++)
        stalest = watch->seen_in[slot] < watch->seen_in[stalest] ? slot : stalest;
    if (lock->type == LOCK_JOIN ||
        (slot == MOST_WATCHED && watch->seen_in[stalest] + 1 >= watch->round))
        return;
    slot = slot == MOST_WATCHED ? stalest : slot;
    watch->count = MAX(watch->count, slot + 1);
    watch->addresses[slot] = address;
    watch->seen_in[slot] = watch->round;
}

void holders_scout(struct process *process)
{
    VEC_FOR (entry, process->threads) {
        struct system_call call;
        struct lock lock = {0};
        if (task_read_call(&entry->thread->task, &call) == 0 && call.number == SYS_futex)
            lock = lock_identify(&process->space.memory, &call);
        if (lock.type != LOCK_NONE)
            holders_watch(process, &lock);
    }
}

/* A lock holds the id that its holder has in its own namespace, as in a container. */
static pid_t inner_id(struct thread *thread)
{
    struct task_status status;
    if (!thread->process->is_nested)
        return thread->task.tid;
    if (!thread->inner_tid && task_read_status(&thread->task, &status) == 0)
        thread->inner_tid = status.inner_tid;
    return thread->inner_tid;
}

static struct thread *find_thread(const struct process *process, pid_t id)
{
    size_t first =
        process->is_nested ? 0 : MAX(VEC_COUNT_UP_TO(process->threads, (uint64_t)id), 1) - 1;
    for (size_t i = first; i < process->threads.count && (i == first || process->is_nested); i++) {
        struct thread *thread = process->threads.items[i].thread;
        if (!thread->gone && inner_id(thread) == id)
            return thread;
    }
    return NULL;
}

static struct thread *find_owner(const struct contest *contest, const struct roster *roster)
{
    bool shared;
    pid_t id = lock_owner(&contest->process->space.memory, &contest->lock, &shared);
    struct thread *owner = id > 0 ? find_thread(contest->process, id) : NULL;
    VEC_FOR (entry, roster->processes)
        if (!owner && id > 0 && shared && !contest->process->is_nested &&
            !entry->process->is_nested)
            owner = find_thread(entry->process, id);
    return owner;
}

static struct thread *find_caught(const struct ledger *ledger, const struct contest *contest)
{
    struct thread *owner = contest->owner;
    struct task_counters mark;
    struct system_call call;
    if (owner && ledger_has_sampled(ledger, owner) &&
        (contest->lock.type == LOCK_JOIN ||
         (task_read_call(&owner->task, &call) == 0 && !call.running &&
          task_read_counters(&owner->task, &mark) == 0 &&
          task_counters_equal(&mark, &owner->rest.mark))))
        return owner;

    uint64_t address = lock_owner_address(&contest->lock);
    bool watched = false;
    for (size_t i = 0; i < contest->process->watch.count; i++)
        watched |= contest->process->watch.addresses[i] == address;
    for (size_t i = 0; watched && i < contest->process->threads.count; i++) {
        struct thread *thread = contest->process->threads.items[i].thread;
        const struct owners *owners = &thread->now.owners;
        for (size_t k = 0; ledger_has_sampled(ledger, thread) && k < owners->count; k++)
            if (owners->addresses[k] == address && owners->ids[k] &&
                owners->ids[k] == inner_id(thread))
                return thread;
    }
    return NULL;
}

static const struct object *object_of(const struct ledger *ledger, const struct thread *thread)
{
    const struct profile *profile = ledger->profile;
    return &profile_wait(profile, profile_tally(profile, thread->now.tally)->context.wait)->object;
}

static struct contest *contest_of(const struct ledger *ledger, const struct intern *contests,
                                  const struct thread *thread)
{
    if (!thread || !ledger_has_sampled(ledger, thread))
        return NULL;
    const struct object *object = object_of(ledger, thread);
    uint32_t id = intern_find(contests, &(struct lock_id){object->address, (uint64_t)object->pid},
                              sizeof(struct lock_id));
    return id == INTERN_NONE ? NULL : intern_value(contests, id);
}

/* One look: whether the thread sleeps on that lock with no timeout. The state comes before the
 * mark. */
static bool is_blocked(struct thread *thread, const struct contest *on, struct task_counters *mark)
{
    struct system_call call;
    return task_read_call(&thread->task, &call) == 0 && call.number == SYS_futex && !call.args[3] &&
           call.args[0] - on->lock.address < 2 * sizeof(uint64_t) &&
           task_read_counters(&thread->task, mark) == 0;
}

struct link {
    struct contest *held, *awaited;
    struct task_counters mark;
};

/* The owners are read between two looks at every thread of the cycle, so all held at one time. */
static void check_cycle(const struct ledger *ledger, const struct intern *contests,
                        const struct roster *roster, struct contest *start)
{
    AUTO_FREE VEC(struct link) links = {0};
    for (struct contest *held = start; held && (held != start || !links.count);) {
        VEC_PUSH(links,
                 (struct link){.held = held, .awaited = contest_of(ledger, contests, held->owner)});
        held = links.items[links.count - 1].awaited;
    }
    bool stuck = true;
    VEC_FOR (link, links)
        stuck = stuck && link->awaited && is_blocked(link->held->owner, link->awaited, &link->mark);
    VEC_FOR (link, links)
        stuck = stuck && find_owner(link->held, roster) == link->held->owner;
    struct task_counters again;
    VEC_FOR (link, links)
        stuck = stuck && is_blocked(link->held->owner, link->awaited, &again) &&
                task_counters_equal(&link->mark, &again);
    VEC_FOR (link, links)
        if (stuck && link->held->caught == link->held->owner)
            link->held->deadlocked = true;
}

static void find_cycles(const struct ledger *ledger, const struct intern *contests,
                        const struct roster *roster)
{
    for (uint32_t id = 0; id < contests->count; id++) {
        struct contest *contest = intern_value(contests, id);
        for (; contest && !contest->visited; contest = contest_of(ledger, contests, contest->owner))
            contest->visited = id + 1;
        if (contest && contest->visited == id + 1)
            check_cycle(ledger, contests, roster, contest);
    }
}

static struct holder describe_holder(struct ledger *ledger, const struct intern *contests,
                                     const struct contest *contest)
{
    const struct thread *thread = contest->caught ? contest->caught : contest->owner;
    struct holder holder = {.node = NO_NODE};
    /* One that was sampled in this very queue has got the lock only since. */
    if (!thread || (!contest->deadlocked && contest_of(ledger, contests, thread) == contest))
        return holder;
    holder.tid = thread->task.tid;
    holder.name = profile_add_string(ledger->profile, thread->name);
    if (contest->caught) {
        const struct tally *tally = profile_tally(ledger->profile, thread->now.tally);
        holder.node = tally->node;
        holder.state = tally->context.state;
        holder.syscall = tally->context.syscall;
        holder.awaits = *object_of(ledger, thread);
        holder.deadlocked = contest->deadlocked;
    }
    return holder;
}

void holders_settle(struct ledger *ledger, const struct roster *roster)
{
    struct profile *profile = ledger->profile;
    CLEANUP(intern_deinit) struct intern contests;
    intern_init(&contests, sizeof(struct contest));
    VEC_FOR (waiter, ledger->held_back) {
        const struct object *object = object_of(ledger, *waiter);
        struct lock_id id = {object->address, (uint64_t)object->pid};
        struct contest *contest = intern_slot(&contests, &id, sizeof(id), NULL);
        if (contest->waiters++ == 0) {
            enum lock_type type = object->kind == WAIT_MUTEX    ? LOCK_MUTEX
                                  : object->kind == WAIT_RWLOCK ? LOCK_RWLOCK
                                  : object->kind == WAIT_JOIN   ? LOCK_JOIN
                                                                : LOCK_NONE;
            contest->process = (*waiter)->process;
            contest->lock = (struct lock){type, object->address};
            contest->owner = find_owner(contest, roster);
            contest->caught = find_caught(ledger, contest);
        }
        if (object->kind != WAIT_JOIN)
            queue_note(intern_slot(&profile->queues, &id, sizeof(id), NULL), profile->rounds,
                       contest->waiters);
    }
    if (contests.count && ledger->settings->stop == STOP_EACH)
        clock_sleep(MILLISECOND); /* for those that were stopped to fall asleep again */
    find_cycles(ledger, &contests, roster);

    VEC_FOR (waiter, ledger->held_back) {
        struct tally tally = *profile_tally(profile, (*waiter)->now.tally);
        struct wait wait = {
            *object_of(ledger, *waiter),
            describe_holder(ledger, &contests, contest_of(ledger, &contests, *waiter))};
        tally.context.wait = profile_add_wait(profile, &wait);
        ledger_enter(ledger, *waiter, profile_add_tally(profile, &tally));
    }
    ledger->held_back.count = 0;
}
