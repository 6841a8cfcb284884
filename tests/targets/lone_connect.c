/* A process of one thread, whose connects time out after longer than pmp keeps a main thread. */
#include "target.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

int main(void)
{
    begin();
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0), first = socket(AF_INET, SOCK_STREAM, 0);
    /* The first caller fills the backlog. */
    require(bind(listener, name, size) == 0 && listen(listener, 0) == 0 &&
                getsockname(listener, name, &size) == 0 && connect(first, name, size) == 0 &&
                poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1) == 1,
            "set-up");
    ready();

    sigset_t asked = only_signal(SIGUSR1);
    for (int calls = 1, wrong = 0; forever; calls++) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0, 350000},
                   sizeof(struct timeval));
        /* A stop that is asked for now may arrive just as the call begins. */
        for (int64_t until = nanoseconds() + 200000; nanoseconds() < until;)
            continue;
        wrong += connect(fd, name, size) == 0 || errno != EINPROGRESS;
        close(fd);
        if (sigtimedwait(&asked, NULL, &(struct timespec){0}) == SIGUSR1) {
            printf("calls=%d wrong=%d\n", calls, wrong);
            fflush(stdout);
        }
    }
    return 0;
}
