/* For LD_PRELOAD: the wall clock is off by as many seconds as the file $STEP_FILE says. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    const char *path = clock == CLOCK_REALTIME ? getenv("STEP_FILE") : NULL;
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return result;
    char step[32] = "";
    if (read(fd, step, sizeof(step) - 1) > 0)
        now->tv_sec += strtol(step, NULL, 10);
    close(fd);
    return result;
}
