#include "util/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef HAVE_LINUX_OPENAT2_H
#include <linux/openat2.h>
#endif

static int find_in_root(int root, const char *path)
{
    if (root == AT_FDCWD)
        return open(path, O_PATH | O_CLOEXEC);
#ifdef HAVE_LINUX_OPENAT2_H
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
        return fd;
#endif
    /* Before Linux 5.6 a symlink can lead outside. Callers check what they find in any case. */
    return openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
}

int file_open_regular(int root, const char *path)
{
    AUTO_CLOSE int found = find_in_root(root, path);
    struct stat info;
    if (found < 0 || fstat(found, &info) < 0)
        return -errno;
    if (!S_ISREG(info.st_mode))
        return -EINVAL;
    if (info.st_size == 0) /* as are the files of /proc, some of which block */
        return -ENODATA;

    char again[40];
    snprintf(again, sizeof(again), "/proc/self/fd/%d", found);
    int fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

bool file_is_database(int fd)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof(magic)];
    return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
           memcmp(start, magic, sizeof(magic)) == 0;
}

bool file_begins_as_core(const void *start, size_t size)
{
    const unsigned char *bytes = start; /* the type follows e_ident, in either byte order */
    return size >= EI_NIDENT + 2 && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
           (bytes[EI_NIDENT] | bytes[EI_NIDENT + 1]) == ET_CORE;
}

bool file_is_core(int fd)
{
    char start[EI_NIDENT + 2];
    return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
           file_begins_as_core(start, sizeof(start));
}

static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

char *file_folder(const char *path)
{
    return xasprintf("%.*s.", folder_length(path), path);
}

char *file_follow_links(const char *path)
{
    char *current = xstrdup(path), target[PATH_MAX];
    ssize_t length;
    for (int hops = 0; hops < 40 && (length = readlink(current, target, sizeof(target) - 1)) > 0;
         hops++) {
        /* The kernel's own rule, which does not apply to a link that is followed this way. */
        AUTO_FREE char *link = current, *folder = file_folder(link);
        struct stat own, around;
        if (lstat(link, &own) < 0 || stat(folder, &around) < 0 ||
            ((around.st_mode & S_ISVTX) && (around.st_mode & S_IWOTH) && own.st_uid != geteuid() &&
             own.st_uid != around.st_uid))
            return NULL;
        current = xasprintf("%.*s%.*s", target[0] == '/' ? 0 : folder_length(link), link,
                            (int)length, target);
    }
    return current;
}

static bool is_same_inode(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool file_is_same(const char *path, const char *other)
{
    if (is_same_inode(path, other))
        return true;
    AUTO_FREE char *a = file_follow_links(path), *b = file_follow_links(other);
    if (!a || !b || strcmp(basename(a), basename(b)) != 0)
        return false;
    AUTO_FREE char *folder_a = file_folder(a), *folder_b = file_folder(b);
    return is_same_inode(folder_a, folder_b);
}

int file_read_all(int fd, struct text *text)
{
    text_cut(text, 0);
    for (;;) {
        char block[16384];
        ssize_t size = read(fd, block, sizeof(block));
        if (size <= 0)
            return size < 0 ? -errno : 0;
        text_append(text, block, (size_t)size);
    }
}

static size_t page_size;

static void fill_lost_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void *file_map(int fd, size_t *size)
{
    if (!page_size) {
        page_size = (size_t)sysconf(_SC_PAGESIZE);
        struct sigaction action = {.sa_sigaction = fill_lost_page, .sa_flags = SA_SIGINFO};
        sigaction(SIGBUS, &action, NULL);
    }
    struct stat info;
    if (fstat(fd, &info) < 0)
        return NULL;
    *size = (size_t)info.st_size;
    /* Writable, because libelf rewrites a section's header when it inflates the section. */
    void *bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}
