/*
 * transfer pipe: one large write after another, to a reader that takes a page at a time.
 * transfer lock: a timed recv that first waits, in state D, for its socket's lock.
 */
#include "target.h"

#include <linux/userfaultfd.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { PAGE = 4096, LARGE = 1 << 20 };
static int ends[2], faults, calls, broken;
static char *page;
static sem_t go, locked;

static void *write_large(void *arg)
{
    static char large[LARGE];
    about_to_run("victim");
    for (; forever; COUNT(calls))
        if (write(ends[1], large, LARGE) != LARGE)
            COUNT(broken);
    return arg;
}

static void *read_slowly(void *arg)
{
    about_to_run("reader");
    for (char piece[PAGE]; read(ends[0], piece, PAGE) > 0;)
        usleep(20);
    return arg;
}

/* This recv holds the lock while it waits for a page, which the next thread is slow to provide. */
static void *hold_lock(void *arg)
{
    about_to_run("holder");
    while (sem_wait(&go) == 0 && madvise(page, PAGE, MADV_DONTNEED) == 0 &&
           write(ends[1], "x", 1) == 1)
        recv(ends[0], page, 1, 0);
    return arg;
}

static void *provide_page(void *arg)
{
    about_to_run("provider");
    for (struct uffd_msg fault; read(faults, &fault, sizeof(fault)) > 0;) {
        sem_post(&locked);
        usleep(15000);
        ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = {(uint64_t)page, PAGE}});
    }
    return arg;
}

static void *wait_for_lock(void *arg)
{
    about_to_run("victim");
    for (char byte; sem_post(&go) == 0 && sem_wait(&locked) == 0; COUNT(calls)) {
        for (int64_t until = nanoseconds() + calls % 30 * 10000L; nanoseconds() < until;)
            continue;
        if (recv(ends[0], &byte, 1, 0) < 0 && errno == EINTR)
            COUNT(broken);
    }
    return arg;
}

static int set_up_lock(void)
{
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1000},
               sizeof(struct timeval));
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    faults = (int)syscall(SYS_userfaultfd, 0);
    struct uffdio_register range = {.range = {(uint64_t)page, PAGE},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    return ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0 &&
           ioctl(faults, UFFDIO_REGISTER, &range) == 0;
}

static void report(void)
{
    printf("calls=%d broken=%d\n", READ(calls), READ(broken));
}

int main(int argc, char **argv)
{
    begin();
    if (argc > 1 && strcmp(argv[1], "pipe") == 0) {
        require(pipe(ends) == 0, "pipe");
        start(read_slowly, NULL);
        start(write_large, NULL);
    } else if (set_up_lock()) {
        start(hold_lock, NULL);
        start(provide_page, NULL);
        start(wait_for_lock, NULL);
    } else {
        say("unsupported");
    }
    serve(report);
    return 0;
}
