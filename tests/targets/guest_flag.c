/*
 * Preloaded into pmp, this makes each running thread's `stat` look as that of a thread that runs a
 * KVM guest did up to Linux 5.8: its flags have PF_VCPU, whose bit is now PF_IO_WORKER.
 */
#include "target.h"

#include <stdarg.h>
#include <sys/mman.h>

enum { PF_VCPU = 0x10, FIELDS_BEFORE_FLAGS = 7 };

static int with_flag(int fd)
{
    char text[2048] = "";
    char *flags = pread(fd, text, sizeof(text) - 1, 0) > 0 ? strstr(text, ") R ") : NULL, *rest;
    for (int i = 0; flags && i < FIELDS_BEFORE_FLAGS; i++)
        flags = strchr(flags + 1, ' ');
    if (!flags)
        return fd;
    close(fd);
    fd = memfd_create("stat", 0);
    unsigned long value = strtoul(flags, &rest, 10);
    dprintf(fd, "%.*s %lu%s", (int)(flags - text), text, value | PF_VCPU, rest);
    lseek(fd, 0, SEEK_SET);
    close(creat("flagged", 0600));
    return fd;
}

int openat(int directory, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd =
        (int)syscall(SYS_openat, directory, path, flags, flags & O_CREAT ? va_arg(rest, int) : 0);
    va_end(rest);
    const char *slash = strrchr(path, '/');
    return fd >= 0 && slash && strcmp(slash, "/stat") == 0 ? with_flag(fd) : fd;
}
