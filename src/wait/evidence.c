#include "wait/evidence.h"

#include "util/clock.h"

#include <linux/futex.h>
#include <stdlib.h>

/* How often the sockets are looked at; and how soon again, to see whether a request stays unread.
 */
#define SURVEY_INTERVAL SECOND
#define CONFIRMING_TIME (40 * MILLISECOND)
/* An event loop waits for no one socket, so it takes more to say that a peer holds it up: so long a
 * silence, on most of the connections to that peer. With no client waiting, it takes so many of
 * them. */
#define SILENCE SECOND
enum { MANY_CONNECTIONS = 3 };
/* Of so many connections whose last speaker is unknown, it is not safe to say that they are idle.
 */
enum { SUSPICIOUS_CONNECTIONS = 8 };

struct process_evidence {
    /* Of this round. */
    uint64_t round;
    size_t sleepers, without_waker;
    bool runs, has_event_loop, is_judged;
    uint16_t marks;

    struct socket_table *table;
    uint64_t surveyed;  /* the number of the table's reading that the rest is from */
    bool is_confirming; /* that reading came early, so the next will not */
    uint32_t unread;
    struct wait unanswered; /* for a thread in an event loop, if it has evidence */
};

void evidence_init(struct evidence *evidence, struct capturer *capturer, struct profile *dictionary)
{
    *evidence = (struct evidence){.capturer = capturer,
                                  .outside.dictionary = dictionary,
                                  .processes.value_size = sizeof(struct process_evidence)};
}

void evidence_deinit(struct evidence *evidence)
{
    outside_deinit(&evidence->outside);
    thread_map_deinit(&evidence->processes);
}

/* In the first round, any sleep may be a long one. */
static bool lasts(const struct evidence *evidence, const struct sample *sample,
                  const struct sleep_record *record)
{
    return record->call.number != NO_SYSTEM_CALL && sample->context.state != STATE_RUNNING &&
           (sample->streak > 1 || evidence->round == 1);
}

/* A server's own hooks know what a connection between statements waits for. */
static bool is_idle_session(const struct profile *dictionary, const struct sample *sample)
{
    const struct session *session = profile_session(dictionary, sample->context.session);
    return session->connection && !(session->flags & SESSION_IN_STATEMENT);
}

/* A process that is a target too is shown as it was sampled, so that the chain goes on. */
static void prefer_sample(const struct profile *dictionary, const struct sample *samples,
                          size_t count, const struct sample *waiter, struct wait *wait)
{
    const struct sample *found = NULL;
    size_t threads = 0;
    for (const struct sample *sample = samples; wait->holder.tid && sample < samples + count;
         sample++)
        if (sample->context.pid == wait->holder.tid && threads++ == 0)
            found = sample;
    if (threads == 1 && found != waiter)
        wait->holder = holder_of_sample(dictionary, found, HOLDER_KNOWN);
    if (found && (wait->evidence & EVIDENCE_CHILD))
        wait->evidence ^= EVIDENCE_CHILD | EVIDENCE_SUPERVISES;
}

void evidence_follow_waits(struct evidence *evidence, struct sample *samples,
                           struct sleep_record *const *records, size_t count)
{
    struct profile *dictionary = evidence->outside.dictionary;
    int64_t now = clock_now();
    evidence->round++;
    for (size_t i = 0; i < count; i++) {
        struct sleep_record *record = records[i];
        if (is_idle_session(dictionary, &samples[i]) || !lasts(evidence, &samples[i], record) ||
            record->call.number == SYS_futex)
            continue;
        record->target =
            evidence->capturer->ops->process(evidence->capturer, samples[i].context.pid)
                ->space.target;
        if (now >= record->due)
            outside_follow(&evidence->outside, &samples[i], record);
        struct wait wait = record->wait;
        prefer_sample(dictionary, samples, count, &samples[i], &wait);
        samples[i].context.wait = profile_add_wait(dictionary, &wait);
    }
}

static bool needs_a_waker(const struct evidence *evidence, const struct sample *sample,
                          const struct sleep_record *record)
{
    const struct system_call *call = &record->call;
    int command = (int)call->args[1] & FUTEX_CMD_MASK;
    if (call->number != SYS_futex || sample->context.state != STATE_SLEEPING || call->args[3] ||
        (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
        return false;
    if ((call->args[1] & FUTEX_PRIVATE_FLAG) ||
        sample_object(evidence->outside.dictionary, sample)->kind == WAIT_JOIN)
        return true;
    /* A C++ future does not say that it is private. */
    const struct mapping *mapping = maps_find(
        &evidence->capturer->ops->process(evidence->capturer, sample->context.pid)->space.maps,
        call->args[0]);
    return mapping && mapping->is_private;
}

/* The threads were read one after another, so any that had run before that is looked at again. */
static bool none_has_moved(const struct evidence *evidence, pid_t pid, const struct sample *samples,
                           struct sleep_record *const *records, size_t count)
{
    struct system_call call;
    struct task_counters now;
    for (size_t i = 0; i < count; i++)
        if (samples[i].context.pid == pid && samples[i].method != CAPTURE_UNCHANGED &&
            (!evidence->capturer->ops->peek(evidence->capturer,
                                            (struct thread_id){pid, samples[i].context.tid}, &call,
                                            &now) ||
             call.number != SYS_futex || !task_counters_equal(&now, &records[i]->counters)))
            return false;
    return true;
}

/* The connections that a process has opened to one peer. */
struct peer {
    uint32_t connections, unanswered, undecided;
    const struct socket_state *example;
};

struct socket_counts {
    const struct socket_table *table;
    struct intern peers; /* by name */
    uint32_t unread, waiting_clients;
};

static bool is_unanswered(const struct socket_state *socket)
{
    return socket->role == SOCKET_OPENED && socket->name && socket->last_speaker == SPEAKER_SELF &&
           (socket->quiet >= SILENCE || starts_with(socket->name, "Unix"));
}

static bool is_unread(const struct socket_state *socket)
{
    return socket->stays_unread &&
           (socket->role == SOCKET_LISTENS || socket->role == SOCKET_ACCEPTED);
}

static void count_socket(void *arg, pid_t pid, int fd, const char *link)
{
    (void)pid, (void)fd;
    struct socket_counts *counts = arg;
    const struct socket_state *socket = socket_find(counts->table, socket_inode(link));
    if (!socket || !socket->name)
        return;
    if (is_unread(socket))
        counts->unread += socket->role == SOCKET_LISTENS && !starts_with(socket->name, "UDP")
                              ? socket->unread
                              : 1;
    counts->waiting_clients +=
        socket->role == SOCKET_ACCEPTED && socket->last_speaker != SPEAKER_SELF;
    if (socket->role != SOCKET_OPENED)
        return;
    struct peer *peer = intern_slot(&counts->peers, socket->name, strlen(socket->name), NULL);
    peer->connections++;
    peer->unanswered += is_unanswered(socket);
    peer->undecided += socket->last_speaker == SPEAKER_UNKNOWN && starts_with(socket->name, "Unix");
    peer->example = socket;
}

/* To list a process's descriptors costs more than the table, and mostly no socket is of interest.
 */
static bool is_of_interest(const struct socket_table *table, bool has_event_loop)
{
    uint32_t undecided = 0;
    for (uint32_t id = 0; id < table->sockets.count; id++) {
        const struct socket_state *socket = intern_value(&table->sockets, id);
        undecided += socket->role == SOCKET_OPENED && socket->last_speaker == SPEAKER_UNKNOWN;
        if (is_unread(socket) ||
            (has_event_loop && (is_unanswered(socket) || undecided >= SUSPICIOUS_CONNECTIONS)))
            return true;
    }
    return false;
}

static void survey_sockets(struct evidence *evidence, pid_t pid, struct process_evidence *process)
{
    struct outside *outside = &evidence->outside;
    if (!process->table)
        process->table = sockets_table(&outside->sockets, pid, SURVEY_INTERVAL);
    bool is_new = process->table->has_unread && !process->is_confirming;
    sockets_refresh(&outside->sockets, process->table, pid,
                    is_new ? CONFIRMING_TIME : SURVEY_INTERVAL);
    if (process->surveyed == process->table->number)
        return;
    process->is_confirming = is_new && process->surveyed;
    process->surveyed = process->table->number;
    struct socket_counts counts = {.table = process->table};
    intern_init(&counts.peers, sizeof(struct peer));
    if (is_of_interest(process->table, process->has_event_loop))
        descriptors_visit(pid, count_socket, &counts);
    process->unread = counts.unread;
    process->unanswered = (struct wait){.holder.node = NO_NODE};
    for (uint32_t id = 0; id < counts.peers.count; id++) {
        const struct peer *peer = intern_value(&counts.peers, id);
        bool is_silent = 2 * peer->unanswered > peer->connections &&
                         (counts.waiting_clients || peer->unanswered >= MANY_CONNECTIONS),
             may_be = peer->undecided >= SUSPICIOUS_CONNECTIONS &&
                      counts.waiting_clients >= peer->undecided;
        if (is_silent ? peer->unanswered <= process->unanswered.requests
                      : !may_be || process->unanswered.evidence)
            continue;
        process->unanswered = (struct wait){
            .object = {.kind = WAIT_READ,
                       .name = profile_add_string(outside->dictionary, peer->example->name)},
            .holder.node = NO_NODE,
            .evidence = is_silent ? EVIDENCE_UNANSWERED : EVIDENCE_OUTBOUND,
            .requests = (uint16_t)MIN(peer->unanswered, UINT16_MAX)};
        outside_name_peer(outside, peer->example, &process->unanswered);
    }
    intern_deinit(&counts.peers);
}

static bool is_in_event_loop(const struct profile *dictionary, const struct sample *sample)
{
    return starts_with(profile_string(dictionary, sample->context.syscall), "epoll_") &&
           !profile_session(dictionary, sample->context.session)->flags;
}

static struct process_evidence *process_of(struct evidence *evidence, const struct sample *sample)
{
    bool is_new;
    if (evidence->last && evidence->last_pid == sample->context.pid)
        return evidence->last;
    evidence->last_pid = sample->context.pid;
    struct process_evidence *process = evidence->last =
        thread_map_get(&evidence->processes, sample->context.pid, &is_new);
    if (process->round != evidence->round)
        memset(process, 0, offsetof(struct process_evidence, table));
    process->round = evidence->round;
    return process;
}

static void judge_process(struct evidence *evidence, pid_t pid, struct process_evidence *process,
                          const struct sample *samples, struct sleep_record *const *records,
                          size_t count)
{
    const struct process *sampled = evidence->capturer->ops->process(evidence->capturer, pid);
    if (process->without_waker == process->sleepers && !process->runs &&
        process->sleepers >= sampled->thread_count &&
        none_has_moved(evidence, pid, samples, records, count))
        process->marks |= EVIDENCE_NO_WAKER;
    if (sampled->space.target->is_recorded || (process->runs && !process->has_event_loop))
        return;
    survey_sockets(evidence, pid, process);
    process->marks |= process->unread && !process->runs ? EVIDENCE_UNREAD : 0;
}

/* The holder of a lock that is only there so that one thread at a time accepts. */
static bool holder_listens(const struct profile *dictionary, const struct sample *sample,
                           const struct wait *wait)
{
    const struct holder *holder = &wait->holder;
    return wait_is_for_lock(wait->object.kind) && holder->node != NO_NODE &&
           holder->name == sample->context.name &&
           (holder->awaits.kind == WAIT_ACCEPT ||
            starts_with(profile_string(dictionary, holder->syscall), "epoll_"));
}

/* One thread on a connection may be its listener, but several on one peer wait for replies. */
static void count_outbound(const struct profile *dictionary, const struct sample *samples,
                           size_t count, struct intern *threads)
{
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        const struct wait *wait = profile_wait(dictionary, sample->context.wait);
        if (wait->evidence & EVIDENCE_OUTBOUND)
            ++*(uint32_t *)intern_slot(threads, (uint32_t[]){wait->object.name, sample->stack},
                                       2 * sizeof(uint32_t), NULL);
    }
}

void evidence_mark_waits(struct evidence *evidence, struct sample *samples,
                         struct sleep_record *const *records, size_t count)
{
    struct profile *dictionary = evidence->outside.dictionary;
    for (size_t i = 0; i < count; i++) {
        struct process_evidence *process = process_of(evidence, &samples[i]);
        process->runs |= samples[i].context.state == STATE_RUNNING;
        process->sleepers += samples[i].context.state != STATE_RUNNING;
        if (process->without_waker + 1 == process->sleepers)
            process->without_waker += needs_a_waker(evidence, &samples[i], records[i]);
        process->has_event_loop |= is_in_event_loop(dictionary, &samples[i]);
    }
    CLEANUP(intern_deinit) struct intern outbound;
    intern_init(&outbound, sizeof(uint32_t));
    count_outbound(dictionary, samples, count, &outbound);
    for (size_t i = 0; i < count; i++) {
        struct sample *sample = &samples[i];
        struct process_evidence *process = process_of(evidence, sample);
        if (sample->context.state == STATE_RUNNING)
            continue;
        if (!process->is_judged)
            judge_process(evidence, sample->context.pid, process, samples, records, count);
        process->is_judged = true;
        if (is_idle_session(dictionary, sample) && !process->unanswered.evidence &&
            !wait_is_for_lock(sample_object(dictionary, sample)->kind))
            continue;
        const struct wait *own = profile_wait(dictionary, sample->context.wait);
        struct wait wait = process->unanswered.evidence && is_in_event_loop(dictionary, sample)
                               ? process->unanswered
                               : *own;
        if ((own->evidence & EVIDENCE_OUTBOUND) &&
            *(uint32_t *)intern_slot(&outbound, (uint32_t[]){own->object.name, sample->stack},
                                     2 * sizeof(uint32_t), NULL) > 1)
            wait.evidence ^= EVIDENCE_OUTBOUND | EVIDENCE_UNANSWERED;
        if (lasts(evidence, sample, records[i]) && !is_idle_session(dictionary, sample))
            wait.evidence |= process->marks;
        if (wait.evidence & EVIDENCE_UNREAD)
            wait.requests = (uint16_t)MIN(process->unread, UINT16_MAX);
        if (records[i]->is_bare_futex && (uint32_t)records[i]->call.args[2] - 1 < 2)
            wait.evidence |= EVIDENCE_LOCK_VALUE;
        wait.evidence |= holder_listens(dictionary, sample, &wait) ? EVIDENCE_HOLDER_LISTENS : 0;
        if (memcmp(&wait, own, sizeof(wait)) != 0)
            sample->context.wait = profile_add_wait(dictionary, &wait);
    }
    evidence->last = NULL;
    thread_map_end_round(&evidence->processes);
}
