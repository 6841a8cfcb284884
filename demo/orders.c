/*
 * orders LOG-COST [IDLE-THREADS]: a server for trying pmp diff. One thread handles orders in three
 * steps. A LOG-COST of 3 makes its logging step three times dearer than one of 1.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))

static volatile uint64_t digest;
static volatile long unit = 20000, log_cost;

static FRAME void mix_bytes(long count)
{
    uint64_t sum = digest;
    while (count-- > 0)
        sum = sum * sum + 31;
    digest = sum;
}

static FRAME void parse_order(void)
{
    mix_bytes(3 * unit);
}

static FRAME void price_order(void)
{
    mix_bytes(5 * unit);
}

static FRAME void write_log(void)
{
    mix_bytes(2 * unit * log_cost);
}

static FRAME void *handle_orders(void *unused)
{
    for (;;) {
        parse_order();
        price_order();
        write_log();
    }
    return unused;
}

static FRAME void *wait_for_client(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 2 || (log_cost = strtol(argv[1], NULL, 10)) < 1) {
        fputs("usage: orders LOG-COST [IDLE-THREADS]\n", stderr);
        return 2;
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
    for (long i = argc > 2 ? strtol(argv[2], NULL, 10) : 0; i >= 0; i--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, i ? wait_for_client : handle_orders, NULL))
            return 1;
    }
    puts("ready");
    fflush(stdout);
    wait_for_client(NULL);
}
