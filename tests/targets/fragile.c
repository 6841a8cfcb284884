/* Threads in every kind of call that a stop breaks. They count what went wrong. */
#include "target.h"

#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>

enum { KINDS = 6, TIMEOUT_MS = 400, LARGE = 1 << 20 };
static const char *const names[KINDS] = {"epoll", "sigwait", "semop", "aio", "recv", "write"};
static int eintr, short_writes, early, timeouts[KINDS], semaphore;

static void *waiter(void *arg)
{
    long kind = (long)arg;
    static char large[LARGE];
    int epoll = epoll_create1(0), sockets[2], full[2];
    aio_context_t aio = 0;
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && pipe(full) == 0 &&
                syscall(SYS_io_setup, 1, &aio) == 0,
            "set-up");
    struct timeval socket_timeout = {0, TIMEOUT_MS * 1000L};
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &socket_timeout, sizeof(socket_timeout));
    sigset_t set = only_signal(SIGUSR2);

    about_to_sleep(names[kind]);
    while (forever) {
        struct timespec timeout = {0, TIMEOUT_MS * 1000000L};
        struct epoll_event event;
        struct io_event done;
        int64_t start = nanoseconds();
        long result = kind == 0   ? epoll_wait(epoll, &event, 1, TIMEOUT_MS)
                      : kind == 1 ? sigtimedwait(&set, NULL, &timeout)
                      : kind == 2 ? semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &timeout)
                      : kind == 3 ? syscall(SYS_io_getevents, aio, 1, 1, &done, &timeout)
                      : kind == 4 ? recv(sockets[0], large, 1, 0)
                                  : write(full[1], large, LARGE);
        if (result < 0 && errno == EINTR)
            COUNT(eintr);
        else if (kind == 5)
            COUNT(short_writes);
        else if (nanoseconds() - start < (TIMEOUT_MS - 20) * 1000000L)
            COUNT(early);
        else
            COUNT(timeouts[kind]);
    }
    return NULL;
}

static void report(void)
{
    int least = READ(timeouts[0]);
    for (int kind = 1; kind < KINDS - 1; kind++)
        least = READ(timeouts[kind]) < least ? READ(timeouts[kind]) : least;
    printf("eintr=%d short=%d early=%d timeouts=%d semaphore=%d\n", READ(eintr), READ(short_writes),
           READ(early), least, semaphore);
}

int main(void)
{
    begin();
    block_signal(SIGUSR2);
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    require(semaphore >= 0, "semget");
    for (long kind = 0; kind < KINDS; kind++)
        start(waiter, (void *)kind);
    serve(report);
    return 0;
}
