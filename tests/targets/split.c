/*
 * Targets that measure how their time is split. Each SIGUSR1 gives the microseconds so far.
 *
 * split phases THREADS PERIOD-MS: by the clock, all are in at_work() for half of each period.
 * split bursts FIRST-US SECOND-US REST-US: one thread spins in minor() and major(), and then
 * sleeps.
 * split churn SPINNERS LIBRARY: the same, beside spinners and a thread that loads and unloads that.
 * split vfork: one thread is nearly always in state D, which it enters from inside a system call.
 */
#include "target.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>

static int64_t origin, period, lengths[3], spent[2], cycles;
static int worker;

FRAME void at_work(int64_t until)
{
    while (nanoseconds() < until)
        continue;
}

FRAME void minor(int64_t until)
{
    while (nanoseconds() < until)
        continue;
}

FRAME void major(int64_t until)
{
    while (nanoseconds() < until)
        continue;
}

FRAME void at_rest(int64_t until)
{
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){until / 1000000000, until % 1000000000}, NULL);
}

/*
 * A thread that is late for a phase is in at_rest() meanwhile, and leaves at_work() late. Its time
 * there goes to the first figure, and the whole periods that this was part of to the second.
 */
static void *phases(void *unused)
{
    about_to_run("worker");
    while (READ(arrived) < READ(started))
        usleep(1000);
    for (int64_t counted_until = origin; forever;) {
        int64_t now = nanoseconds(), start = now - (now - origin) % period;
        at_work(start + period / 2);
        __atomic_add_fetch(&spent[0], nanoseconds() - now, __ATOMIC_RELAXED);
        __atomic_add_fetch(&spent[1], start + period - counted_until, __ATOMIC_RELAXED);
        counted_until = start + period;
        at_rest(start + period);
    }
    return unused;
}

static void *bursts(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    worker = (int)syscall(SYS_gettid);
    about_to_run("worker");
    for (; forever; COUNT(cycles)) {
        int64_t first = nanoseconds();
        minor(first + lengths[0]);
        int64_t second = nanoseconds();
        major(second + lengths[1]);
        int64_t end = nanoseconds();
        __atomic_add_fetch(&spent[0], second - first, __ATOMIC_RELAXED);
        __atomic_add_fetch(&spent[1], end - second, __ATOMIC_RELAXED);
        at_rest(end + lengths[2]);
    }
    return unused;
}

static void *spin(void *unused)
{
    about_to_run("spinner");
    at_work(INT64_MAX);
    return unused;
}

static void *churn(void *path)
{
    about_to_run("loader");
    while (forever) {
        void *library = dlopen(path, RTLD_NOW);
        require(library != NULL, "dlopen");
        void (*function)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(library, "plugin_one");
        require(function != NULL, "dlsym");
        function(NULL);
        dlclose(library);
    }
    return NULL;
}

static int doze(void *unused)
{
    (void)unused;
    return usleep(3000);
}

static void *wait_for_children(void *unused)
{
    static _Alignas(16) char stack[64 << 10];
    worker = (int)syscall(SYS_gettid);
    about_to_run("worker");
    while (forever)
        waitpid(clone(doze, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL), NULL,
                0);
    return unused;
}

/* `runnable` is the kernel's count of the time on a CPU and in the queue for one. */
static void report(void)
{
    char text[128];
    snprintf(text, sizeof(text), "/proc/self/task/%d/schedstat", worker);
    int fd = open(text, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);
    close(fd);
    text[length < 0 ? 0 : length] = '\0';
    char *rest;
    long run = strtol(text, &rest, 10), queued = strtol(rest, NULL, 10);
    printf("time=%ld first=%ld second=%ld runnable=%ld cycles=%ld\n",
           (nanoseconds() - origin) / 1000, READ(spent[0]) / 1000, READ(spent[1]) / 1000,
           (run + queued) / 1000, READ(cycles));
}

int main(int argc, char **argv)
{
    begin();
    origin = nanoseconds();
    if (argc == 4 && strcmp(argv[1], "phases") == 0) {
        period = strtol(argv[3], NULL, 10) * 1000000;
        COUNT(started); /* so that none sets off before all are there */
        for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
            start(phases, NULL);
        COUNT(arrived);
    } else if (argc == 4 && strcmp(argv[1], "churn") == 0) {
        lengths[0] = lengths[1] = 2000000;
        lengths[2] = 10000000;
        for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
            start(spin, NULL);
        start(churn, argv[3]);
        start(bursts, NULL);
    } else if (argc == 2) {
        start(wait_for_children, NULL);
    } else {
        require(argc == 5, "usage");
        for (int i = 0; i < 3; i++)
            lengths[i] = strtol(argv[2 + i], NULL, 10) * 1000;
        start(bursts, NULL);
    }
    serve(report);
}
