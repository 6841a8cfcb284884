/* Preloaded, it stands in for a slow disk: while the file $SLOW_SYNC is there, a sync takes 30 ms.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void dawdle(void)
{
    const char *flag = getenv("SLOW_SYNC");
    if (flag && access(flag, F_OK) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
}

int fdatasync(int fd)
{
    dawdle();
    return (int)syscall(SYS_fdatasync, fd);
}

int fsync(int fd)
{
    dawdle();
    return (int)syscall(SYS_fsync, fd);
}
