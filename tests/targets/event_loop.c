/* event_loop [seccomp]: microseconds of work between waits, so that stops race with the calls. */
#include "filter.h"
#include "target.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

static int eintr, turns, filtered;

static FRAME void *loop(void *arg)
{
    int epoll = epoll_create1(0), timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    timerfd_settime(timer, 0, &(struct itimerspec){{0, 60000}, {0, 60000}}, NULL);
    epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){.events = EPOLLIN});
    about_to_run("loop");
    while (forever) {
        struct epoll_event event;
        uint64_t ticks;
        long result = filtered ? nanosleep(&(struct timespec){0, 20000}, NULL)
                               : epoll_wait(epoll, &event, 1, 1000);
        if (result < 0)
            COUNT(eintr);
        if (read(timer, &ticks, sizeof(ticks)) < 0 && errno == EINTR)
            COUNT(eintr);
        for (int64_t until = nanoseconds() + 10000; nanoseconds() < until;)
            continue;
        COUNT(turns);
    }
    return arg;
}

static void report(void)
{
    printf("eintr=%d turns=%d\n", READ(eintr), READ(turns));
}

int main(int argc, char **argv)
{
    begin();
    filtered = argc > 1 && strcmp(argv[1], "seccomp") == 0;
    if (filtered)
        forbid(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    start(loop, NULL);
    serve(report);
    return 0;
}
