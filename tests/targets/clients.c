/*
 * clients COUNT: threads that work a little and sleep a little. From the first SIGUSR1 on, all but
 * the first wait for a lock that is never let go. Their names have wide characters.
 */
#include "target.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int is_stalled, count;

static FRAME void lock_table(void)
{
    sleepers[COUNT(sleeper_count) - 1] = (int)syscall(SYS_gettid);
    pthread_mutex_lock(&table_lock);
}

static FRAME void answer(void)
{
    for (int64_t until = nanoseconds() + 20000; nanoseconds() < until;)
        continue;
}

static FRAME void await_request(void)
{
    usleep(2000);
}

static FRAME void *serve_client(void *arg)
{
    int number = COUNT(count) - 1;
    char name[32];
    snprintf(name, sizeof(name), "顧客-%02d", number);
    for (about_to_run(name); forever; await_request()) {
        if (number && READ(is_stalled))
            lock_table();
        answer();
    }
    return arg;
}

static void stall(void)
{
    COUNT(is_stalled);
    int stuck = 0;
    for (int i = 0; i < READ(sleeper_count); i++)
        stuck += sleepers[i] && !is_running(sleepers[i]);
    printf("stuck=%d\n", stuck);
}

int main(int argc, char **argv)
{
    begin();
    pthread_mutex_lock(&table_lock);
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 8; i > 0; i--) {
        start(serve_client, NULL);
        while (READ(arrived) < READ(started))
            usleep(100);
    }
    serve(stall);
}
