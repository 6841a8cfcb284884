#include "target/sockets.h"

#include "target/procfs.h"
#include "util/clock.h"
#include "util/parse.h"
#include "util/text.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A socket that is not in the table is looked for again after this time. */
#define SHORTEST_LIFE (100 * MILLISECOND)
/* A table that may be kept for a second is kept for so many times its cost, and others in
 * proportion. */
enum { COSTS_IN_SECOND = 500, MOST_SOCKETS = 200000 };
enum { ESTABLISHED = 1, SYN_SENT = 2, CLOSE = 7, LISTEN = 10 };

/* What is needed of a socket until all are read. */
struct row {
    struct socket_state state;
    const char *protocol; /* NULL for a Unix socket */
    int family;
    struct inet_diag_sockid id;
};

struct survey {
    struct socket_table *table;
    VEC(struct row) rows;
    /* By protocol and port, or by path; and from a connection's two addresses to its inode. */
    struct intern listeners, ends;
};

static void table_deinit(struct socket_table *table)
{
    intern_deinit(&table->sockets);
    intern_deinit(&table->names);
}

void sockets_deinit(struct sockets *sockets)
{
    for (uint32_t id = 0; id < sockets->tables.count; id++)
        table_deinit(intern_value(&sockets->tables, id));
    intern_deinit(&sockets->tables);
}

static const char *keep_name(struct survey *survey, const struct text *name)
{
    return intern_key(&survey->table->names,
                      intern_add(&survey->table->names, name->data, name->length));
}

/* Copies the attribute of that type, or as much of it as fits. Returns its size, or 0. */
static size_t copy_attribute(const struct nlmsghdr *message, size_t fixed, unsigned type, void *to,
                             size_t size)
{
    int left = (int)message->nlmsg_len - (int)NLMSG_LENGTH(fixed);
    for (const struct rtattr *at = (const void *)((const char *)NLMSG_DATA(message) + fixed);
         RTA_OK(at, left); at = RTA_NEXT(at, left))
        if (at->rta_type == type) {
            memcpy(to, RTA_DATA(at), MIN(size, RTA_PAYLOAD(at)));
            return MIN(size, RTA_PAYLOAD(at));
        }
    return 0;
}

static void take_unix(struct survey *survey, const struct nlmsghdr *message)
{
    const struct unix_diag_msg *found = NLMSG_DATA(message);
    char path[128] = "";
    uint32_t peer = 0;
    struct unix_diag_rqlen queues = {0};
    copy_attribute(message, sizeof(*found), UNIX_DIAG_PEER, &peer, sizeof(peer));
    copy_attribute(message, sizeof(*found), UNIX_DIAG_RQLEN, &queues, sizeof(queues));
    struct socket_state state = {
        .inode = found->udiag_ino, .peer = peer, .unread = queues.udiag_rqueue};
    /* What it has sent is charged to it until the peer reads that. */
    state.last_speaker = queues.udiag_wqueue ? SPEAKER_SELF : SPEAKER_UNKNOWN;
    if (copy_attribute(message, sizeof(*found), UNIX_DIAG_NAME, path, sizeof(path) - 1)) {
        AUTO_FREE struct text name = {0};
        text_printf(&name, "Unix socket %s%s", *path ? "" : "@", path + !*path);
        state.name = keep_name(survey, &name);
        state.role = found->udiag_state == LISTEN ? SOCKET_LISTENS : SOCKET_ACCEPTED;
    }
    VEC_PUSH(survey->rows, (struct row){.state = state});
}

/* Within one tick, a late acknowledgement shows that the peer had nothing to send with it. */
static void find_last_speaker(const struct tcp_info *info, struct socket_state *state)
{
    uint32_t sent = info->tcpi_last_data_sent, received = info->tcpi_last_data_recv;
    if (!info->tcpi_data_segs_out || (info->tcpi_data_segs_in && received < sent))
        state->last_speaker = SPEAKER_PEER;
    else if (!info->tcpi_data_segs_in || sent < received || info->tcpi_last_ack_recv < received)
        state->last_speaker = SPEAKER_SELF;
    state->quiet = MIN(sent, received) * MILLISECOND;
}

static void take_inet(struct survey *survey, const struct nlmsghdr *message, const char *protocol)
{
    const struct inet_diag_msg *found = NLMSG_DATA(message);
    struct row row = {{.inode = found->idiag_inode, .unread = found->idiag_rqueue},
                      protocol,
                      found->idiag_family,
                      found->id};
    struct tcp_info info = {0};
    if (found->idiag_state == LISTEN || !found->id.idiag_dport) {
        row.state.role = SOCKET_LISTENS;
        intern_add(&survey->listeners, (uint32_t[]){(uint32_t)*protocol, found->id.idiag_sport},
                   2 * sizeof(uint32_t));
    } else if (copy_attribute(message, sizeof(*found), INET_DIAG_INFO, &info, sizeof(info))) {
        find_last_speaker(&info, &row.state);
    }
    if (found->idiag_state == SYN_SENT)
        row.state.last_speaker = SPEAKER_SELF;
    *(uint64_t *)intern_slot(
        &survey->ends,
        (uint32_t[]){found->id.idiag_sport, found->id.idiag_dport,
                     found->id.idiag_src[found->idiag_family == AF_INET ? 0 : 3]},
        3 * sizeof(uint32_t), NULL) = row.state.inode;
    VEC_PUSH(survey->rows, row);
}

/* `protocol` is NULL for Unix sockets. */
static void dump(struct survey *survey, int fd, const void *request, size_t size,
                 const char *protocol)
{
    struct nlmsghdr header = {(uint32_t)NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
                              NLM_F_REQUEST | NLM_F_DUMP, 0, 0};
    struct iovec parts[] = {{&header, sizeof(header)}, {(void *)request, size}};
    if (sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) < 0)
        return;
    _Alignas(struct nlmsghdr) char buffer[32 << 10];
    for (ssize_t left; (left = recv(fd, buffer, sizeof(buffer), 0)) > 0;)
        for (const struct nlmsghdr *message = (const void *)buffer; NLMSG_OK(message, left);
             message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            if (survey->rows.count < MOST_SOCKETS && protocol)
                take_inet(survey, message, protocol);
            else if (survey->rows.count < MOST_SOCKETS)
                take_unix(survey, message);
        }
}

static void add_address(struct text *name, const char *before, int family, const uint32_t *address,
                        uint16_t port)
{
    char spelled[INET6_ADDRSTRLEN] = "";
    inet_ntop(family, address, spelled, sizeof(spelled));
    if (port)
        text_printf(name, family == AF_INET ? "%s%s:%u" : "%s[%s]:%u", before, spelled,
                    ntohs(port));
}

static void complete_inet(struct survey *survey, struct row *row)
{
    const struct inet_diag_sockid *id = &row->id;
    uint32_t port[] = {(uint32_t)*row->protocol, id->idiag_sport},
             other_end[] = {id->idiag_dport, id->idiag_sport,
                            id->idiag_dst[row->family == AF_INET ? 0 : 3]};
    if (!row->state.role)
        row->state.role = intern_find(&survey->listeners, port, sizeof(port)) == INTERN_NONE
                              ? SOCKET_OPENED
                              : SOCKET_ACCEPTED;
    row->state.peer = *(uint64_t *)intern_slot(&survey->ends, other_end, sizeof(other_end), NULL);
    AUTO_FREE struct text name = {0};
    text_add(&name, row->protocol);
    if (row->state.role != SOCKET_OPENED)
        add_address(&name, " ", row->family, id->idiag_src, id->idiag_sport);
    add_address(&name, row->state.role == SOCKET_OPENED ? " to " : " -> ", row->family,
                id->idiag_dst, id->idiag_dport);
    row->state.name = keep_name(survey, &name);
}

/* Only the accepted end of a Unix connection has the path. Until it is accepted, there is no peer.
 */
static void complete_unix(const struct socket_table *table, struct socket_state *state)
{
    const struct socket_state *peer = socket_find(table, state->peer);
    if (!state->role &&
        (peer ? peer->role == SOCKET_ACCEPTED : state->last_speaker == SPEAKER_SELF)) {
        state->role = SOCKET_OPENED;
        state->name = peer ? peer->name : NULL;
    }
}

/* A socket asks about the namespace that it was made in, so this thread enters that for a moment.
 */
static int open_diag(pid_t tid)
{
    struct stat own_info, info;
    AUTO_CLOSE int own = procfs_open(O_RDONLY, "thread-self/ns/net"),
                   other = procfs_open(O_RDONLY, "%d/ns/net", tid);
    bool is_same =
        fstat(own, &own_info) < 0 || (fstat(other, &info) == 0 && info.st_ino == own_info.st_ino);
    if (!is_same && (setns(own, CLONE_NEWNET) < 0 || setns(other, CLONE_NEWNET) < 0))
        return -1;
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (!is_same && setns(own, CLONE_NEWNET) < 0)
        out_of_memory(); /* it was allowed just now, so nothing else can have failed */
    return fd;
}

static void dump_all(struct survey *survey, pid_t tid)
{
    AUTO_CLOSE int fd = open_diag(tid);
    struct unix_diag_req local = {.sdiag_family = AF_UNIX,
                                  .udiag_states = ~0U,
                                  .udiag_show =
                                      UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN};
    dump(survey, fd, &local, sizeof(local), NULL);
    for (int i = 0; i < 4; i++) {
        struct inet_diag_req_v2 request = {.sdiag_family = i % 2 ? AF_INET6 : AF_INET,
                                           .sdiag_protocol = i / 2 ? IPPROTO_UDP : IPPROTO_TCP,
                                           .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                           .idiag_states = 1 << ESTABLISHED | 1 << SYN_SENT |
                                                           1 << (i / 2 ? CLOSE : LISTEN)};
        dump(survey, fd, &request, sizeof(request), i / 2 ? "UDP" : "TCP");
    }
}

void sockets_refresh(struct sockets *sockets, struct socket_table *table, pid_t tid, int64_t life)
{
    int64_t now = clock_now();
    if (table->time && (double)(now - table->time) <
                           (double)life * MAX(1, (double)table->cost * COSTS_IN_SECOND / SECOND))
        return;
    int64_t cpu_before = clock_thread_cpu();
    CLEANUP(table_deinit) struct socket_table old = *table;
    *table = (struct socket_table){.time = now, .number = ++sockets->readings};
    intern_init(&table->sockets, sizeof(struct socket_state));
    struct survey survey = {.table = table};
    intern_init(&survey.ends, sizeof(uint64_t));
    dump_all(&survey, tid);
    VEC_FOR (row, survey.rows) {
        struct socket_state *state = &row->state;
        if (row->protocol)
            complete_inet(&survey, row);
        const struct socket_state *before = state->unread ? socket_find(&old, state->inode) : NULL;
        state->stays_unread = before && before->unread && before->unread <= state->unread;
        table->has_unread |=
            state->unread && !state->stays_unread && state->role && state->role != SOCKET_OPENED;
        if (state->inode)
            *(struct socket_state *)intern_slot(&table->sockets, &state->inode,
                                                sizeof(state->inode), NULL) = *state;
    }
    for (uint32_t id = 0; id < table->sockets.count; id++)
        complete_unix(table, intern_value(&table->sockets, id));
    free(survey.rows.items);
    intern_deinit(&survey.listeners);
    intern_deinit(&survey.ends);
    table->cost = clock_thread_cpu() - cpu_before;
}

struct socket_table *sockets_table(struct sockets *sockets, pid_t tid, int64_t life)
{
    struct stat space = {0};
    AUTO_FREE char *path = xasprintf("%s/%d/ns/net", procfs_root, tid);
    stat(path, &space);
    if (!sockets->tables.count)
        intern_init(&sockets->tables, sizeof(struct socket_table));
    struct socket_table *table =
        intern_slot(&sockets->tables, &space.st_ino, sizeof(space.st_ino), NULL);
    sockets_refresh(sockets, table, tid, life);
    return table;
}

const struct socket_state *socket_find(const struct socket_table *table, uint64_t inode)
{
    uint32_t id = intern_find(&table->sockets, &inode, sizeof(inode));
    return id == INTERN_NONE ? NULL : intern_value(&table->sockets, id);
}

uint64_t socket_inode(const char *link)
{
    static const char prefix[] = "socket:[";
    const char *digits = starts_with(link, prefix) ? link + strlen(prefix) : "";
    uint64_t inode;
    return scan_number(&digits, 10, &inode) ? inode : 0;
}

const struct socket_state *sockets_look_up(struct sockets *sockets, pid_t tid, const char *link)
{
    uint64_t inode = socket_inode(link);
    struct socket_table *table = inode ? sockets_table(sockets, tid, INT64_MAX) : NULL;
    if (table && !socket_find(table, inode))
        sockets_refresh(sockets, table, tid, SHORTEST_LIFE);
    return table ? socket_find(table, inode) : NULL;
}
