#include "target/live.h"

#include "target/procfs.h"
#include "util/clock.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct live_target *live_of(const struct target *target)
{
    return (const struct live_target *)target;
}

static bool is_live(const struct live_target *live, pid_t tid)
{
    struct task task;
    struct task_stat stat;
    task_init(&task, live->directory, tid);
    return task_read_stat(&task, &stat) == 0 && !stat.exiting;
}

pid_t live_target_find_thread(const struct live_target *live)
{
    pid_t pid = live->target.pid;
    if (is_live(live, pid))
        return pid;
    AUTO_FREE pid_list tids = {0};
    procfs_list(live->directory, &tids);
    VEC_FOR (tid, tids)
        if (is_live(live, *tid))
            return *tid;
    /* A thread that calls exec takes the main thread's id, perhaps just now. */
    return is_live(live, pid) ? pid : 0;
}

static int attach(struct target *target)
{
    struct live_target *live = (struct live_target *)target;
    struct memory memory;
    pid_t tid = live_target_find_thread(live);
    int error = tid ? memory_init(&memory, target->pid, tid) : -ESRCH;
    if (error)
        return error;
    target->is_new_program = !target->sees_exec ||
                             memcmp(memory.cookie, live->memory.cookie, sizeof(memory.cookie)) != 0;
    memory_deinit(&live->memory);
    live->memory = memory;
    target->can_read_memory = memory.way != MEMORY_REFUSED;
    target->sees_exec = target->can_read_memory && memory.cookie_address;
    return 0;
}

static int read_maps(const struct target *target, struct maps *maps)
{
    int error = maps_read(maps, target->pid, live_of(target)->memory.tid);
    bool is_32_bit = !error && maps->list.items[maps->list.count - 1].start <= UINT32_MAX;
    return is_32_bit ? -ENOEXEC : error;
}

static ssize_t read_memory(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    return memory_read(&live_of(target)->memory, address, buffer, size);
}

static bool has_called_exec(const struct target *target)
{
    const struct memory *memory = &live_of(target)->memory;
    return target_differs(target, memory->cookie_address, memory->cookie, sizeof(memory->cookie)) &&
           memory->cookie_address;
}

static void program_path(const struct target *target, char path[static PATH_MAX])
{
    procfs_readlink(path, "%d/exe", live_of(target)->memory.tid);
    procfs_strip_deleted(path);
}

/* The map shows paths from pmp's root. For a process in a chroot, this takes the chroot off. */
static const char *path_inside_root(pid_t tid, const struct mapping *mapping)
{
    char root[PATH_MAX];
    procfs_readlink(root, "%d/root", tid);
    bool inside = starts_with(mapping->path, root) && mapping->path[strlen(root)] == '/';
    return mapping->path + (inside ? strlen(root) : 0);
}

static const char *locate(const struct target *target, const struct mapping *mapping,
                          struct file_origin *origin)
{
    const struct live_target *live = live_of(target);
    struct task_status status = {0};
    pid_read_status(live->memory.tid, &status);
    *origin = (struct file_origin){roots_find(live->roots, live->memory.tid), status.uid[1],
                                   status.gid[1]};
    return path_inside_root(live->memory.tid, mapping);
}

/* A plain user cannot open map_files, but can reach a deleted program through `exe`. */
static int open_program(pid_t tid, const struct mapping *mapping)
{
    char exe[PATH_MAX];
    AUTO_FREE char *link = xasprintf("%s/%d/exe", procfs_root, tid);
    bool is_program = procfs_readlink(exe, "%d/exe", tid) == 0 &&
                      procfs_strip_deleted(exe) == mapping->deleted &&
                      strcmp(exe, mapping->path) == 0;
    return is_program ? file_open_regular(AT_FDCWD, link) : -ENOENT;
}

static bool offer_file(const struct target *target, const struct mapping *mapping, unsigned place,
                       struct file_offer *offer)
{
    enum { AS_MAPPED, IN_ITS_ROOT, AS_PROGRAM, OUTSIDE_ITS_ROOT };
    const struct live_target *live = live_of(target);
    pid_t tid = live->memory.tid;
    if (place == AS_MAPPED) {
        AUTO_FREE char *path = xasprintf("%s/%d/map_files/%" PRIx64 "-%" PRIx64, procfs_root, tid,
                                         mapping->start, mapping->end);
        offer->fd = file_open_regular(AT_FDCWD, path);
    } else if (place == IN_ITS_ROOT) {
        offer->fd = file_open_regular(roots_find(live->roots, tid), path_inside_root(tid, mapping));
    } else if (place == AS_PROGRAM) {
        offer->fd = open_program(tid, mapping);
    } else if (place == OUTSIDE_ITS_ROOT && roots_find(live->roots, tid) != AT_FDCWD) {
        offer->fd = file_open_regular(AT_FDCWD, mapping->path); /* loaded before a chroot */
    } else {
        return false;
    }
    /* On overlayfs and btrfs, the map and stat give different devices for one file. */
    struct stat info;
    offer->is_proven =
        offer->fd >= 0 && fstat(offer->fd, &info) == 0 && info.st_ino == mapping->inode;
    if (!offer->is_proven && mapping->deleted && place != AS_PROGRAM)
        close_descriptor(&offer->fd);
    return true;
}

static bool has_unmapped(const struct target *target, const struct mapping *mapping)
{
    const struct memory *memory = &live_of(target)->memory;
    /* Anybody who may read the map may read these links, though not follow them. */
    char path[PATH_MAX], byte;
    int error = mapping->inode ? procfs_readlink(path, "%d/map_files/%" PRIx64 "-%" PRIx64,
                                                 memory->tid, mapping->start, mapping->end)
                               : -EINVAL;
    if (!error)
        procfs_strip_deleted(path);
    return error == -ENOENT || (!error && strcmp(path, mapping->path) != 0) ||
           memory_read(memory, memory->cookie_address, &byte, 1) == -ESRCH ||
           has_called_exec(target);
}

/* Anybody who may read the memory may read this bit of the page map. */
static bool has_file_at(const struct target *target, uint64_t address)
{
    enum { FILE_OR_SHARED_BIT = 61 };
    uint64_t entry, page = address / (uint64_t)getpagesize();
    AUTO_CLOSE int fd = procfs_open(O_RDONLY, "%d/pagemap", live_of(target)->memory.tid);
    return fd >= 0 &&
           pread(fd, &entry, sizeof(entry), (off_t)(page * sizeof(entry))) == sizeof(entry) &&
           (entry >> FILE_OR_SHARED_BIT & 1);
}

/* The start time is known only to a second, so a file may be that much older. */
static bool predates(const struct stat *file, pid_t pid)
{
    struct task_stat stat;
    if (pid_read_stat(pid, &stat))
        return true;
    int64_t boot = (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME)) / SECOND;
    int64_t start = boot + (int64_t)stat.start_ticks / sysconf(_SC_CLK_TCK);
    return file->st_mtime < start - 1;
}

/* Anybody can write to /tmp, so the file must have the process's owner, and be newer than it. */
static int open_perf_map(const struct target *target)
{
    const struct live_target *live = live_of(target);
    struct task_status status;
    int error = pid_read_status(target->pid, &status);
    if (error)
        return error;
    char path[40];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", status.inner_pid);
    int fd = file_open_regular(roots_find(live->roots, live->memory.tid), path);
    struct stat info;
    if (fd < 0 ||
        (fstat(fd, &info) == 0 && info.st_uid == status.uid[1] && !predates(&info, target->pid)))
        return fd;
    close(fd);
    return -EPERM;
}

static void read_title(const struct target *target, char *title, size_t size)
{
    ssize_t length = procfs_read(title, size, "%d/cmdline", live_of(target)->memory.tid);
    /* NULs separate the arguments. A program that sets its title pads it with NULs or blanks. */
    while (length > 0 && (!title[length - 1] || title[length - 1] == ' '))
        length--;
    for (ssize_t i = 0; i < length; i++)
        if (!title[i])
            title[i] = ' ';
    title[MAX(length, 0)] = '\0';
}

int live_target_init(struct live_target *live, pid_t pid, root_list *roots)
{
    static const struct target_ops ops = {.attach = attach,
                                          .read_maps = read_maps,
                                          .read = read_memory,
                                          .has_called_exec = has_called_exec,
                                          .program_path = program_path,
                                          .read_title = read_title,
                                          .locate = locate,
                                          .offer_file = offer_file,
                                          .has_unmapped = has_unmapped,
                                          .has_file_at = has_file_at,
                                          .open_perf_map = open_perf_map};
    *live = (struct live_target){.target = {.ops = &ops, .pid = pid},
                                 .directory = procfs_open(O_RDONLY | O_DIRECTORY, "%d/task", pid),
                                 .memory.fd = -1,
                                 .roots = roots};
    if (live->directory < 0)
        return live->directory == -ENOENT ? -ESRCH : live->directory;
    return task_has_room_beside(live->directory) ? 0 : -EMFILE;
}

void live_target_deinit(struct live_target *live)
{
    memory_deinit(&live->memory);
    close_descriptor(&live->directory);
}
