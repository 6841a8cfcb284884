/* blocked [deadlock|unguarded]: a thread in each of the C library's common waits. Each is named
 * after its wait. */
#include "target.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER,
                nested_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
pthread_rwlock_t written_lock = PTHREAD_RWLOCK_INITIALIZER, read_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
sem_t tickets;

static pthread_t keeper;
static int ends[2];

enum { HOUR = 3600 };

static FRAME void *keep_locks(void *arg)
{
    keeper = pthread_self();
    pthread_mutex_lock(&table_lock);
    pthread_mutex_lock(&nested_lock);
    pthread_rwlock_wrlock(&written_lock);
    pthread_rwlock_rdlock(&read_lock);
    flockfile(stderr);
    about_to_sleep("keeper");
    while (forever)
        pause();
    return arg;
}

#define WAITS(X)                                                                                   \
    X(mutex, pthread_mutex_lock(&table_lock))                                                      \
    X(timed_mutex, pthread_mutex_timedlock(&table_lock, &until))                                   \
    X(nested_mutex, pthread_mutex_lock(&nested_lock))                                              \
    X(reader, pthread_rwlock_rdlock(&written_lock))                                                \
    X(writer, pthread_rwlock_wrlock(&written_lock))                                                \
    X(timed_writer, pthread_rwlock_timedwrlock(&written_lock, &until))                             \
    X(after_readers, pthread_rwlock_wrlock(&read_lock))                                            \
    X(condition, pthread_cond_wait(&queue_filled, &queue_lock))                                    \
    X(timed_condition, pthread_cond_timedwait(&queue_filled, &queue_lock, &until))                 \
    X(semaphore, sem_wait(&tickets))                                                               \
    X(join, pthread_join(keeper, NULL))                                                            \
    X(stream, fputs("never\n", stderr))                                                            \
    X(read, read(ends[0], &until, 1))                                                              \
    X(poll, poll(NULL, 0, HOUR * 1000))                                                            \
    X(select, select(0, NULL, NULL, NULL, NULL))                                                   \
    X(epoll, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1))                        \
    X(sleep, nanosleep(&(struct timespec){HOUR, 0}, NULL))

#define DEFINE(name, call)                                                                         \
    static FRAME void *in_##name(void *arg)                                                        \
    {                                                                                              \
        struct timespec until = {time(NULL) + HOUR, 0};                                            \
        if (strstr(#name, "condition"))                                                            \
            pthread_mutex_lock(&queue_lock);                                                       \
        about_to_sleep(#name);                                                                     \
        while (forever)                                                                            \
            KEEP((long)(call) + until.tv_sec);                                                     \
        return arg;                                                                                \
    }
WAITS(DEFINE)

static void start_unguarded(void *(*body)(void *), void *arg)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_attr_setguardsize(&attributes, 0);
    COUNT(started);
    require(pthread_create(&thread, &attributes, body, arg) == 0, "pthread_create");
}

static FRAME void *join_own_waiter(void *arg)
{
    pthread_t waiter;
    pthread_mutex_lock(&table_lock);
    COUNT(started);
    require(pthread_create(&waiter, NULL, in_mutex, NULL) == 0, "pthread_create");
    about_to_sleep("joiner");
    pthread_join(waiter, NULL);
    return arg;
}

int main(int argc, char **argv)
{
    begin();
    const char *mode = argc > 1 ? argv[1] : "";
    void (*launch)(void *(*)(void *), void *) =
        strcmp(mode, "unguarded") == 0 ? start_unguarded : start;
    if (strcmp(mode, "deadlock") == 0) {
        start(join_own_waiter, NULL);
        serve(NULL);
    }
    require(pipe(ends) == 0 && sem_init(&tickets, 0, 0) == 0, "set-up");
    launch(keep_locks, NULL);
    while (READ(arrived) < READ(started))
        usleep(500);
#define START(name, call) launch(in_##name, NULL);
    WAITS(START)
    serve(NULL);
    return 0;
}
