/*
 * wakers chain: at SIGUSR2, `opener` signals `second`, which then signals `third`.
 * wakers timeout: `dozer` and `receiver` time out again and again, beside a busy `bystander`.
 * wakers pipe FIFO: `reader` reads a byte.
 * wakers delays: `victim` queues behind `bully` for 0.7 and 5.5 ms by turns. It needs one CPU for
 * all its threads, and the right to real-time priorities.
 *
 * The figure `ended` counts the waits that are over.
 */
#include "target.h"

#include <semaphore.h>
#include <sys/socket.h>

static struct gate {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    int is_open;
} gates[2] = {{PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0},
              {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0}};
static sem_t turn;
static int ended;

static FRAME void open_gate(struct gate *gate)
{
    pthread_mutex_lock(&gate->mutex);
    gate->is_open = 1;
    pthread_mutex_unlock(&gate->mutex);
    pthread_cond_signal(&gate->condition);
}

static FRAME void wait_at_gate(struct gate *gate)
{
    pthread_mutex_lock(&gate->mutex);
    while (!gate->is_open)
        pthread_cond_wait(&gate->condition, &gate->mutex);
    pthread_mutex_unlock(&gate->mutex);
}

static FRAME void *rest(void)
{
    COUNT(ended);
    while (forever)
        pause();
    return NULL;
}

static FRAME void *opener(void *unused)
{
    sigset_t set = only_signal(SIGUSR2);
    KEEP(unused);
    about_to_sleep("opener");
    while (sigwaitinfo(&set, NULL) != SIGUSR2)
        continue;
    open_gate(&gates[0]);
    return rest();
}

static FRAME void *second(void *unused)
{
    KEEP(unused);
    about_to_sleep("second");
    wait_at_gate(&gates[0]);
    open_gate(&gates[1]);
    return rest();
}

static FRAME void *third(void *unused)
{
    KEEP(unused);
    about_to_sleep("third");
    wait_at_gate(&gates[1]);
    return rest();
}

static FRAME void *dozer(void *unused)
{
    about_to_run("dozer");
    while (forever) {
        usleep(50000);
        COUNT(ended);
    }
    return unused;
}

/* A socket's timeout is on the kernel's coarse timers, and a sleep's on its fine ones. */
static FRAME void *receiver(void *unused)
{
    int pair[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 50000},
               sizeof(struct timeval));
    about_to_run("receiver");
    while (forever)
        recv(pair[0], &(char){0}, 1, 0);
    return unused;
}

static FRAME void *bystander(void *unused)
{
    about_to_run("bystander");
    /* A timer is to find it both in the kernel and out of it. */
    while (forever)
        syscall(SYS_getppid);
    return unused;
}

static FRAME void *reader(void *path)
{
    char byte;
    int fd = open(path, O_RDWR);
    about_to_sleep("reader");
    require(read(fd, &byte, 1) == 1, "read");
    return rest();
}

static void take_priority(int priority)
{
    errno = pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){priority});
    require(errno == 0, "pthread_setschedparam");
}

static FRAME void *bully(void *unused)
{
    take_priority(2);
    about_to_run("bully");
    for (unsigned i = 0; forever; i++) {
        usleep(10000);
        sem_post(&turn);
        for (int64_t until = nanoseconds() + (i % 2 ? 700000 : 5500000); nanoseconds() < until;)
            continue;
    }
    return unused;
}

static FRAME void *victim(void *unused)
{
    take_priority(1);
    about_to_run("victim");
    while (forever)
        if (sem_wait(&turn) == 0)
            COUNT(ended);
    return unused;
}

static void report(void)
{
    printf("ended=%d\n", READ(ended));
}

int main(int argc, char **argv)
{
    begin();
    block_signal(SIGUSR2);
    sem_init(&turn, 0, 0);
    require(argc > 1, "no mode");
    if (strcmp(argv[1], "chain") == 0) {
        start(opener, NULL);
        start(second, NULL);
        start(third, NULL);
    } else if (strcmp(argv[1], "timeout") == 0) {
        start(dozer, NULL);
        start(receiver, NULL);
        start(bystander, NULL);
    } else if (strcmp(argv[1], "pipe") == 0) {
        start(reader, argv[2]);
    } else {
        start(victim, NULL);
        start(bully, NULL);
    }
    serve(report);
}
