#include "target/finder.h"

#include "target/task.h"
#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The kernel keeps this much of a program's name. */
enum { COMM_LENGTH = 15 };

struct wanted {
    const char *name;
    char *file; /* what the name leads to on PATH, or NULL */
    bool matched;
};

/* A process that did not match. It may yet call exec, which is likeliest while it is young. */
struct stranger {
    uint64_t pid;
    int64_t first_seen, next_check;
};
typedef VEC(struct stranger) stranger_list;

struct finder {
    VEC(struct wanted) wanted;
    bool children, scanned;
    int proc;
    pid_list listing;
    stranger_list strangers; /* by pid */
};

static char *resolve_on_path(const char *name)
{
    if (strchr(name, '/'))
        return realpath(name, NULL);
    /* Servers live in sbin, which is on the PATH of neither cron nor a plain user. */
    const char *path = getenv("PATH");
    AUTO_FREE char *folders = xasprintf("%s:/usr/local/sbin:/usr/sbin:/sbin", path ? path : "");
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *file = xasprintf("%s/%s", folder, name);
        if (*folder && access(file, X_OK) == 0)
            return realpath(file, NULL);
    }
    return NULL;
}

struct finder *finder_create(const name_list *names, bool children)
{
    struct finder *finder = xcalloc(1, sizeof(*finder));
    finder->children = children;
    finder->proc = procfs_open(O_RDONLY | O_DIRECTORY, ".");
    VEC_FOR (name, *names)
        VEC_PUSH(finder->wanted, (struct wanted){.name = *name, .file = resolve_on_path(*name)});
    return finder;
}

void finder_destroy(struct finder *finder)
{
    if (!finder)
        return;
    VEC_FOR (wanted, finder->wanted)
        free(wanted->file);
    free(finder->wanted.items);
    free(finder->listing.items);
    free(finder->strangers.items);
    close_descriptor(&finder->proc);
    free(finder);
}

bool finder_has_matched(const struct finder *finder, size_t index)
{
    return finder->wanted.items[index].matched;
}

/* `exe` is "" for another user's process, which is then known only by its shortened name. */
static bool name_matches(const struct wanted *wanted, const char *comm, const char *exe)
{
    if (strcmp(comm, wanted->name) == 0)
        return true;
    if (*exe)
        return strcmp(basename(exe), wanted->name) == 0 ||
               (wanted->file && strcmp(exe, wanted->file) == 0);
    return strncmp(comm, wanted->name, COMM_LENGTH) == 0 ||
           (wanted->file && strncmp(comm, basename(wanted->file), COMM_LENGTH) == 0);
}

/* A script's process has its name, cut short, and its interpreter's file. */
static bool runs_script(const struct wanted *wanted, const char *comm, pid_t pid)
{
    char words[PATH_MAX];
    ssize_t size = strncmp(comm, wanted->name, COMM_LENGTH) == 0
                       ? procfs_read(words, sizeof(words), "%d/cmdline", pid)
                       : 0;
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(words + at) + 1)
        if (strcmp(basename(words + at), wanted->name) == 0)
            return true;
    return false;
}

static bool matches(struct finder *finder, const struct finder_client *client, pid_t pid)
{
    struct task_stat stat;
    if (pid_read_stat(pid, &stat) || stat.kernel_thread || (stat.exiting && stat.threads <= 1))
        return false;

    bool found = finder->children && client->is_member(client->arg, stat.parent);
    char exe[PATH_MAX] = "";
    if (finder->wanted.count && procfs_readlink(exe, "%d/exe", pid) == 0)
        procfs_strip_deleted(exe);
    VEC_FOR (wanted, finder->wanted)
        if (name_matches(wanted, stat.name, exe) || runs_script(wanted, stat.name, pid))
            found = wanted->matched = true;
    return found;
}

/* Returns whether the client adopted a process. */
static bool scan_once(struct finder *finder, const struct finder_client *client, int64_t now)
{
    bool adopted = false;
    pid_t self = getpid();
    stranger_list strangers = {0};
    VEC_FOR (pid, finder->listing) {
        if (*pid == self || (finder->scanned && client->is_member(client->arg, *pid)))
            continue;
        struct stranger stranger = {(uint64_t)*pid, finder->scanned ? now : now - SECOND, now};
        size_t below = VEC_COUNT_UP_TO(finder->strangers, stranger.pid);
        if (below && finder->strangers.items[below - 1].pid == stranger.pid)
            stranger = finder->strangers.items[below - 1];

        /* One that was looked at in this very scan may have gained a member as its parent since. */
        if (stranger.next_check <= now && matches(finder, client, *pid) &&
            !client->is_member(client->arg, *pid) && client->adopt(client->arg, *pid))
            adopted = true;
        else
            VEC_PUSH(strangers, stranger);
    }
    free(finder->strangers.items);
    finder->strangers = strangers;
    return adopted;
}

void finder_scan(struct finder *finder, const struct finder_client *client)
{
    if (procfs_list(finder->proc, &finder->listing))
        return;
    /* Once ids have wrapped round, a child can be listed before its parent. */
    int64_t now = clock_now();
    for (bool again = true; again;)
        again = scan_once(finder, client, now) && finder->children;
    finder->scanned = true;

    VEC_FOR (stranger, finder->strangers)
        if (stranger->next_check <= now)
            stranger->next_check = now + MIN(now - stranger->first_seen, SECOND);
}

struct family {
    const pid_list *parents;
    bool has_workers;
};

static bool is_parent(void *arg, pid_t pid)
{
    return pid_list_has(((const struct family *)arg)->parents, pid);
}

static bool compare_with_parent(void *arg, pid_t pid)
{
    struct task_stat child, parent;
    ((struct family *)arg)->has_workers |= pid_read_stat(pid, &child) == 0 &&
                                           pid_read_stat(child.parent, &parent) == 0 &&
                                           strcmp(child.name, parent.name) == 0;
    return false;
}

bool finder_sees_workers(const pid_list *parents)
{
    struct family family = {parents, false};
    name_list none = {0};
    struct finder *finder = finder_create(&none, true);
    finder_scan(finder, &(struct finder_client){is_parent, compare_with_parent, &family});
    finder_destroy(finder);
    return family.has_workers;
}

static bool decline(void *arg, pid_t pid)
{
    (void)arg, (void)pid;
    return false;
}

bool finder_sees_any(const name_list *names)
{
    struct finder *finder = finder_create(names, false);
    finder_scan(finder, &(struct finder_client){decline, decline, NULL});
    bool has_any = false;
    VEC_FOR (wanted, finder->wanted)
        has_any |= wanted->matched;
    finder_destroy(finder);
    return has_any;
}
