#include "target/finder.h"

#include "target/cgroup.h"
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

/*
 * A process that did not match. It may still call exec, most likely while it is young. So it is
 * checked again after as long as it has been known, and at least once a second.
 */
struct unmatched {
    uint64_t pid;
    int64_t first_seen, next_check;
};
typedef VEC(struct unmatched) unmatched_list;

struct finder {
    VEC(struct wanted) wanted;
    char *cgroup;
    bool children, scanned;
    int proc;
    pid_list listing;
    unmatched_list others; /* by pid */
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

struct finder *finder_create(const struct process_query *query, bool children)
{
    struct finder *finder = xcalloc(1, sizeof(*finder));
    finder->children = children;
    finder->proc = procfs_open(O_RDONLY | O_DIRECTORY, ".");
    finder->cgroup = query->cgroup ? cgroup_path(query->cgroup) : NULL;
    VEC_FOR (name, query->names)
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
    free(finder->cgroup);
    free(finder->listing.items);
    free(finder->others.items);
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

/* A script's `exe` is its interpreter, and its `comm` is cut short. Its arguments have its name. */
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
    if (finder->cgroup && !cgroup_has(finder->cgroup, pid))
        return found;
    found |= finder->cgroup && !finder->wanted.count;
    char exe[PATH_MAX] = "";
    if (finder->wanted.count && procfs_readlink(exe, "%d/exe", pid) == 0)
        procfs_strip_deleted(exe);
    VEC_FOR (wanted, finder->wanted)
        if (name_matches(wanted, stat.name, exe) || runs_script(wanted, stat.name, pid))
            found = wanted->matched = true;
    return found;
}

/* Makes one pass over the listing. Returns whether the client adopted a process. */
static bool scan_once(struct finder *finder, const struct finder_client *client, int64_t now)
{
    bool adopted = false;
    pid_t self = getpid();
    unmatched_list others = {0};
    VEC_FOR (pid, finder->listing) {
        if (*pid == self || (finder->scanned && client->is_member(client->arg, *pid)))
            continue;
        struct unmatched unmatched = {(uint64_t)*pid, finder->scanned ? now : now - SECOND, now};
        size_t below = VEC_COUNT_UP_TO(finder->others, unmatched.pid);
        if (below && finder->others.items[below - 1].pid == unmatched.pid)
            unmatched = finder->others.items[below - 1];

        /* A process that an earlier pass of this scan rejected is checked again, as its parent may
         * have been adopted since. */
        if (unmatched.next_check <= now && matches(finder, client, *pid) &&
            !client->is_member(client->arg, *pid) && client->adopt(client->arg, *pid))
            adopted = true;
        else
            VEC_PUSH(others, unmatched);
    }
    free(finder->others.items);
    finder->others = others;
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

    VEC_FOR (unmatched, finder->others)
        if (unmatched->next_check <= now)
            unmatched->next_check = now + MIN(now - unmatched->first_seen, SECOND);
}

struct listing {
    const pid_list *parents;
    pid_list found;
};

static bool is_parent(void *listing, pid_t pid)
{
    return pid_list_has(((const struct listing *)listing)->parents, pid);
}

/* It adopts none, so that one pass is made and the children's children are not found. */
static bool add_to_listing(void *listing, pid_t pid)
{
    VEC_PUSH(((struct listing *)listing)->found, pid);
    return false;
}

pid_list finder_list(const struct process_query *query, const pid_list *parents)
{
    struct listing listing = {.parents = parents};
    struct finder *finder = finder_create(query, parents->count > 0);
    finder_scan(finder, &(struct finder_client){is_parent, add_to_listing, &listing});
    finder_destroy(finder);
    return listing.found;
}

bool finder_sees_any(const struct process_query *query)
{
    AUTO_FREE pid_list found = finder_list(query, &(pid_list){0});
    return found.count > 0;
}

bool finder_sees_workers(const pid_list *parents)
{
    AUTO_FREE pid_list children = finder_list(&(struct process_query){0}, parents);
    struct task_stat child, parent;
    VEC_FOR (pid, children)
        if (pid_read_stat(*pid, &child) == 0 && pid_read_stat(child.parent, &parent) == 0 &&
            strcmp(child.name, parent.name) == 0)
            return true;
    return false;
}
