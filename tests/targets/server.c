/*
 * server THREADS [SPINNERS]: threads asleep 20 frames down in assorted calls, and threads that
 * spin. The first spinner times its own pauses: the gaps in its clock during which it was stopped.
 */
#include "target.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>

enum { DEPTH = 20, KINDS = 10, MOST_PAUSES = 1 << 16, HOUR = 3600 };

static int quiet_pipe[2], quiet_sockets[2], quiet_epoll, interruptions, pause_count;
static int64_t pauses[MOST_PAUSES];
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static FRAME long wait_on_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    return pthread_cond_wait(&condition, &mutex);
}

/* The last four kinds are those that a stop breaks. */
static FRAME long block(long kind)
{
    char byte;
    struct epoll_event event;
    sigset_t set = only_signal(SIGUSR2);
    struct timespec hour = {HOUR, 0};
    switch (kind) {
    case 0:
        return wait_on_condition();
    case 1:
        return pthread_mutex_lock(&held);
    case 2:
        return nanosleep(&hour, NULL);
    case 3:
        return poll(&(struct pollfd){quiet_pipe[0], POLLIN, 0}, 1, -1);
    case 4:
        return select(0, NULL, NULL, NULL, &(struct timeval){HOUR, 0});
    case 5:
        return read(quiet_pipe[0], &byte, 1);
    case 6:
        return epoll_wait(quiet_epoll, &event, 1, -1);
    case 7:
        return epoll_wait(quiet_epoll, &event, 1, HOUR * 1000);
    case 8:
        return sigtimedwait(&set, NULL, &hour);
    default:
        return recv(quiet_sockets[0], &byte, 1, 0);
    }
}

static long own_stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* It never blocks, so a voluntary switch is a stop, and not another program's turn on the CPU. */
static FRAME void spin(int timed)
{
    long stops = own_stops();
    for (int64_t last = nanoseconds(), now; forever; last = now) {
        now = nanoseconds();
        if (!timed || now - last < 3000)
            continue;
        long more = own_stops();
        int64_t after = nanoseconds();
        if (more != stops && pause_count < MOST_PAUSES)
            pauses[COUNT(pause_count) - 1] = after - last;
        stops = more;
        now = after;
    }
}

static FRAME void descend(int depth, long kind)
{
    char locals[96];
    KEEP(locals);
    if (depth > 1) {
        descend(depth - 1, kind);
    } else if (kind < 0) {
        about_to_run("spinner");
        spin(kind == -1);
    } else {
        about_to_sleep("sleeper");
        while (forever)
            if (block(kind) < 0 && errno == EINTR)
                COUNT(interruptions);
    }
    KEEP(locals);
}

static FRAME void *worker(void *kind)
{
    descend(DEPTH, (long)kind);
    return NULL;
}

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Since the last report. */
static void report(void)
{
    int count = __atomic_exchange_n(&pause_count, 0, __ATOMIC_SEQ_CST);
    qsort(pauses, (size_t)count, sizeof(pauses[0]), compare);
    printf("eintr=%d pauses=%d median_ns=%ld longest_ns=%ld\n",
           __atomic_exchange_n(&interruptions, 0, __ATOMIC_SEQ_CST), count,
           count ? pauses[count / 2] : 0, count ? pauses[count - 1] : 0);
}

int main(int argc, char **argv)
{
    begin();
    block_signal(SIGUSR2);
    quiet_epoll = epoll_create1(0);
    require(pipe(quiet_pipe) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, quiet_sockets) == 0,
            "pipe");
    struct timeval hour = {HOUR, 0};
    setsockopt(quiet_sockets[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof(hour));
    pthread_mutex_lock(&held);

    long threads = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    long spinners = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    for (long i = 0; i < threads; i++)
        start_sized(worker, (void *)(i % KINDS), 64 << 10);
    for (long i = 0; i < spinners; i++)
        start(worker, (void *)(-1 - i));
    serve(report);
    return 0;
}
