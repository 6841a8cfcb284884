/*
 * One known call chain, worker > outer > middle > inner, in a thread that spins and in one that
 * sleeps in a call which a stop would break. The main thread sleeps under the same chain.
 */
#include "target.h"

#include <sys/epoll.h>

static inline __attribute__((always_inline)) void wait_inline(int epoll)
{
    struct epoll_event event;
    if (epoll_wait(epoll, &event, 1, 3600000) < 0) /* line:wait */
        _exit(9);
    KEEP(&event);
}

FRAME void inner(const char *role)
{
    char locals[200];
    KEEP(locals);
    int epoll = epoll_create1(0);
    if (strcmp(role, "main") == 0)
        ready();
    else if (strcmp(role, "spinner") == 0)
        about_to_run(role);
    else
        about_to_sleep(role);
    if (strcmp(role, "spinner") == 0)
        while (forever)
            KEEP(locals);
    while (forever)
        wait_inline(epoll); /* line:inner */
}

static FRAME long middle(const char *role, long a, long b, long c, long d, long e, long f, long g)
{
    inner(role); /* line:middle */
    return a + b + c + d + e + f + g;
}

FRAME void outer(const char *role)
{
    long sum = middle(role, 1, 2, 3, 4, 5, 6, forever); /* line:outer */
    KEEP(sum);
}

static FRAME void *worker(void *role)
{
    outer(role);
    KEEP(role);
    return NULL;
}

int main(void)
{
    begin();
    start(worker, "sleeper");
    start(worker, "spinner");
    void *result = worker("main");
    KEEP(result);
    return 0;
}
