#include "target/cgroup.h"

#include "target/procfs.h"
#include "util/text.h"

#include <mntent.h>
#include <stdio.h>

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

char *cgroup_path(const char *name)
{
    size_t skipped = 0;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (starts_with(mount->mnt_type, "cgroup") && is_within(name, mount->mnt_dir))
            skipped = MAX(skipped, strlen(mount->mnt_dir));
    if (mounts)
        endmntent(mounts);
    char *path = xasprintf("/%s", name + skipped + strspn(name + skipped, "/"));
    for (size_t length = strlen(path); length && path[length - 1] == '/';)
        path[--length] = '\0';
    return path;
}

/* A line is "NUMBER:CONTROLLERS:PATH". */
bool cgroup_has(const char *path, pid_t pid)
{
    char text[8192], *rest = text;
    if (procfs_read(text, sizeof(text), "%d/cgroup", pid) < 0)
        return false;
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        strsep(&line, ":");
        if (line && is_within(line, path))
            return true;
    }
    return false;
}
