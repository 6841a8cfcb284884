#include "target/peers.h"

#include "target/task.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* An index is kept for so long, or for so many times what it cost. A reading stops at
 * LONGEST_READING. */
#define INDEX_LIFE SECOND
#define LONGEST_READING (200 * MILLISECOND)
enum { COSTS_IN_LIFE = 200 };

struct descriptor {
    pid_t pid;
    int fd;
};
typedef VEC(struct descriptor) descriptor_list;

static void list_numbers(const char *folder, pid_list *numbers)
{
    AUTO_CLOSE int fd = procfs_open(O_RDONLY | O_DIRECTORY, "%s", folder);
    procfs_list(fd, numbers);
}

void descriptors_visit(pid_t pid, descriptor_visitor *visit, void *arg)
{
    AUTO_FREE char *folder = xasprintf("%d/fd", pid);
    AUTO_FREE pid_list fds = {0};
    list_numbers(folder, &fds);
    char link[PATH_MAX];
    VEC_FOR (fd, fds)
        if (procfs_readlink(link, "%s/%d", folder, *fd) == 0)
            visit(arg, pid, *fd, link);
}

static void visit_all_processes(descriptor_visitor *visit, void *arg)
{
    AUTO_FREE pid_list pids = {0};
    list_numbers(".", &pids);
    int64_t until = clock_thread_cpu() + LONGEST_READING;
    for (size_t i = pids.count; i-- > 0 && clock_thread_cpu() < until;)
        descriptors_visit(pids.items[i], visit, arg);
}

/* The link's own permissions say how the descriptor was opened. */
static bool is_open_for(struct descriptor descriptor, bool reads)
{
    AUTO_FREE char *path = xasprintf("%s/%d/fd/%d", procfs_root, descriptor.pid, descriptor.fd);
    struct stat info;
    return lstat(path, &info) == 0 && (info.st_mode & (reads ? S_IRUSR : S_IWUSR));
}

static bool reads_as(struct descriptor descriptor, const char *wanted)
{
    char link[PATH_MAX];
    return procfs_readlink(link, "%d/fd/%d", descriptor.pid, descriptor.fd) == 0 &&
           strcmp(link, wanted) == 0;
}

void descriptor_index_deinit(struct descriptor_index *index)
{
    for (uint32_t id = 0; id < index->users.count; id++)
        free(((descriptor_list *)intern_value(&index->users, id))->items);
    intern_deinit(&index->users);
}

static void add_to_index(void *users, pid_t pid, int fd, const char *link)
{
    descriptor_list *list = intern_slot(users, link, strlen(link), NULL);
    VEC_PUSH(*list, (struct descriptor){pid, fd});
}

void descriptor_find_users(struct descriptor_index *index, const char *link, bool reads,
                           pid_list *users)
{
    if (intern_find(&index->users, link, strlen(link)) == INTERN_NONE &&
        (!index->time ||
         clock_now() - index->time > MAX(INDEX_LIFE, COSTS_IN_LIFE * index->cost))) {
        descriptor_index_deinit(index);
        intern_init(&index->users, sizeof(descriptor_list));
        int64_t before = clock_thread_cpu();
        visit_all_processes(add_to_index, &index->users);
        index->cost = clock_thread_cpu() - before;
        index->time = clock_now();
    }
    uint32_t id = intern_find(&index->users, link, strlen(link));
    if (id == INTERN_NONE)
        return;
    VEC_FOR (user, *(descriptor_list *)intern_value(&index->users, id))
        if (!pid_list_has(users, user->pid) && reads_as(*user, link) && is_open_for(*user, reads))
            VEC_PUSH(*users, user->pid);
}

struct lock_search {
    char path[PATH_MAX];
    char lock[128]; /* as /proc/locks spells it, after its number */
    pid_list *holders;
};

/* A lock belongs to an open file, so the process that took it may have passed it on and ended. */
static void note_if_holder(void *arg, pid_t pid, int fd, const char *link)
{
    struct lock_search *search = arg;
    char info[4096];
    if (strcmp(link, search->path) == 0 && !pid_list_has(search->holders, pid) &&
        procfs_read(info, sizeof(info), "%d/fdinfo/%d", pid, fd) > 0 && strstr(info, search->lock))
        VEC_PUSH(*search->holders, pid);
}

/* In /proc/locks, those who wait for a lock follow it, each with an arrow. */
static bool find_blocking_lock(pid_t pid, uint64_t inode, char *lock, size_t size)
{
    int fd = procfs_open(O_RDONLY, "locks");
    FILE *locks = fd < 0 ? NULL : fdopen(fd, "r");
    AUTO_FREE char *own = xasprintf(" %d ", pid), *file = xasprintf(":%" PRIu64 " ", inode);
    bool is_found = false;
    for (char line[256]; locks && !is_found && fgets(line, sizeof(line), locks);)
        if (!strstr(line, "->"))
            snprintf(lock, size, "%.100s", line + strcspn(line, " "));
        else
            is_found = strstr(line, file) && (strstr(line, own) || strstr(line, " -1 "));
    if (locks)
        fclose(locks);
    return is_found;
}

void descriptor_find_lock_holders(pid_t pid, int fd, bool is_flock, pid_list *holders)
{
    struct lock_search search = {.holders = holders};
    AUTO_FREE char *path = xasprintf("%s/%d/fd/%d", procfs_root, pid, fd);
    struct statx info; /* a file system that hangs must not be asked */
    if (procfs_readlink(search.path, "%d/fd/%d", pid, fd) ||
        statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &info) < 0)
        return;
    /* In a container, the list lacks a lock whose taker has ended; fdinfo has it, with a pid of 0.
     */
    if (!find_blocking_lock(pid, info.stx_ino, search.lock, sizeof(search.lock))) {
        if (!is_flock)
            return;
        strcpy(search.lock, " FLOCK  ADVISORY  WRITE 0 ");
    }
    char taker[16] = "";
    sscanf(search.lock, "%*s %*s %*s %15s", taker);
    pid_t listed = (pid_t)strtol(taker, NULL, 10);
    if (listed > 0 && strstr(search.lock, "POSIX"))
        VEC_PUSH(*holders, listed);
    else if (listed > 0)
        descriptors_visit(listed, note_if_holder, &search);
    if (!holders->count)
        visit_all_processes(note_if_holder, &search);
}

void process_list_children(pid_t pid, pid_list *children)
{
    AUTO_FREE char *folder = xasprintf("%d/task", pid);
    AUTO_FREE pid_list tids = {0};
    list_numbers(folder, &tids);
    children->count = 0;
    char text[4096], *end;
    VEC_FOR (tid, tids)
        if (procfs_read(text, sizeof(text), "%s/%d/children", folder, *tid) > 0)
            for (long child, at = 0; (child = strtol(text + at, &end, 10)) > 0 && *end;
                 at = end - text)
                VEC_PUSH(*children, (pid_t)child);
}

struct writer_search {
    const char *link;
    bool is_found;
};

static void note_if_writer(void *arg, pid_t pid, int fd, const char *link)
{
    struct writer_search *search = arg;
    search->is_found |=
        strcmp(link, search->link) == 0 && is_open_for((struct descriptor){pid, fd}, false);
}

bool process_writes_to(pid_t pid, const char *link)
{
    struct writer_search search = {link, false};
    descriptors_visit(pid, note_if_writer, &search);
    return search.is_found;
}

pid_t inner_id_of(pid_t tid)
{
    AUTO_CLOSE int folder = procfs_open(O_RDONLY | O_DIRECTORY, "%d/task", tid);
    struct task_status status;
    return task_read_status(&(struct task){.directory = folder, .tid = tid}, &status) ||
                   status.state == 'Z'
               ? 0
               : status.inner_tid;
}

bool process_has_thread(pid_t pid, pid_t inner_id)
{
    AUTO_FREE char *folder = xasprintf("%d/task", pid);
    AUTO_FREE pid_list tids = {0};
    list_numbers(folder, &tids);
    if (inner_id_of(pid) == pid)
        return !tids.count || pid_list_has(&tids, inner_id);
    VEC_FOR (tid, tids)
        if (inner_id_of(*tid) == inner_id)
            return true;
    return !tids.count;
}
