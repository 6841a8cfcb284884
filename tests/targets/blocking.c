/*
 * Makes the calls of blocking_cases.h, and prints what came of them. It is built with pmp's table.
 *
 * blocking uncovered: the calls that the table says a stop can affect, and that have no case.
 * blocking list:      "CASE CLASS RESULT" for each case that this kernel has, from one call.
 * blocking once:      blocks in all that can, until SIGUSR1. Then the same line for each.
 * blocking loop CASE: works and blocks briefly by turns, until SIGUSR1. Then "RESULT COUNT" lines.
 */
#include "blocking_cases.h"

#include "capture/call_table.h"

#include <semaphore.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
enum { MOST_RESULTS = 64, RESULT_SIZE = 32, LONGEST_WORK = 60000 };

/* A thread that makes one case's call, and a partner that releases it. */
struct pair {
    const struct blocking_case *which;
    struct kit kit;
    sem_t go, done;   /* the partner is to release the call; it has */
    int is_releasing; /* a call that returns before this is early */
    struct call_class class;
    char result[RESULT_SIZE]; /* of the last call; empty if the kernel lacks it */
};

static enum { LIST, ONCE, LOOP } mode;
static int is_over, calls;
static sem_t finished;
static struct {
    char result[RESULT_SIZE];
    int count;
} tally[MOST_RESULTS];

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        continue;
}

static void *partner(void *arg)
{
    struct pair *pair = arg;
    for (about_to_run("partner"); forever; sem_post(&pair->done)) {
        take(&pair->go);
        usleep(100);
        COUNT(pair->is_releasing);
        pair->which->release(&pair->kit);
    }
    return NULL;
}

static void set_up(struct kit *k)
{
    memset(k, 0, offsetof(struct kit, buffer));
    k->semaphore = k->queue = -1;
    k->caller = pthread_self();
    k->hour.tv_sec = HOUR;
    k->byte = (struct iovec){k->buffer, 1};
    k->large = (struct iovec){k->buffer, LARGE};
    k->byte_message = (struct msghdr){.msg_iov = &k->byte, .msg_iovlen = 1};
    k->large_message = (struct msghdr){.msg_iov = &k->large, .msg_iovlen = 1};
    static char bytes[PAGE];
    static struct iovec page = {bytes, PAGE};
    for (int i = 0; i < MESSAGES; i++)
        k->messages[i].msg_hdr = (struct msghdr){.msg_iov = &page, .msg_iovlen = 1};
}

static void tear_down(struct kit *k)
{
    while (k->opened_count)
        close(k->opened[--k->opened_count]);
    if (k->semaphore >= 0)
        semctl(k->semaphore, 0, IPC_RMID);
    if (k->queue >= 0)
        msgctl(k->queue, IPC_RMID, NULL);
    if (k->path[0])
        unlink(k->path);
    /* A signal that no call took would end the next one. */
    sigset_t awaited = only_signal(AWAITED_SIGNAL);
    sigtimedwait(&awaited, NULL, &(struct timespec){0});
}

/* Descriptors and process ids differ from one call to the next. */
static long normalize(struct pair *pair, long result)
{
    const struct blocking_case *which = pair->which;
    if (result >= 0 && (which->prepare == fifo || which->prepare == listener))
        return close((int)result);
    return which->prepare == child && result == pair->kit.child ? 0 : result;
}

static void make_call(struct pair *pair)
{
    const struct blocking_case *which = pair->which;
    struct kit *k = &pair->kit;
    uint64_t args[6];
    set_up(k);
    which->prepare(k);
    which->set_arguments(k, args);
    pair->class = call_row_classify(call_table_find(which->call), args);
    pair->is_releasing = !which->release;
    if (mode == ONCE)
        about_to_sleep("victim");
    else if (which->release && k->mine != UNSUPPORTED)
        sem_post(&pair->go);
    if (k->mine == UNSUPPORTED) {
        tear_down(k);
        return;
    }

    /* A stop that is asked for now may arrive just as the call begins. */
    for (int64_t until = nanoseconds() + calls * 997L % LONGEST_WORK; nanoseconds() < until;)
        continue;
    long result = syscall(which->number, args[0], args[1], args[2], args[3], args[4], args[5]);
    int error = result < 0 ? errno : 0, is_early = !READ(pair->is_releasing);
    COUNT(k->has_returned);
    if (which->release)
        take(&pair->done);
    if (error != ENOSYS && error != EPERM) /* as a container's filter says */
        snprintf(pair->result, RESULT_SIZE, "%s%s%ld", is_early ? "early-" : "",
                 error ? "errno-" : "", error ? error : normalize(pair, result));
    tear_down(k);
}

static void count_result(const char *result)
{
    size_t i = 0;
    while (i < MOST_RESULTS - 1 && tally[i].count && strcmp(tally[i].result, result) != 0)
        i++;
    memcpy(tally[i].result, result, RESULT_SIZE);
    tally[i].count++;
    calls++;
}

static void *victim(void *arg)
{
    struct pair *pair = arg;
    if (mode != LOOP)
        make_call(pair);
    while (mode == LOOP && !READ(is_over)) {
        make_call(pair);
        count_result(pair->result);
        if (calls == 1)
            about_to_run("victim");
    }
    sem_post(&finished);
    return NULL;
}

static struct pair *start_pair(const struct blocking_case *which)
{
    struct pair *pair = calloc(1, sizeof(*pair));
    require(pair != NULL, "calloc");
    pair->which = which;
    sem_init(&pair->go, 0, 0);
    sem_init(&pair->done, 0, 0);
    start(partner, pair);
    start(victim, pair);
    return pair;
}

/* In the words of what the docs promise for it. */
static const char *class_name(const struct pair *pair)
{
    if (pair->class.effect == EFFECT_ENDS_EARLY)
        return "unprotected";
    if (pair->class.pieces != PIECES_NONE)
        return "piecewise";
    switch (pair->class.effect) {
    case EFFECT_RESUMED:
    case EFFECT_RESUMED_BY_RESTART_SYSCALL:
    case EFFECT_REPEATED:
    case EFFECT_EINTR:
        return "unharmed";
    case EFFECT_EINTR_TIMED:
    case EFFECT_EINTR_CONNECTING:
        return "timed";
    default:
        return "misclassed";
    }
}

static void print_pair(const struct pair *pair)
{
    if (pair->result[0])
        printf("%s:%s %s %s\n", pair->which->call, pair->which->variant, class_name(pair),
               pair->result);
}

static void await_signal(void)
{
    ready();
    sigset_t set = only_signal(SIGUSR1);
    while (sigwaitinfo(&set, NULL) != SIGUSR1)
        continue;
}

static void list(void)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pair *pair = start_pair(&cases[i]);
        take(&finished);
        print_pair(pair);
    }
}

static void block_once(void)
{
    static struct pair *pairs[COUNT_OF(cases)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!cases[i].release)
            continue;
        pairs[count++] = start_pair(&cases[i]);
        /* One at a time, so that none is taken for blocked while it waits for another. */
        while (READ(arrived) < READ(started) || is_running(sleepers[count - 1]))
            usleep(100);
    }
    await_signal();
    for (size_t i = 0; i < count; i++)
        if (pairs[i]->kit.mine != UNSUPPORTED)
            sem_post(&pairs[i]->go);
    for (size_t i = 0; i < count; i++)
        take(&finished);
    for (size_t i = 0; i < count; i++)
        print_pair(pairs[i]);
}

static void loop(const char *wanted)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char name[64];
        snprintf(name, sizeof(name), "%s:%s", cases[i].call, cases[i].variant);
        if (strcmp(name, wanted) == 0)
            start_pair(&cases[i]);
    }
    require(READ(started), wanted);
    await_signal();
    COUNT(is_over);
    take(&finished);
    for (size_t i = 0; i < MOST_RESULTS && tally[i].count; i++)
        printf("%s %d\n", tally[i].result, tally[i].count);
}

static int is_covered(const char *call)
{
    char word[64], padded[512];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (strcmp(cases[i].call, call) == 0)
            return 1;
    snprintf(word, sizeof(word), " %s ", call);
    for (size_t i = 0; i < COUNT_OF(excuses); i++) {
        snprintf(padded, sizeof(padded), " %s ", excuses[i].calls);
        if (strstr(padded, word))
            return 1;
    }
    return 0;
}

static void list_uncovered(void)
{
    for (const struct call_row *row = call_table; row < call_table + call_table_size; row++) {
        if (row->usual.effect == EFFECT_NONE || row->usual.effect == EFFECT_UP_TO_FILE_SYSTEM)
            continue;
        char *names = strdup(row->names), *rest = names;
        while (rest) {
            const char *call = strsep(&rest, " ");
            if (!is_covered(call))
                puts(call);
        }
        free(names);
    }
}

static void handle(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    require(argc > 1, "no mode");
    begin();
    block_signal(AWAITED_SIGNAL);
    block_signal(SIGCHLD);
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = handle}, NULL);
    sem_init(&finished, 0, 0);
    if (strcmp(argv[1], "uncovered") == 0) {
        list_uncovered();
    } else if (strcmp(argv[1], "list") == 0) {
        list();
    } else if (strcmp(argv[1], "once") == 0) {
        mode = ONCE;
        block_once();
    } else {
        mode = LOOP;
        loop(argv[argc - 1]);
    }
    return 0;
}
