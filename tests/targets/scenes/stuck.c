/* stuck SCENE [ARG]: small servers that are held up, or at rest, each in its own way. */
#define _GNU_SOURCE 1
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("")

static const char *argument;
static int turnstile, jobs[2], listener;
static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void start(void *(*function)(void *), int count)
{
    for (pthread_t thread; count--;)
        pthread_create(&thread, NULL, function, NULL);
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static void listen_anywhere(int type)
{
    struct sockaddr_in address = loopback(0);
    listener = socket(AF_INET, type, 0);
    if (bind(listener, (void *)&address, sizeof(address)) ||
        (type == SOCK_STREAM && listen(listener, 512)) ||
        getsockname(listener, (void *)&address, &(socklen_t){sizeof(address)}))
        exit(1);
    printf("port=%d\n", ntohs(address.sin_port));
}

FRAME static int send_request(void)
{
    struct sockaddr_in address = loopback((int)strtol(argument, NULL, 10));
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    static const char request[] = "GET / HTTP/1.0\r\n\r\n";
    if (connect(fd, (void *)&address, sizeof(address)) || write(fd, request, strlen(request)) < 0)
        exit(1);
    return fd;
}

FRAME static void pass_turnstile(void)
{
    while (__atomic_exchange_n(&turnstile, 1, __ATOMIC_ACQUIRE))
        syscall(SYS_futex, &turnstile, FUTEX_WAIT_PRIVATE, 1, NULL);
}

FRAME static void await_turn(void)
{
    pthread_mutex_lock(&ledger);
    while (turnstile)
        pthread_cond_wait(&changed, &ledger);
    turnstile = 1;
    pthread_mutex_unlock(&ledger);
}

FRAME static void bill_customer(void)
{
    (argument ? await_turn : pass_turnstile)();
    sleep(600);
    NO_TAIL_CALL;
}

static void *billing(void *unused)
{
    for (char job; read(jobs[0], &job, 1) == 1;)
        bill_customer();
    return unused;
}

static void own_lock(void)
{
    if (pipe(jobs) || write(jobs[1], "1234567", 7) != 7)
        exit(1);
    start(billing, 8);
}

static void *post_entry(void *unused)
{
    pthread_mutex_lock(&ledger);
    return unused;
}

static void exited_owner(void)
{
    pthread_t first;
    pthread_create(&first, NULL, post_entry, NULL);
    pthread_join(first, NULL);
    start(post_entry, 3);
}

static void *chatter(void *unused)
{
    for (;;)
        printf("%4000s\n", "a line of the log");
    return unused;
}

static pid_t idle_child(const char *name)
{
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_NAME, name);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    printf("child=%d\n", child);
    return child;
}

static void full_pipe(void)
{
    if (pipe(jobs))
        exit(1);
    idle_child("shipper");
    say_ready();
    close(jobs[0]);
    dup2(jobs[1], STDOUT_FILENO);
    start(chatter, 8);
    pause();
}

static void stuck_child(void)
{
    pid_t child = idle_child("converter");
    say_ready();
    waitpid(child, NULL, 0);
}

static void file_lock(void)
{
    int fd = open("state", O_RDWR | O_CREAT, 0600);
    say_ready();
    if (strcmp(argument, "flock") == 0)
        flock(fd, LOCK_EX);
    else
        fcntl(fd, strcmp(argument, "ofd") == 0 ? F_OFD_SETLKW : F_SETLKW,
              &(struct flock){.l_type = F_WRLCK});
    puts("locked");
}

static void fifo(void)
{
    say_ready();
    open(argument, O_RDONLY);
}

static void *call_backend(void *unused)
{
    char reply;
    recv(send_request(), &reply, 1, 0);
    return unused;
}

static void backend_callers(void)
{
    start(call_backend, 6);
}

static void *swallow(void *unused)
{
    for (char request[100];;)
        if (read(accept(listener, NULL, NULL), request, sizeof(request)) < 0)
            return unused;
}

static void silent_server(void)
{
    listen_anywhere(SOCK_STREAM);
    start(swallow, 1);
}

static void clients(void)
{
    for (int i = 0; i < 100; i++)
        send_request();
}

FRAME static void look_up_price(void)
{
    sleep(600);
    NO_TAIL_CALL;
}

static void *front_desk(void *unused)
{
    while (accept(listener, NULL, NULL) >= 0)
        look_up_price();
    return unused;
}

static void small_pool(void)
{
    listen_anywhere(SOCK_STREAM);
    start(front_desk, 3);
}

static void *take_turns(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&ledger);
        close(accept(listener, NULL, NULL));
        pthread_mutex_unlock(&ledger);
    }
    return unused;
}

static void accept_mutex(void)
{
    listen_anywhere(SOCK_STREAM);
    start(take_turns, 4);
}

FRAME static void queue_pop(void)
{
    pthread_mutex_lock(&ledger);
    while (!turnstile)
        pthread_cond_wait(&changed, &ledger);
    pthread_mutex_unlock(&ledger);
}

static void *consume(void *unused)
{
    for (;;)
        queue_pop();
    return unused;
}

static void *tick(void *unused)
{
    for (;;)
        usleep(300000);
    return unused;
}

static void idle_pool(void)
{
    silent_server();
    start(consume, 6);
    start(tick, 1);
}

static void spin_on_accept(void)
{
    listen_anywhere(SOCK_STREAM);
    fcntl(listener, F_SETFL, O_NONBLOCK);
    say_ready();
    while (accept(listener, NULL, NULL) < 0)
        continue;
}

static void *resolve(void *unused)
{
    struct addrinfo *found;
    for (;;)
        if (getaddrinfo("db.example.test", NULL, NULL, &found) == 0)
            freeaddrinfo(found);
    return unused;
}

/* It must run in a network namespace of its own, where it is its own silent name server. */
static void resolver(void)
{
    struct sockaddr_in address = loopback(53);
    if (bind(socket(AF_INET, SOCK_DGRAM, 0), (void *)&address, sizeof(address)))
        exit(1);
    start(resolve, 4);
}

int main(int count, char **words)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(own_lock),        SCENE(exited_owner),  SCENE(full_pipe),
                  SCENE(stuck_child),     SCENE(file_lock),     SCENE(fifo),
                  SCENE(backend_callers), SCENE(silent_server), SCENE(clients),
                  SCENE(small_pool),      SCENE(accept_mutex),  SCENE(idle_pool),
                  SCENE(spin_on_accept),  SCENE(resolver)};
    argument = count > 2 ? words[2] : NULL;
    for (size_t i = 0; count > 1 && i < sizeof(scenes) / sizeof(*scenes); i++)
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            say_ready();
            pause();
        }
    return 2;
}
