/*
 * Preloaded into pmp, this stands in for a poorer kernel. Files called $HIDE are missing, those
 * called $ZERO hold zeros, a copy from thread $STALL blocks for good, and one from thread $SLOW
 * takes 20 ms.
 */
#include "target.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/uio.h>

static int is_thread(pid_t tid, const char *variable)
{
    const char *id = getenv(variable);
    return id && strtol(id, NULL, 10) == tid;
}

ssize_t process_vm_readv(pid_t tid, const struct iovec *local, unsigned long locals,
                         const struct iovec *remote, unsigned long remotes, unsigned long flags)
{
    while (is_thread(tid, "STALL"))
        pause();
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
