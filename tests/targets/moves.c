/*
 * moves transfer CALL: repeats a long call that never blocks, and counts the short results.
 * moves flip KILOBYTES MICROSECONDS: goes down that much stack under `left` to `at_left`, spins,
 * and then the same on the right. moves hole: spins on a stack whose outer page is taken from it
 * again and again. moves hop SLEEPERS HOPPERS: at each SIGUSR1, the hoppers go on from `even` to
 * `odd` or back, and one more is born.
 */
#include "target.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

enum { SIZE = 4 << 20, PAGE = 4096 };
static int calls, shorts, hops, hoppers;
static long kilobytes, spin_time;

FRAME static void *transfer(void *call)
{
    static char bytes[SIZE];
    int from = open("from", O_RDWR | O_CREAT, 0600), to = open("to", O_WRONLY | O_CREAT, 0600);
    require(write(from, bytes, SIZE) == SIZE, "write");
    about_to_run("mover");
    while (forever) {
        lseek(to, 0, SEEK_SET);
        lseek(from, 0, SEEK_SET);
        long done = strcmp(call, "getrandom") == 0 ? syscall(SYS_getrandom, bytes, SIZE, 0)
                    : strcmp(call, "sendfile") == 0
                        ? sendfile(to, from, NULL, SIZE)
                        : copy_file_range(from, NULL, to, NULL, SIZE, 0);
        shorts += done != SIZE;
        COUNT(calls);
    }
    return NULL;
}

FRAME static void at_left(void)
{
    for (int64_t until = nanoseconds() + spin_time; nanoseconds() < until;)
        continue;
}

FRAME static void at_right(void)
{
    for (int64_t until = nanoseconds() + spin_time + 1; nanoseconds() < until;)
        continue;
}

// NOLINTNEXTLINE(misc-no-recursion)
FRAME static void go_down(long left, void (*leaf)(void))
{
    char bytes[8 << 10];
    KEEP(bytes);
    if (left > 8)
        go_down(left - 8, leaf);
    else
        leaf();
    KEEP(bytes);
}

FRAME static void left(void)
{
    go_down(kilobytes, at_left);
}

FRAME static void right(void)
{
    go_down(kilobytes, at_right);
}

FRAME static void *flip(void *arg)
{
    about_to_run("mover");
    while (forever) {
        left();
        right();
    }
    return arg;
}

FRAME static void *take_page(void *page)
{
    about_to_run("taker");
    while (forever) {
        madvise(page, PAGE, MADV_DONTNEED);
        usleep(20000);
    }
    return NULL;
}

static void start_with_hole(void)
{
    char *stack = mmap(NULL, 256 << 10, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, 256 << 10);
    kilobytes = 32, spin_time = 1000000000000;
    COUNT(started);
    require(pthread_create(&(pthread_t){0}, &attributes, flip, NULL) == 0, "pthread_create");
    for (size_t page = 1; page <= 4; page++)
        start(take_page, stack + (256 << 10) - page * PAGE);
}

static sem_t gates[2];

FRAME static void even(void)
{
    COUNT(hops);
    sem_wait(&gates[0]);
}

FRAME static void odd(void)
{
    COUNT(hops);
    sem_wait(&gates[1]);
}

FRAME static void *hop(void *arg)
{
    about_to_sleep("hopper");
    while (forever) {
        even();
        odd();
    }
    return arg;
}

FRAME static void *rest(void *name)
{
    about_to_sleep(name);
    while (forever)
        pause();
    return NULL;
}

static void report(void)
{
    static int turns;
    for (int i = 0; i < hoppers; i++)
        sem_post(&gates[turns % 2]);
    while (READ(hops) < hoppers * (turns + 2))
        usleep(100);
    if (hoppers && turns % 2)
        start(rest, "newborn");
    turns++;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("calls=%d shorts=%d turns=%d at=%ld%06ld\n", READ(calls), shorts, turns, now.tv_sec,
           now.tv_nsec / 1000);
}

int main(int argc, char **argv)
{
    require(argc > 1, "no mode");
    begin();
    if (strcmp(argv[1], "transfer") == 0) {
        start(transfer, argv[2]);
    } else if (strcmp(argv[1], "flip") == 0) {
        kilobytes = strtol(argv[2], NULL, 10), spin_time = 1000 * strtol(argv[3], NULL, 10);
        start_sized(flip, NULL, (size_t)(kilobytes + 256) << 10);
    } else if (strcmp(argv[1], "hole") == 0) {
        start_with_hole();
    } else {
        sem_init(&gates[0], 0, 0);
        sem_init(&gates[1], 0, 0);
        hoppers = (int)strtol(argv[3], NULL, 10);
        for (long i = 0; i < strtol(argv[2], NULL, 10) + hoppers; i++)
            start_sized(i < hoppers ? hop : rest, "sleeper", 64 << 10);
    }
    serve(report);
    return 0;
}
