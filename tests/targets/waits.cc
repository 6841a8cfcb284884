// waits SCENE: threads that wait for known things.
#include "target.h"

#include <condition_variable>
#include <mutex>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

extern "C" {
pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t written_lock = PTHREAD_RWLOCK_INITIALIZER, read_lock = PTHREAD_RWLOCK_INITIALIZER;
std::mutex cache_lock, queue_lock;
std::condition_variable queue_filled;
pthread_mutex_t orphan_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME void hold_for_good()
{
    while (forever)
        pause();
}

FRAME void work(int64_t span)
{
    for (int64_t until = nanoseconds() + span; nanoseconds() < until;)
        continue;
}

FRAME void slow_update()
{
    work(3000000);
}

FRAME void quick_update()
{
    work(300000);
}
}

static pthread_t holder;
static pthread_barrier_t both;
static int ends[2], laps;

#define THREAD(...)                                                                                \
    start(                                                                                         \
        [](void *) -> void * {                                                                     \
            __VA_ARGS__;                                                                           \
            return nullptr;                                                                        \
        },                                                                                         \
        nullptr)

// Returns when the threads so far have taken their locks.
static void let_them_arrive()
{
    while (READ(arrived) < READ(started))
        usleep(500);
}

static void contend()
{
    require(pipe(ends) == 0, "pipe");
    THREAD(holder = pthread_self(); pthread_mutex_lock(&table_lock); about_to_sleep("table");
           char byte; KEEP(read(ends[0], &byte, 1)));
    THREAD(cache_lock.lock(); pthread_rwlock_wrlock(&written_lock);
           pthread_rwlock_rdlock(&read_lock); about_to_sleep("keeper"); hold_for_good());
    THREAD(pthread_mutex_lock(&orphan_lock); about_to_run("gone"));
    let_them_arrive();
    for (int i = 0; i < 5; i++) {
        THREAD(about_to_sleep("queued"); pthread_mutex_lock(&table_lock));
        THREAD(std::unique_lock<std::mutex> lock(queue_lock); about_to_sleep("idle");
               queue_filled.wait(lock, [] { return !forever; }));
    }
    THREAD(about_to_sleep("cached"); cache_lock.lock());
    THREAD(about_to_sleep("reader"); pthread_rwlock_rdlock(&written_lock));
    THREAD(about_to_sleep("writer"); pthread_rwlock_wrlock(&read_lock));
    THREAD(about_to_sleep("joiner"); pthread_join(holder, nullptr));
    THREAD(about_to_sleep("orphan"); pthread_mutex_lock(&orphan_lock));
}

static void take_both(pthread_mutex_t *first, pthread_mutex_t *second, const char *name)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    about_to_sleep(name);
    pthread_mutex_lock(second);
}

static void update(void (*step)())
{
    for (about_to_run("worker"); forever; COUNT(laps)) {
        pthread_mutex_lock(&table_lock);
        step();
        pthread_mutex_unlock(&table_lock);
        usleep(100);
    }
}

// They take two locks in opposite orders, but give up after a moment, so they are never stuck.
static void cross(pthread_mutex_t *first, pthread_mutex_t *second)
{
    for (about_to_run("crosser"); forever; COUNT(laps)) {
        pthread_mutex_lock(first);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec = (until.tv_nsec + 300000) % 1000000000;
        if (pthread_mutex_timedlock(second, &until) == 0)
            pthread_mutex_unlock(second);
        pthread_mutex_unlock(first);
    }
}

static void files()
{
    static char bytes[1 << 20];
    static int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {AF_UNIX, "orders.socket"};
    require(pipe(ends) == 0 && flock(open("ledger", O_CREAT | O_RDWR, 0600), LOCK_EX) == 0 &&
                bind(listener, (sockaddr *)&address, sizeof(address)) == 0 &&
                listen(listener, 1) == 0 &&
                connect(client, (sockaddr *)&address, sizeof(address)) == 0,
            "files");
    THREAD(int fd = open("ledger", O_RDWR); about_to_sleep("locker"); flock(fd, LOCK_EX));
    THREAD(about_to_sleep("writer"); KEEP(write(ends[1], bytes, sizeof(bytes))));
    THREAD(int fd = accept(listener, nullptr, nullptr); about_to_sleep("reader");
           recv(fd, bytes, 1, 0));
}

int main(int argc, char **argv)
{
    begin();
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "locks") == 0) {
        contend();
    } else if (strcmp(scene, "files") == 0) {
        files();
    } else if (strcmp(scene, "deadlock") == 0) {
        pthread_barrier_init(&both, nullptr, 2);
        THREAD(take_both(&table_lock, &log_lock, "left"));
        THREAD(take_both(&log_lock, &table_lock, "right"));
    } else if (strcmp(scene, "convoy") == 0) {
        for (int i = 0; i < 4; i++) {
            THREAD(update(slow_update));
            THREAD(update(quick_update));
        }
    } else {
        for (int i = 0; i < 3; i++) {
            THREAD(cross(&table_lock, &log_lock));
            THREAD(cross(&log_lock, &table_lock));
        }
    }
    serve([] { printf("laps=%d\n", READ(laps)); });
}
