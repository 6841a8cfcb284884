/*
 * A small server with a real bottleneck, for trying pmp. Its workers could run side by side, but
 * each computes the audit log's checksum while it holds the lock on the table.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))

enum { WORKERS = 8, IDLE_CONNECTIONS = 4, ROWS = 1024 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t table[ROWS];
static unsigned char audit_log[4 << 20];

static FRAME uint64_t checksum(const unsigned char *bytes, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + bytes[i];
    return sum;
}

static FRAME uint64_t write_audit_log(uint64_t row)
{
    audit_log[row % sizeof(audit_log)]++;
    return checksum(audit_log, sizeof(audit_log));
}

static FRAME void update_row(uint64_t row)
{
    pthread_mutex_lock(&table_lock);
    table[row % ROWS] += write_audit_log(row);
    pthread_mutex_unlock(&table_lock);
}

static FRAME void read_request(void)
{
    usleep(1000);
}

static FRAME void *serve_requests(void *unused)
{
    for (uint64_t row = 0;; row += 7) {
        read_request();
        update_row(row);
    }
    return unused;
}

static FRAME void *wait_for_client(void *unused)
{
    struct epoll_event event;
    for (int epoll = epoll_create1(0);;)
        epoll_wait(epoll, &event, 1, -1);
    return unused;
}

int main(void)
{
    /* Lets the same user sample it where Yama is on, and ends it with whoever started it. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
    for (int i = 0; i < WORKERS + IDLE_CONNECTIONS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, i < WORKERS ? serve_requests : wait_for_client, NULL))
            return 1;
    }
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}
