#include "target/quota.h"

#include "target/procfs.h"
#include "util/parse.h"
#include "util/text.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>

/* Leaves "" if it cannot be read. */
static void read_setting(const char *folder, const char *name, char *text, size_t size)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || procfs_reread(fd, text, size) < 0)
        *text = '\0';
}

/* The number that follows those words in the file, or 0. */
static uint64_t number_in(const char *folder, const char *name, const char *words)
{
    char text[1024];
    read_setting(folder, name, text, sizeof(text));
    const char *found = strstr(text, words), *digits = found ? found + strlen(words) : "";
    uint64_t number;
    return scan_number(&digits, 10, &number) ? number : 0;
}

static void note_counts(struct quota *quota)
{
    quota->periods = number_in(quota->folder, "cpu.stat", "nr_periods ");
    quota->throttled = number_in(quota->folder, "cpu.stat", "nr_throttled ");
}

/* Appends where the hierarchy with the CPU controller is mounted. Returns whether that is v1. */
static bool find_mount(struct text *folder)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool is_v1 = false;
    for (const struct mntent *mount; mounts && !is_v1 && (mount = getmntent(mounts));) {
        is_v1 = strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "cpu");
        if (is_v1 || (!folder->length && strcmp(mount->mnt_type, "cgroup2") == 0)) {
            text_cut(folder, 0);
            text_add(folder, mount->mnt_dir);
        }
    }
    if (mounts)
        endmntent(mounts);
    return is_v1;
}

/* A line is "NUMBER:CONTROLLERS:PATH", and v2 has no controllers. */
static void add_path(pid_t pid, bool is_v1, struct text *folder)
{
    char text[8192], *rest = text;
    if (procfs_read(text, sizeof(text), "%d/cgroup", pid) < 0)
        return;
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        AUTO_FREE char *controllers = xasprintf(",%s,", line ? strsep(&line, ":") : "");
        if (line && strstr(controllers, is_v1 ? ",cpu," : ",,") && !strstr(line, "/.."))
            text_add(folder, strcmp(line, "/") == 0 ? "" : line);
    }
}

void quotas_watch(quota_list *quotas, pid_t pid)
{
    AUTO_FREE struct text folder = {0};
    bool is_v1 = find_mount(&folder);
    size_t root = folder.length;
    if (root)
        add_path(pid, is_v1, &folder);
    while (root && folder.length >= root) {
        uint64_t time = number_in(folder.data, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", "");
        uint64_t period = !time   ? 0
                          : is_v1 ? number_in(folder.data, "cpu.cfs_period_us", "")
                                  : number_in(folder.data, "cpu.max", " ");
        if (period) {
            struct quota quota = {.folder = xstrdup(folder.data),
                                  .size = (int64_t)(time * 1000 / period)};
            note_counts(&quota);
            VEC_PUSH(*quotas, quota);
        }
        text_cut(&folder, (size_t)(strrchr(folder.data, '/') - folder.data));
    }
}

void quotas_deinit(quota_list *quotas)
{
    VEC_FOR (quota, *quotas)
        free(quota->folder);
    free(quotas->items);
    *quotas = (quota_list){0};
}

void quotas_find_tightest(const quota_list *quotas, int64_t *size, int64_t *throttled)
{
    VEC_FOR (before, *quotas) {
        struct quota now = *before;
        note_counts(&now);
        if (now.periods <= before->periods || now.throttled <= before->throttled)
            continue;
        int64_t share = (int64_t)MIN(
            1000 * (now.throttled - before->throttled) / (now.periods - before->periods), 1000);
        if (share > *throttled) {
            *size = now.size;
            *throttled = share;
        }
    }
}
