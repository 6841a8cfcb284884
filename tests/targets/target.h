/*
 * What every target shares. A target prints "ready" once its threads are in place, answers each
 * SIGUSR1 with one line of name=value figures, and dies with the process that started it.
 */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A function that stays a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, used, optimize("no-optimize-sibling-calls")))
#endif
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define COUNT(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_SEQ_CST)
#define READ(counter) __atomic_load_n(&(counter), __ATOMIC_SEQ_CST)

enum { MOST_THREADS = 16384 };
static int started, arrived, sleeper_count;
static int sleepers[MOST_THREADS];
static volatile int forever = 1;

static inline void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        _exit(1);
    }
}

static inline int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline sigset_t only_signal(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void block_signal(int number)
{
    sigset_t set = only_signal(number);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static inline void begin(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    block_signal(SIGUSR1);
}

static inline void start_sized(void *(*body)(void *), void *arg, size_t stack)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    COUNT(started);
    errno = pthread_create(&thread, &attributes, body, arg);
    require(errno == 0, "pthread_create");
    pthread_attr_destroy(&attributes);
}

/* The thread must call one of the next two. */
static inline void start(void *(*body)(void *), void *arg)
{
    start_sized(body, arg, 256 << 10);
}

static inline void about_to_run(const char *name)
{
    prctl(PR_SET_NAME, name, 0, 0, 0);
    COUNT(arrived);
}

static inline void about_to_sleep(const char *name)
{
    sleepers[COUNT(sleeper_count) - 1] = (int)syscall(SYS_gettid);
    about_to_run(name);
}

static inline int is_running(int tid)
{
    char text[512];
    snprintf(text, sizeof(text), "/proc/self/task/%d/stat", tid);
    int fd = open(text, O_RDONLY);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
    close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return strrchr(text, ')') && strrchr(text, ')')[2] == 'R';
}

static inline void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static inline void ready(void)
{
    while (READ(arrived) < READ(started))
        usleep(500);
    /* Twice, as one may have slept on a lock on its way. */
    for (int i = 0; i < 2 * READ(sleeper_count); i++)
        while (is_running(sleepers[i % sleeper_count]))
            usleep(500);
    say("ready");
}

static inline void serve(void (*report)(void))
{
    ready();
    sigset_t set = only_signal(SIGUSR1);
    while (forever)
        if (sigwaitinfo(&set, NULL) == SIGUSR1 && report) {
            report();
            fflush(stdout);
        }
}
