/*
 * Preloaded into pmp, this stands in for a poorer kernel. Files called $HIDE are missing, those
 * called $ZERO hold zeros, a copy from thread $STALL blocks for good, and one from thread $SLOW
 * takes 20 ms; either may be "any", for all copies
 * by the sampling thread. With $OLD_WAITID, waitid refuses __WALL as before Linux 4.7. A
 * copy from thread $RESUME blocks until pmp tries to fork, which fails; it then leaves the file
 * `resumed`.
 */
#include "target.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

static int is_thread(pid_t tid, const char *variable)
{
    const char *id = getenv(variable);
    return id && ((strcmp(id, "any") == 0 && syscall(SYS_gettid) != getpid()) ||
                  strtol(id, NULL, 10) == tid);
}

static int has_forked;

pid_t fork(void)
{
    if (!getenv("RESUME"))
        return ((pid_t(*)(void))dlsym(RTLD_NEXT, "fork"))();
    COUNT(has_forked);
    syscall(SYS_futex, &has_forked, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    usleep(100000); /* for the copy to come back in, if it can */
    errno = EAGAIN;
    return -1;
}

int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    if (getenv("OLD_WAITID") && (options & __WALL)) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_waitid, type, id, info, options, NULL);
}

static void block_until_fork(void)
{
    syscall(SYS_futex, &has_forked, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
    close(creat("resumed", 0644));
}

ssize_t process_vm_readv(pid_t tid, const struct iovec *local, unsigned long locals,
                         const struct iovec *remote, unsigned long remotes, unsigned long flags)
{
    while (is_thread(tid, "STALL"))
        pause();
    if (is_thread(tid, "RESUME"))
        block_until_fork();
    for (struct timespec left = {0, 20000000}; is_thread(tid, "SLOW") && nanosleep(&left, &left);)
        continue;
    return syscall(SYS_process_vm_readv, tid, local, locals, remote, remotes, flags);
}

static int is_called(const char *path, const char *variable)
{
    const char *name = getenv(variable), *slash = strrchr(path, '/');
    return name && slash && strcmp(slash + 1, name) == 0;
}

static int open_at(int directory, const char *path, int flags, va_list rest)
{
    if (is_called(path, "HIDE")) {
        errno = ENOENT;
        return -1;
    }
    if (is_called(path, "ZERO")) {
        int fd = memfd_create("zeros", 0);
        return write(fd, "0 0 0\n", 6) == 6 ? fd : -1;
    }
    return (int)syscall(SYS_openat, directory, path, flags,
                        flags & O_CREAT ? va_arg(rest, int) : 0);
}

int openat(int directory, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_at(directory, path, flags, rest);
    va_end(rest);
    return fd;
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_at(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}
