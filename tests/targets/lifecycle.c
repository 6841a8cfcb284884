/* lifecycle MODE: threads and processes that are born, die, exec, fork or get stuck. */
#include "target.h"

#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

static char **arguments;
static int turns, gate[2];

static FRAME void *sleep_here(void *name)
{
    about_to_sleep(name);
    while (forever)
        pause();
    return NULL;
}

static FRAME void *spin_here(void *arg)
{
    about_to_run("spinner");
    while (forever)
        continue;
    return arg;
}

static long own_stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* It never blocks, so a voluntary switch is a stop. One that lingers waits for a few of those. */
static FRAME void *live_briefly(void *lingers)
{
    for (int64_t until = nanoseconds() + 50000; nanoseconds() < until;)
        continue;
    if (lingers) {
        for (long until = own_stops() + 3; own_stops() < until;)
            continue;
        COUNT(turns);
    }
    return NULL;
}

/* With an argument, every eighth thread lingers. */
static FRAME void *churn(void *arg)
{
    about_to_run("churn");
    pthread_t thread;
    for (unsigned born = 0; forever; born++)
        if (pthread_create(&thread, NULL, live_briefly, born % 8 ? NULL : arg) == 0)
            pthread_join(thread, NULL);
    return arg;
}

/* exec OTHER SELF TIMES: becomes OTHER, which becomes SELF, and so on, among spinning threads. */
#ifndef BEFORE_EXEC
#define BEFORE_EXEC first_image
#endif
static FRAME void *BEFORE_EXEC(void *arg)
{
    about_to_run("execer");
    long left = strtol(arguments[4], NULL, 10);
    for (int64_t until = nanoseconds() + 3000000; nanoseconds() < until || !left;)
        continue;
    char next[24];
    snprintf(next, sizeof(next), "%ld", left - 1);
    if (left == 1)
        say("last");
    execl(arguments[2], arguments[2], "exec", arguments[3], arguments[2], next, (char *)NULL);
    require(0, "exec");
    return arg;
}

static FRAME void *wait_in_vfork(void *arg)
{
    char byte;
    int once = arg != NULL;
    (once ? about_to_sleep : about_to_run)("vforker");
    do {
        for (int64_t until = nanoseconds() + 30000; nanoseconds() < until;)
            continue;
        pid_t child = vfork(); // NOLINT(*vfork): state D is the point
        if (child == 0) {
            // NOLINTNEXTLINE(*.Vfork)
            syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
            _exit(once ? read(gate[0], &byte, 1) < 0 : usleep(turns % 8 ? 0 : 12000));
        }
        waitpid(child, NULL, 0);
        COUNT(turns);
    } while (!once);
    return NULL;
}

static FRAME void *fork_often(void *arg)
{
    size_t size = (size_t)512 << 20;
    char *heap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(heap, size, MADV_NOHUGEPAGE);
    memset(heap, 1, size);
    about_to_run("forker");
    for (; forever; COUNT(turns)) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
    return arg;
}

/* Both wait in the very same call, with the same arguments and SP. Only the caller differs. */
static FRAME void wait_at_gate(void)
{
    static char byte;
    require(syscall(SYS_read, gate[0], &byte, 1, 0, 0, 0) == 1, "read");
}

static FRAME void first_place(void)
{
    wait_at_gate();
}

static FRAME void second_place(void)
{
    wait_at_gate();
}

static FRAME void *move_once(void *arg)
{
    about_to_sleep("mover");
    first_place();
    COUNT(turns);
    second_place();
    return arg;
}

static void report(void)
{
    require(write(gate[1], "", 1) == 1, "write");
    printf("turns=%d\n", READ(turns));
}

static int is(const char *mode)
{
    return strcmp(arguments[1], mode) == 0;
}

int main(int argc, char **argv)
{
    arguments = argv;
    require(argc > 1 && pipe2(gate, O_CLOEXEC) == 0, "usage");
    if (is("exec")) {
        /* No death signal: an exec from another thread ends the one that it is tied to. */
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
        start(spin_here, NULL);
        start(spin_here, NULL);
        if (strtol(argv[4], NULL, 10) % 3 == 0)
            BEFORE_EXEC(NULL);
        start(BEFORE_EXEC, NULL);
        spin_here(NULL);
    }
    begin();
    if (is("calm")) {
        for (int i = 0; i < 100; i++)
            start(sleep_here, "sleeper");
        start(move_once, NULL);
        start(spin_here, NULL);
    }
    if (is("names"))
        for (int i = 2; i < argc; i++)
            start(sleep_here, argv[i]);
    if (is("churn"))
        start(churn, argv[2]);
    if (is("vfork") || is("vfork-often"))
        start(wait_in_vfork, is("vfork") ? "" : NULL);
    if (is("fork"))
        start(fork_often, NULL);
    if (is("fork") || is("main-exits"))
        start(spin_here, NULL);
    if (is("main-exits")) {
        start(sleep_here, "survivor");
        ready();
        sigset_t set = only_signal(SIGUSR1);
        while (sigwaitinfo(&set, NULL) != SIGUSR1)
            continue;
        syscall(SYS_exit, 0); /* pthread_exit() would also load a library and run in it */
    }
    struct io_uring_params ring = {.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 100000};
    if (is("io_uring") && syscall(SYS_io_uring_setup, 4, &ring) < 0)
        say("unsupported");
    if (is("private"))
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    if (is("zombie") && fork() == 0)
        _exit(0);
    serve(report);
    return 0;
}
