#include "target/procfs.h"

#include "util/parse.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *procfs_root = "/proc";

#define BUILD_PATH(path, format)                                                                   \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        size_t used = (size_t)snprintf(path, sizeof(path), "%s/", procfs_root);                    \
        vsnprintf((path) + used, sizeof(path) - used, format, args);                               \
        va_end(args);                                                                              \
    } while (0)

int procfs_open(int flags, const char *format, ...)
{
    char path[PATH_MAX];
    BUILD_PATH(path, format);
    int fd = open(path, flags | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

ssize_t procfs_reread(int fd, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size - 1, 0);
    buffer[MAX(length, 0)] = '\0';
    return length < 0 ? -errno : length;
}

ssize_t procfs_read(char *buffer, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    BUILD_PATH(path, format);
    buffer[0] = '\0';
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : procfs_reread(fd, buffer, size);
}

int procfs_readlink(char target[static PATH_MAX], const char *format, ...)
{
    char path[PATH_MAX];
    BUILD_PATH(path, format);
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    target[MAX(length, 0)] = '\0';
    return length < 0 ? -errno : 0;
}

int procfs_list(int directory, pid_list *ids)
{
    ids->count = 0;
    lseek(directory, 0, SEEK_SET);
    for (;;) {
        _Alignas(struct dirent64) char block[32768];
        ssize_t size = syscall(SYS_getdents64, directory, block, sizeof(block));
        if (size <= 0)
            return size < 0 ? -errno : 0;
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(block + at);
            uint64_t id;
            if (parse_count(entry->d_name, INT_MAX, &id) == 0)
                VEC_PUSH(*ids, (pid_t)id);
            at += entry->d_reclen;
        }
    }
}

bool procfs_strip_deleted(char *path)
{
    static const char mark[] = " (deleted)";
    if (!ends_with(path, mark))
        return false;
    path[strlen(path) - strlen(mark)] = '\0';
    return true;
}

bool pid_list_has(const pid_list *list, pid_t pid)
{
    VEC_FOR (item, *list)
        if (*item == pid)
            return true;
    return false;
}
