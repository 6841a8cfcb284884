#include "wait/outside.h"

#include "profile/pattern.h"
#include "target/task.h"
#include "util/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/select.h>
#include <sys/wait.h>

/* A reply that takes longer than this is late. */
#define REPLY_TIME (250 * MILLISECOND)
/* When to look again: at what may just be changing, at a wait that is held up, and at a thread at
 * rest. */
#define SOON (100 * MILLISECOND)
#define LATER SECOND
#define NEVER INT64_MAX
enum { MOST_POLLED = 16, MOST_NAMED = 4, MOST_CHILDREN_SEARCHED = 16 };

struct lookup {
    struct outside *outside;
    const struct sample *sample;
    struct sleep_record *record;
    struct wait *wait;
};

void outside_deinit(struct outside *outside)
{
    sockets_deinit(&outside->sockets);
    descriptor_index_deinit(&outside->descriptors);
}

/* One more step along the chain, for a process of one thread: the call that it sleeps in. */
static void describe_call(struct outside *outside, struct task *task, struct holder *holder)
{
    struct system_call call;
    char link[PATH_MAX];
    if (task_read_call(task, &call) || call.running || call.number == NO_SYSTEM_CALL)
        return;
    enum wait_kind kind = wait_kind_of_call(&call);
    holder->syscall = profile_add_string(outside->dictionary, syscall_name(call.number));
    if ((kind == WAIT_READ || kind == WAIT_WRITE || kind == WAIT_FILE_LOCK) &&
        !task_read_descriptor(task, (int)call.args[0], link))
        holder->awaits =
            (struct object){.kind = kind, .name = profile_add_string(outside->dictionary, link)};
}

static struct holder describe(struct outside *outside, pid_t pid)
{
    AUTO_CLOSE int folder = procfs_open(O_RDONLY | O_DIRECTORY, "%d/task", pid);
    CLEANUP(task_close) struct task task;
    task_init(&task, folder, pid);
    struct task_stat stat;
    if (task_read_stat(&task, &stat))
        return (struct holder){.node = NO_NODE};
    struct holder holder = {.tid = pid,
                            .name = profile_add_string(outside->dictionary, stat.name),
                            .session =
                                profile_add_session(outside->dictionary,
                                                    &(struct session){.flags = SESSION_IS_PROCESS}),
                            .node = NO_NODE,
                            .state = stat.state == 'T' || stat.state == 't' ? STATE_STOPPED
                                     : stat.state == 'D'                    ? STATE_DISK
                                                                            : STATE_UNKNOWN};
    if (stat.threads == 1 && stat.state == 'S')
        describe_call(outside, &task, &holder);
    return holder;
}

static void name_holders(struct outside *outside, const pid_list *pids, struct wait *wait)
{
    for (size_t i = MIN(pids->count, MOST_NAMED); i-- > 0;) {
        struct holder holder = describe(outside, pids->items[i]);
        if (holder.tid && wait->holder.tid)
            wait->more = profile_add_wait(
                outside->dictionary, &(struct wait){.holder = wait->holder, .more = wait->more});
        wait->holder = holder.tid ? holder : wait->holder;
    }
}

void outside_name_peer(struct outside *outside, const struct socket_state *socket,
                       struct wait *wait)
{
    AUTO_FREE char *link = xasprintf("socket:[%" PRIu64 "]", socket->peer);
    AUTO_FREE pid_list users = {0};
    if (socket->peer)
        descriptor_find_users(&outside->descriptors, link, true, &users);
    name_holders(outside, &users, wait);
}

static void set_object(const struct lookup *lookup, enum wait_kind kind, const char *name)
{
    lookup->wait->object = (struct object){
        .kind = kind, .name = profile_add_string(lookup->outside->dictionary, name)};
}

/* Returns when to look again. */
static int64_t follow_input(const struct lookup *lookup, const char *link)
{
    struct sockets *sockets = &lookup->outside->sockets;
    pid_t tid = lookup->sample->context.tid;
    const struct socket_state *socket = sockets_look_up(sockets, tid, link);
    struct socket_table *table =
        sockets_table(sockets, tid, socket && socket->role == SOCKET_OPENED ? SOON : NEVER);
    if (!(socket = socket_find(table, socket_inode(link))) || !socket->role)
        return socket ? NEVER : LATER;
    bool accepts = socket->role == SOCKET_LISTENS && !starts_with(socket->name, "UDP");
    set_object(lookup, accepts ? WAIT_ACCEPT : WAIT_READ, socket->name ? socket->name : link);
    bool is_fresh = table->time >= lookup->record->time;
    int64_t quiet = socket->quiet + (is_fresh ? clock_now() - table->time : 0);
    if (socket->role != SOCKET_OPENED || socket->last_speaker == SPEAKER_PEER ||
        (quiet < REPLY_TIME && (socket->quiet || lookup->sample->streak > 1))) {
        lookup->wait->evidence |= EVIDENCE_NOTHING_DUE;
        return socket->role == SOCKET_OPENED && (!is_fresh || socket->last_speaker != SPEAKER_PEER)
                   ? SOON
                   : NEVER;
    }
    lookup->wait->evidence |=
        socket->last_speaker == SPEAKER_SELF ? EVIDENCE_UNANSWERED : EVIDENCE_OUTBOUND;
    outside_name_peer(lookup->outside, socket, lookup->wait);
    return LATER;
}

/* A pipe that a child writes to is that child's output. */
static int64_t follow_pipe_input(const struct lookup *lookup, const char *link)
{
    AUTO_FREE pid_list children = {0}, writers = {0};
    process_list_children(lookup->sample->context.pid, &children);
    for (size_t i = 0; i < MIN(children.count, MOST_CHILDREN_SEARCHED); i++)
        if (process_writes_to(children.items[i], link))
            VEC_PUSH(writers, children.items[i]);
    if (writers.count != 1)
        return NEVER;
    set_object(lookup, WAIT_READ, link);
    name_holders(lookup->outside, &writers, lookup->wait);
    lookup->wait->evidence |= EVIDENCE_CHILD;
    return LATER;
}

static int64_t follow_output(const struct lookup *lookup, const char *link)
{
    const struct socket_state *socket =
        sockets_look_up(&lookup->outside->sockets, lookup->sample->context.tid, link);
    AUTO_FREE pid_list readers = {0};
    if (socket)
        outside_name_peer(lookup->outside, socket, lookup->wait);
    else if (lookup->sample->context.state == STATE_SLEEPING && !starts_with(link, "/dev/"))
        descriptor_find_users(&lookup->outside->descriptors, link, true, &readers);
    /* A forked writer often has not closed its own copy of the reading end. */
    size_t kept = 0;
    VEC_FOR (reader, readers)
        if (*reader != lookup->sample->context.pid)
            readers.items[kept++] = *reader;
    readers.count = kept ? kept : readers.count;
    name_holders(lookup->outside, &readers, lookup->wait);
    return LATER;
}

static int64_t follow_child(const struct lookup *lookup, pid_t wanted)
{
    AUTO_FREE pid_list children = {0};
    process_list_children(lookup->sample->context.pid, &children);
    size_t kept = 0;
    VEC_FOR (child, children)
        if (wanted <= 0 || *child == wanted ||
            (!pid_list_has(&children, wanted) && inner_id_of(*child) == wanted))
            children.items[kept++] = *child;
    children.count = kept;
    lookup->wait->object = (struct object){.kind = WAIT_CHILD};
    lookup->wait->evidence |= kept > 1 ? EVIDENCE_SUPERVISES : EVIDENCE_CHILD;
    if (kept == 1)
        name_holders(lookup->outside, &children, lookup->wait);
    return LATER;
}

/* Returns how many descriptors the call waits on for input, of which it lists the first. */
static size_t list_polled(const struct sleep_record *record, const char *call,
                          int fds[static MOST_POLLED])
{
    const uint64_t *args = record->call.args;
    size_t count = 0;
    struct pollfd polled[MOST_POLLED];
    fd_set set = {0};
    if (ends_with(call, "poll")) {
        ssize_t size = target_read(record->target, args[0], polled,
                                   MIN(args[1], MOST_POLLED) * sizeof(*polled));
        for (ssize_t i = 0; i < size / (ssize_t)sizeof(*polled); i++)
            if (polled[i].events & POLLIN)
                fds[count++] = polled[i].fd;
    } else if (target_read(record->target, args[1], &set, MIN((args[0] + 7) / 8, sizeof(set))) >
               0) {
        for (int fd = 0; fd < (int)MIN(args[0], FD_SETSIZE) && count < MOST_POLLED; fd++)
            if (FD_ISSET(fd, &set))
                fds[count++] = fd;
    }
    return count;
}

static int64_t follow_descriptor(const struct lookup *lookup, int fd, bool is_input)
{
    char link[PATH_MAX];
    if (procfs_readlink(link, "%d/fd/%d", lookup->sample->context.tid, fd))
        return NEVER;
    return !is_input                    ? follow_output(lookup, link)
           : socket_inode(link)         ? follow_input(lookup, link)
           : starts_with(link, "pipe:") ? follow_pipe_input(lookup, link)
                                        : NEVER;
}

/* A loop that polls a listener is at rest. Otherwise the descriptor that says most stands for all.
 */
static int64_t follow_poll(const struct lookup *lookup, const char *call)
{
    int fds[MOST_POLLED];
    struct wait plain = *lookup->wait, best = plain;
    int64_t soonest = NEVER;
    for (size_t i = 0, count = list_polled(lookup->record, call, fds);
         i < count && best.object.kind != WAIT_ACCEPT; i++) {
        *lookup->wait = plain;
        int64_t again = follow_descriptor(lookup, fds[i], true);
        soonest = MIN(soonest, again);
        if (lookup->wait->object.kind == WAIT_ACCEPT ||
            (lookup->wait->evidence && (!best.evidence || best.evidence == EVIDENCE_NOTHING_DUE)))
            best = *lookup->wait;
    }
    *lookup->wait = best;
    return soonest;
}

static int64_t follow(const struct lookup *lookup)
{
    const uint64_t *args = lookup->record->call.args;
    const char *call = syscall_name(lookup->record->call.number);
    enum wait_kind kind = lookup->wait->object.kind;
    char path[PATH_MAX];
    AUTO_FREE pid_list holders = {0};
    if (kind == WAIT_SERVER_LOCK)
        return NEVER;
    if (pattern_matches_name("open|openat|openat2", call) &&
        target_string(lookup->record->target, args[strcmp(call, "open") != 0], path, sizeof(path)))
        set_object(lookup, WAIT_OPEN, path);
    if (lookup->record->target->is_recorded)
        return NEVER;
    if (kind == WAIT_FILE_LOCK) {
        descriptor_find_lock_holders(lookup->sample->context.pid, (int)args[0],
                                     strcmp(call, "flock") == 0, &holders);
        name_holders(lookup->outside, &holders, lookup->wait);
        return LATER;
    }
    if (strcmp(call, "wait4") == 0 || strcmp(call, "waitid") == 0)
        return follow_child(lookup, strcmp(call, "wait4") == 0 ? (pid_t)args[0]
                                    : args[0] == P_PID         ? (pid_t)args[1]
                                                               : -1);
    if (pattern_matches_name("poll|ppoll|select|pselect6", call))
        return kind == WAIT_OTHER ? follow_poll(lookup, call) : NEVER;
    if (wait_kind_of_call(&lookup->record->call) == kind &&
        (kind == WAIT_READ || kind == WAIT_WRITE))
        return follow_descriptor(lookup, (int)args[0], kind == WAIT_READ);
    return NEVER;
}

void outside_follow(struct outside *outside, const struct sample *sample,
                    struct sleep_record *record)
{
    record->wait = *profile_wait(outside->dictionary, sample->context.wait);
    int64_t again = follow(&(struct lookup){outside, sample, record, &record->wait});
    record->due = again == NEVER ? NEVER : clock_now() + again;
}
