/* daemon rotate|job|ship: a logger with an unsafe signal handler, a nightly job, or a log shipper.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static FILE *log_file;

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static NOINLINE void reopen_log(int signal_number)
{
    (void)signal_number;
    // NOLINTBEGIN(bugprone-signal-handler): this is the planted fault
    pthread_mutex_lock(&log_mutex);
    log_file = freopen("daemon.log", "a", log_file);
    pthread_mutex_unlock(&log_mutex);
    // NOLINTEND(bugprone-signal-handler)
}

/* With `unlucky`, the signal of a log rotation arrives in the middle of the line. */
static NOINLINE void log_line(const char *text, int unlucky)
{
    pthread_mutex_lock(&log_mutex);
    fputs(text, log_file);
    if (unlucky)
        raise(SIGHUP);
    fflush(log_file);
    pthread_mutex_unlock(&log_mutex);
}

static void *serve_requests(void *unused)
{
    while (usleep(10000) == 0)
        log_line("served a request\n", 0);
    return unused;
}

static int rotate(void)
{
    pthread_t thread;
    if (!(log_file = fopen("daemon.log", "a")))
        return 1;
    signal(SIGHUP, reopen_log);
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, serve_requests, NULL);
    say_ready();
    log_line("started\n", 1);
    return 0;
}

static NOINLINE void wait_for_turn(void)
{
    int fd = open("nightly.lock", O_RDWR | O_CREAT, 0644);
    if (fd < 0 || flock(fd, LOCK_EX) != 0)
        exit(1);
}

/* The agent that the job leaves running inherits the locked file. */
static int job(void)
{
    say_ready();
    wait_for_turn();
    return system("sleep 3600 & echo $! >agent") != 0;
}

static void *forward_lines(void *input)
{
    char line[4096];
    while (fgets(line, sizeof line, input)) {
        fputs(line, stdout);
        fflush(stdout);
    }
    return NULL;
}

static void *handle_signals(void *set)
{
    int number;
    sigwait(set, &number);
    exit(0);
}

static int ship(void)
{
    static sigset_t set;
    pthread_t forwarder, handler;
    FILE *input = popen("echo $$ >follower; exec tail -F app.log", "r");
    if (!input)
        return 1;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    pthread_create(&handler, NULL, handle_signals, &set);
    pthread_create(&forwarder, NULL, forward_lines, input);
    say_ready();
    return pthread_join(forwarder, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "rotate") == 0)
        return rotate();
    return strcmp(argv[1], "job") == 0 ? job() : ship();
}
