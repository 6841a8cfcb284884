/* A way to block in each system call that can, and to be let go. blocking.c runs them. */
#pragma once

#include "target.h"

#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>

/* The numbers of calls that older headers lack. */
enum {
    NR_IO_URING_SETUP = 425,
    NR_IO_URING_ENTER = 426,
    NR_OPENAT2 = 437,
    NR_EPOLL_PWAIT2 = 441,
    NR_FUTEX_WAITV = 449,
    NR_FUTEX_WAIT = 455,
};
enum { PAGE = 4096, PIPEFUL = 16 * PAGE, LARGE = 2 * PIPEFUL, MESSAGES = 8, HOUR = 3600 };
enum { MOST_DESCRIPTORS = 8, WAKE_SIGNAL = SIGUSR2, AWAITED_SIGNAL = SIGURG };

/* What one call needs. It is made anew for each, so that a broken call does not spoil the next. */
struct kit {
    int mine, theirs; /* the ends of a pipe or socket that the caller and its partner use */
    int spare;        /* a third descriptor, as for the other side of a splice */
    int opened[MOST_DESCRIPTORS], opened_count;
    int semaphore, queue; /* System V ids, or -1 */
    int word;             /* a futex */
    pid_t child;
    pthread_t caller;
    int has_returned;
    char path[64];
    struct sockaddr_storage address;
    socklen_t address_size;
    struct timespec hour;
    struct iovec byte, large;
    struct msghdr byte_message, large_message;
    struct mmsghdr messages[MESSAGES];
    long buffer[LARGE / sizeof(long)];
};

struct blocking_case {
    const char *call;    /* its name in the kernel */
    const char *variant; /* what tells it from other cases of that call */
    void (*prepare)(struct kit *);
    long number;
    void (*set_arguments)(struct kit *, uint64_t *);
    void (*release)(struct kit *); /* NULL if it ends by itself */
};

static int keep(struct kit *k, long fd)
{
    require(fd >= 0 && k->opened_count < MOST_DESCRIPTORS, "a descriptor");
    return k->opened[k->opened_count++] = (int)fd;
}

static void put(int fd, size_t size)
{
    static const char zeros[LARGE];
    require(write(fd, zeros, size) == (ssize_t)size, "write");
}

static void fill(int fd)
{
    static const char page[PAGE];
    fcntl(fd, F_SETFL, O_NONBLOCK);
    while (write(fd, page, PAGE) > 0)
        continue;
    fcntl(fd, F_SETFL, 0);
}

static void set_timeouts(int fd, struct timeval timeout)
{
    require(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
                setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0,
            "setsockopt");
}

/* Ways to prepare. One that the kernel has no support for sets `mine` to UNSUPPORTED. */
enum { UNSUPPORTED = -2 };

static void nothing(struct kit *k)
{
    (void)k;
}

static void make_pipe(struct kit *k, int *reader, int *writer)
{
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    *reader = keep(k, ends[0]);
    *writer = keep(k, ends[1]);
}

static void empty_pipe(struct kit *k)
{
    make_pipe(k, &k->mine, &k->theirs);
}

static void pipe_to_write(struct kit *k)
{
    make_pipe(k, &k->theirs, &k->mine);
}

static void make_sockets(struct kit *k, int type)
{
    int ends[2];
    require(socketpair(AF_UNIX, type, 0, ends) == 0, "socketpair");
    k->mine = keep(k, ends[0]);
    k->theirs = keep(k, ends[1]);
    set_timeouts(k->mine, (struct timeval){HOUR, 0});
    setsockopt(k->mine, SOL_SOCKET, SO_SNDBUF, &(int){PAGE}, sizeof(int));
}

static void empty_socket(struct kit *k)
{
    make_sockets(k, SOCK_STREAM);
}

static void full_socket(struct kit *k)
{
    empty_socket(k);
    fill(k->mine);
}

static void one_byte_sent(struct kit *k)
{
    empty_socket(k);
    put(k->theirs, 1);
}

static void one_datagram_sent(struct kit *k)
{
    make_sockets(k, SOCK_DGRAM);
    put(k->theirs, 1);
}

static void add_spare_pipe(struct kit *k)
{
    int reader;
    make_pipe(k, &reader, &k->spare);
}

static void socket_and_pipe(struct kit *k)
{
    empty_socket(k);
    add_spare_pipe(k);
}

static void two_pipes(struct kit *k)
{
    empty_pipe(k);
    add_spare_pipe(k);
}

static void full_pipe_and_socket(struct kit *k)
{
    int writer;
    empty_socket(k);
    make_pipe(k, &k->spare, &writer);
    if (fcntl(writer, F_SETPIPE_SZ, LARGE) < 0)
        k->mine = UNSUPPORTED;
    else
        put(writer, LARGE);
}

static void name_file(struct kit *k)
{
    snprintf(k->path, sizeof(k->path), "file-%d-%p", getpid(), (void *)k);
}

static int make_file(struct kit *k, size_t size)
{
    name_file(k);
    int fd = keep(k, open(k->path, O_CREAT | O_RDWR, 0600));
    unlink(k->path);
    put(fd, size);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static void file_and_socket(struct kit *k)
{
    empty_socket(k);
    k->spare = make_file(k, LARGE);
}

static void two_files(struct kit *k)
{
    k->mine = make_file(k, 0);
    k->spare = make_file(k, LARGE);
}

static void memory_file(struct kit *k)
{
    long fd = syscall(SYS_memfd_create, "blocking", 0);
    k->mine = fd < 0 ? UNSUPPORTED : keep(k, fd);
}

static void polled_pipe(struct kit *k)
{
    empty_pipe(k);
    k->spare = keep(k, epoll_create1(0));
    epoll_ctl(k->spare, EPOLL_CTL_ADD, k->mine, &(struct epoll_event){.events = EPOLLIN});
}

static void listen_at(struct kit *k, socklen_t size)
{
    k->spare = keep(k, socket(k->address.ss_family, SOCK_STREAM, 0));
    k->mine = keep(k, socket(k->address.ss_family, SOCK_STREAM, 0));
    k->theirs = keep(k, socket(k->address.ss_family, SOCK_STREAM, 0));
    k->address_size = sizeof(k->address);
    if (bind(k->spare, (struct sockaddr *)&k->address, size) || listen(k->spare, 0) ||
        getsockname(k->spare, (struct sockaddr *)&k->address, &k->address_size))
        k->mine = UNSUPPORTED;
    set_timeouts(k->spare, (struct timeval){HOUR, 0});
}

static void listener(struct kit *k)
{
    k->address.ss_family = AF_UNIX;
    listen_at(k, sizeof(sa_family_t)); /* the kernel picks a free name */
}

static void call_in(struct kit *k)
{
    require(connect(k->theirs, (struct sockaddr *)&k->address, k->address_size) == 0, "connect");
}

static void full_listener(struct kit *k)
{
    listener(k);
    call_in(k);
    set_timeouts(k->mine, (struct timeval){HOUR, 0});
}

static void tcp_listener(struct kit *k)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    memcpy(&k->address, &loopback, sizeof(loopback));
    listen_at(k, sizeof(loopback));
}

/* It drops the SYN of a second caller, whose connect then times out. */
static void full_tcp_listener(struct kit *k)
{
    tcp_listener(k);
    if (k->mine == UNSUPPORTED)
        return;
    call_in(k);
    poll(&(struct pollfd){k->spare, POLLIN, 0}, 1, -1);
    set_timeouts(k->mine, (struct timeval){0, 1000});
}

static void fifo(struct kit *k)
{
    name_file(k);
    require(mkfifo(k->path, 0600) == 0, "mkfifo");
}

static void locked_file(struct kit *k)
{
    name_file(k);
    k->mine = keep(k, open(k->path, O_CREAT | O_RDWR, 0600));
    k->theirs = keep(k, open(k->path, O_RDWR));
    if (flock(k->theirs, LOCK_EX) ||
        fcntl(k->theirs, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}))
        k->mine = UNSUPPORTED;
}

static void terminal(struct kit *k)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || unlockpt(keep(k, master)) || ptsname_r(master, (char *)k->buffer, PAGE))
        k->mine = UNSUPPORTED;
    else
        k->mine = keep(k, open((char *)k->buffer, O_RDWR | O_NOCTTY));
}

static void child(struct kit *k)
{
    k->child = fork();
    require(k->child >= 0, "fork");
    if (k->child)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    while (forever)
        pause();
}

static void semaphore(struct kit *k)
{
    if ((k->semaphore = semget(IPC_PRIVATE, 1, 0600)) < 0)
        k->mine = UNSUPPORTED;
}

static void empty_queue(struct kit *k)
{
    k->buffer[0] = 1; /* a message's type */
    if ((k->queue = msgget(IPC_PRIVATE, 0600)) < 0)
        k->mine = UNSUPPORTED;
}

static void full_queue(struct kit *k)
{
    empty_queue(k);
    while (msgsnd(k->queue, k->buffer, PAGE, IPC_NOWAIT) == 0)
        continue;
}

static void empty_posix_queue(struct kit *k)
{
    char name[64];
    snprintf(name, sizeof(name), "/pmp-test-%d-%p", getpid(), (void *)k);
    mqd_t queue = mq_open(name, O_CREAT | O_EXCL | O_RDWR, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    k->mine = queue < 0 ? UNSUPPORTED : keep(k, queue);
    mq_unlink(name);
}

static void full_posix_queue(struct kit *k)
{
    empty_posix_queue(k);
    mq_send(k->mine, "x", 1, 0);
}

/* It takes long to destroy one, so each thread keeps its own. */
static __thread aio_context_t aio;

static int submit_poll(int fd, int events)
{
    enum { COMMAND_POLL = 5 };
    struct iocb request = {.aio_lio_opcode = COMMAND_POLL, .aio_fildes = fd, .aio_buf = events};
    return syscall(SYS_io_submit, aio, 1, &(struct iocb *){&request}) == 1;
}

static void one_request(struct kit *k)
{
    empty_pipe(k);
    if ((!aio && syscall(SYS_io_setup, 64, &aio)) || !submit_poll(k->mine, POLLIN))
        k->mine = UNSUPPORTED;
    /* What a broken call left behind. */
    syscall(SYS_io_getevents, aio, 0, 64, k->buffer, &(struct timespec){0});
}

static void one_of_two_done(struct kit *k)
{
    one_request(k);
    submit_poll(k->theirs, POLLOUT);
}

/* A ring whose one entry, not yet submitted, polls an empty pipe. Older headers lack the types. */
static void ring(struct kit *k)
{
    enum { TAIL_FIELD = 11, POLL_ADD = 6, ENTRIES_AT = 0x10000000 };
    uint32_t parameters[30] = {0};
    empty_pipe(k);
    long fd = syscall(NR_IO_URING_SETUP, 1, parameters);
    if (fd < 0) {
        k->mine = UNSUPPORTED;
        return;
    }
    k->spare = keep(k, fd);
    uint32_t *queue = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, k->spare, 0);
    uint32_t *entry = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, k->spare, ENTRIES_AT);
    require(queue != MAP_FAILED && entry != MAP_FAILED, "mmap");
    entry[0] = POLL_ADD;
    entry[1] = (uint32_t)k->mine;
    entry[7] = POLLIN;
    queue[parameters[TAIL_FIELD] / sizeof(*queue)] = 1;
    munmap(queue, PAGE);
    munmap(entry, PAGE);
}

static void submitted_ring(struct kit *k)
{
    ring(k);
    if (k->mine != UNSUPPORTED)
        require(syscall(NR_IO_URING_ENTER, k->spare, 1, 0, 0, NULL, 0) == 1, "io_uring_enter");
}

/* Ways to release. Each comes to an end even if the call has failed. */

static void feed(struct kit *k)
{
    put(k->theirs, 1);
}

static void feed_slowly(struct kit *k)
{
    for (int i = 1; i < MESSAGES; i++) {
        feed(k);
        usleep(20);
    }
}

static void drain_slowly(struct kit *k)
{
    char piece[2 * PAGE];
    fcntl(k->theirs, F_SETFL, O_NONBLOCK);
    while (!READ(k->has_returned) && (read(k->theirs, piece, sizeof(piece)) > 0 || errno == EAGAIN))
        usleep(20);
}

static void take_call(struct kit *k)
{
    keep(k, accept(k->spare, NULL, NULL));
}

static void open_both_ends(struct kit *k)
{
    keep(k, open(k->path, O_RDWR));
}

static void unlock(struct kit *k)
{
    flock(k->theirs, LOCK_UN);
    fcntl(k->theirs, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}

static void kill_child(struct kit *k)
{
    kill(k->child, SIGKILL);
}

static void wake_futex(struct kit *k)
{
    while (!READ(k->has_returned) && syscall(SYS_futex, &k->word, FUTEX_WAKE_PRIVATE, 1) == 0)
        usleep(20);
}

static void run_handler(struct kit *k)
{
    while (!READ(k->has_returned) && pthread_kill(k->caller, WAKE_SIGNAL) == 0)
        usleep(50);
}

static void send_signal(struct kit *k)
{
    pthread_kill(k->caller, AWAITED_SIGNAL);
}

static void post(struct kit *k)
{
    semop(k->semaphore, &(struct sembuf){0, 1, 0}, 1);
}

static void send_message(struct kit *k)
{
    msgsnd(k->queue, (long[2]){1}, 1, 0);
}

static void take_message(struct kit *k)
{
    msgrcv(k->queue, (long[2]){0}, 1, 0, MSG_NOERROR);
}

static void send_posix_message(struct kit *k)
{
    mq_send(k->mine, "x", 1, 0);
}

static void take_posix_message(struct kit *k)
{
    mq_receive(k->mine, &(char){0}, 1, NULL);
}

/* Copies what an argument points to into the kit, where it lasts until the call is over. */
static uint64_t hold(struct kit *k, const void *value, size_t size)
{
    return (uint64_t)memcpy(k->buffer + PAGE, value, size);
}

static uint64_t readable_set(struct kit *k)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(k->mine, &set);
    return hold(k, &set, sizeof(set));
}

#define AT(pointer) ((uint64_t)(pointer))
#define HOLD(type, ...) hold(k, &(type){__VA_ARGS__}, sizeof(type))
#define BUFFER AT(k->buffer)
#define AN_HOUR AT(&k->hour)
#define POLLED HOLD(struct pollfd, k->mine, POLLIN, 0)
#define SIGNALS(bits) HOLD(uint64_t, bits)
#define DOWN HOLD(struct sembuf, 0, -1, 0)
#define PRIVATE_WORD (2 | FUTEX_PRIVATE_FLAG)

#ifndef SYS_preadv2
#define SYS_preadv2 (-1)
#define SYS_pwritev2 (-1)
#endif
#ifndef SYS_copy_file_range
#define SYS_copy_file_range (-1)
#endif
#ifndef SYS_io_pgetevents
#define SYS_io_pgetevents (-1)
#endif

/* CASE(call, variant, number, prepare, release, arguments...), where `k` is the kit. */
/* clang-format off */
#define ALL_CASES(CASE) \
    CASE(read, timed, SYS_read, empty_socket, feed, k->mine, BUFFER, 1) \
    CASE(readv, timed, SYS_readv, empty_socket, feed, k->mine, AT(&k->byte), 1) \
    CASE(preadv2, timed, SYS_preadv2, empty_socket, feed, k->mine, AT(&k->byte), 1, -1) \
    CASE(recvfrom, timed, SYS_recvfrom, empty_socket, feed, k->mine, BUFFER, 1) \
    CASE(recvfrom, all, SYS_recvfrom, one_byte_sent, feed_slowly, k->mine, BUFFER, MESSAGES, MSG_WAITALL) \
    CASE(recvmsg, timed, SYS_recvmsg, empty_socket, feed, k->mine, AT(&k->byte_message)) \
    CASE(recvmmsg, timed, SYS_recvmmsg, empty_socket, feed, k->mine, AT(k->messages), 1) \
    CASE(recvmmsg, many, SYS_recvmmsg, one_datagram_sent, feed_slowly, k->mine, AT(k->messages), MESSAGES) \
    CASE(write, timed, SYS_write, full_socket, drain_slowly, k->mine, BUFFER, 1) \
    CASE(write, large, SYS_write, pipe_to_write, drain_slowly, k->mine, BUFFER, LARGE) \
    CASE(writev, large, SYS_writev, pipe_to_write, drain_slowly, k->mine, AT(&k->large), 1) \
    CASE(pwritev2, large, SYS_pwritev2, pipe_to_write, drain_slowly, k->mine, AT(&k->large), 1, -1) \
    CASE(sendto, timed, SYS_sendto, full_socket, drain_slowly, k->mine, BUFFER, 1) \
    CASE(sendto, large, SYS_sendto, empty_socket, drain_slowly, k->mine, BUFFER, LARGE) \
    CASE(sendmsg, large, SYS_sendmsg, empty_socket, drain_slowly, k->mine, AT(&k->large_message)) \
    CASE(sendmmsg, many, SYS_sendmmsg, empty_socket, drain_slowly, k->mine, AT(k->messages), MESSAGES) \
    CASE(sendfile, large, SYS_sendfile, file_and_socket, drain_slowly, k->mine, k->spare, 0, LARGE) \
    CASE(splice, timed, SYS_splice, socket_and_pipe, feed, k->mine, 0, k->spare, 0, 1) \
    CASE(splice, large, SYS_splice, full_pipe_and_socket, drain_slowly, k->spare, 0, k->mine, 0, LARGE) \
    CASE(tee, pipe, SYS_tee, two_pipes, feed, k->mine, k->spare, 1) \
    CASE(vmsplice, pipe, SYS_vmsplice, empty_pipe, feed, k->mine, AT(&k->byte), 1) \
    CASE(accept, timed, SYS_accept, listener, call_in, k->spare) \
    CASE(accept4, timed, SYS_accept4, listener, call_in, k->spare) \
    CASE(connect, local, SYS_connect, full_listener, take_call, k->mine, AT(&k->address), k->address_size) \
    CASE(connect, tcp, SYS_connect, full_tcp_listener, NULL, k->mine, AT(&k->address), k->address_size) \
    CASE(openat, fifo, SYS_openat, fifo, open_both_ends, AT_FDCWD, AT(k->path), O_RDONLY) \
    CASE(openat2, fifo, NR_OPENAT2, fifo, open_both_ends, AT_FDCWD, AT(k->path), HOLD(uint64_t[3], O_RDONLY), 24) \
    CASE(flock, held, SYS_flock, locked_file, unlock, k->mine, LOCK_EX) \
    CASE(fcntl, held, SYS_fcntl, locked_file, unlock, k->mine, F_OFD_SETLKW, HOLD(struct flock, .l_type = F_WRLCK)) \
    CASE(ioctl, tcdrain, SYS_ioctl, terminal, NULL, k->mine, TCSBRK, 1) \
    CASE(ioctl, tcsendbreak, SYS_ioctl, terminal, NULL, k->mine, TCSBRKP, 1) \
    CASE(fallocate, memory, SYS_fallocate, memory_file, NULL, k->mine, 0, 0, LARGE) \
    CASE(copy_file_range, large, SYS_copy_file_range, two_files, NULL, k->spare, 0, k->mine, 0, LARGE) \
    CASE(getrandom, large, SYS_getrandom, nothing, NULL, BUFFER, PIPEFUL) \
    CASE(ppoll, timed, SYS_ppoll, empty_pipe, feed, POLLED, 1, AN_HOUR) \
    CASE(pselect6, timed, SYS_pselect6, empty_pipe, feed, k->mine + 1, readable_set(k), 0, 0, AN_HOUR) \
    CASE(epoll_pwait, timed, SYS_epoll_pwait, polled_pipe, feed, k->spare, BUFFER, 1, HOUR * 1000L) \
    CASE(epoll_pwait, endless, SYS_epoll_pwait, polled_pipe, feed, k->spare, BUFFER, 1, -1) \
    CASE(epoll_pwait2, timed, NR_EPOLL_PWAIT2, polled_pipe, feed, k->spare, BUFFER, 1, AN_HOUR) \
    CASE(futex, endless, SYS_futex, nothing, wake_futex, AT(&k->word), FUTEX_WAIT_PRIVATE) \
    CASE(futex, timed, SYS_futex, nothing, wake_futex, AT(&k->word), FUTEX_WAIT_PRIVATE, 0, AN_HOUR) \
    CASE(futex_wait, endless, NR_FUTEX_WAIT, nothing, wake_futex, AT(&k->word), 0, UINT32_MAX, PRIVATE_WORD) \
    CASE(futex_waitv, endless, NR_FUTEX_WAITV, nothing, wake_futex, HOLD(uint64_t[3], 0, AT(&k->word), PRIVATE_WORD), 1) \
    CASE(nanosleep, timed, SYS_nanosleep, nothing, run_handler, AN_HOUR) \
    CASE(clock_nanosleep, timed, SYS_clock_nanosleep, nothing, run_handler, CLOCK_MONOTONIC, 0, AN_HOUR) \
    CASE(rt_sigsuspend, endless, SYS_rt_sigsuspend, nothing, run_handler, SIGNALS(~(1UL << (WAKE_SIGNAL - 1))), 8) \
    CASE(rt_sigtimedwait, timed, SYS_rt_sigtimedwait, nothing, send_signal, SIGNALS(1UL << (AWAITED_SIGNAL - 1)), 0, AN_HOUR, 8) \
    CASE(wait4, child, SYS_wait4, child, kill_child, k->child) \
    CASE(waitid, child, SYS_waitid, child, kill_child, P_PID, k->child, BUFFER, WEXITED) \
    CASE(semop, endless, SYS_semop, semaphore, post, k->semaphore, DOWN, 1) \
    CASE(semtimedop, timed, SYS_semtimedop, semaphore, post, k->semaphore, DOWN, 1, AN_HOUR) \
    CASE(msgrcv, empty, SYS_msgrcv, empty_queue, send_message, k->queue, BUFFER, 1) \
    CASE(msgsnd, full, SYS_msgsnd, full_queue, take_message, k->queue, BUFFER, PAGE) \
    CASE(mq_timedreceive, empty, SYS_mq_timedreceive, empty_posix_queue, send_posix_message, k->mine, BUFFER, 1) \
    CASE(mq_timedsend, full, SYS_mq_timedsend, full_posix_queue, take_posix_message, k->mine, BUFFER, 1) \
    CASE(io_getevents, timed, SYS_io_getevents, one_request, feed, aio, 1, 1, BUFFER, AN_HOUR) \
    CASE(io_getevents, two, SYS_io_getevents, one_of_two_done, feed, aio, 2, 2, BUFFER) \
    CASE(io_pgetevents, timed, SYS_io_pgetevents, one_request, feed, aio, 1, 1, BUFFER, AN_HOUR) \
    CASE(io_uring_enter, wait, NR_IO_URING_ENTER, submitted_ring, feed, k->spare, 0, 1, 1) \
    CASE(io_uring_enter, submit, NR_IO_URING_ENTER, ring, feed, k->spare, 1, 1, 1) \
    OLD_CASES(CASE)

/* Newer CPUs do without these. */
#ifdef SYS_poll
#define OLD_CASES(CASE) \
    CASE(open, fifo, SYS_open, fifo, open_both_ends, AT(k->path), O_RDONLY) \
    CASE(creat, fifo, SYS_creat, fifo, open_both_ends, AT(k->path), 0600) \
    CASE(poll, timed, SYS_poll, empty_pipe, feed, POLLED, 1, HOUR * 1000L) \
    CASE(select, timed, SYS_select, empty_pipe, feed, k->mine + 1, readable_set(k), 0, 0, AN_HOUR) \
    CASE(epoll_wait, timed, SYS_epoll_wait, polled_pipe, feed, k->spare, BUFFER, 1, HOUR * 1000L) \
    CASE(pause, endless, SYS_pause, nothing, run_handler, 0)
#else
#define OLD_CASES(CASE)
#endif
/* clang-format on */

#define DEFINE_ARGUMENTS(call, variant, number, prepare, release, ...)                             \
    static void call##_##variant(struct kit *k, uint64_t *args)                                    \
    {                                                                                              \
        (void)k;                                                                                   \
        memcpy(args, (uint64_t[6]){__VA_ARGS__}, sizeof(uint64_t[6]));                             \
    }
ALL_CASES(DEFINE_ARGUMENTS)

#define LIST_CASE(call, variant, number, prepare, release, ...)                                    \
    {#call, #variant, prepare, number, call##_##variant, release},
static const struct blocking_case cases[] = {ALL_CASES(LIST_CASE)};

/* The calls that a stop can affect, and that have no case. */
static const struct {
    const char *calls, *reason;
} excuses[] = {
    {"restart_syscall", "the second stop of nanosleep, poll or a timed futex finds it"},
    {"clone clone3 fork vfork execve execveat ptrace perf_event_open",
     "they check for a signal, or wait for a lock, in a moment that a test cannot hold open"},
    {"add_key keyctl request_key", "they wait only for the system's own helper program"},
    {"syslog open_by_handle_at bpf delete_module finit_module init_module fsconfig mount umount2 "
     "kexec_file_load kexec_load reboot swapoff swapon",
     "they need privileges, and touch more than the test's own"},
    {"close close_range dup2 dup3 getdents getdents64 io_uring_register",
     "pmp promises nothing for them, and docs/safety.md says so"},
#ifndef SYS_poll
    {"open creat poll select epoll_wait pause", "this CPU lacks them"},
#endif
};
