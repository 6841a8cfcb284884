/*
 * jam N: so many workers take one mutex now and then. At each SIGUSR2, `hoarder` takes that, or
 * lets go of it. The figure `turns` counts those signals, and `jammed` the workers that are held
 * up. With a second number, so many others wait for good for another mutex.
 */
#include "target.h"

#include <sys/epoll.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t leader_lock = PTHREAD_MUTEX_INITIALIZER;
static int turns, jammed;

static FRAME void update_table(void)
{
    COUNT(jammed);
    pthread_mutex_lock(&table_lock);
    __atomic_sub_fetch(&jammed, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&table_lock);
}

static FRAME void *worker(void *unused)
{
    int events = epoll_create1(0);
    about_to_run("worker");
    while (forever) {
        epoll_wait(events, &(struct epoll_event){0}, 1, 50);
        update_table();
    }
    return unused;
}

static FRAME void await_turn(void)
{
    sigset_t set = only_signal(SIGUSR2);
    while (sigwaitinfo(&set, NULL) != SIGUSR2)
        continue;
}

static FRAME void hoard(void)
{
    pthread_mutex_lock(&table_lock);
    COUNT(turns);
    await_turn();
    pthread_mutex_unlock(&table_lock);
    COUNT(turns);
}

static FRAME void *hoarder(void *unused)
{
    about_to_sleep("hoarder");
    while (forever) {
        await_turn();
        hoard();
    }
    return unused;
}

static FRAME void *candidate(void *unused)
{
    about_to_sleep("candidate");
    pthread_mutex_lock(&leader_lock);
    return unused;
}

static void report(void)
{
    printf("turns=%d jammed=%d\n", READ(turns), READ(jammed));
}

int main(int argc, char **argv)
{
    begin();
    block_signal(SIGUSR2);
    require(argc >= 2, "no number");
    start(hoarder, NULL);
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        start(worker, NULL);
    pthread_mutex_lock(&leader_lock);
    for (long i = argc > 2 ? strtol(argv[2], NULL, 10) : 0; i > 0; i--)
        start(candidate, NULL);
    serve(report);
}
