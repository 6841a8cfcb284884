/* The files of /proc, and a JIT's perf map. The input is all of them at once. */
#include "fuzz.h"

#include "symbol/perfmap.h"
#include "target/maps.h"
#include "target/procfs.h"
#include "target/task.h"

#include <sys/stat.h>

static void put(const char *path, const void *data, size_t size)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    INSIST(write(fd, data, size) == (ssize_t)size);
}

/* Under the current folder, which is a scratch one. */
static void make_folders(void)
{
    static const char *const folders[] = {"1", "1/task", "1/task/1", "1/task/2", "tmp"};
    static const char *const files[] = {"stat", "status", "syscall", "schedstat", "maps"};
    static const char stat[] = "1 (a) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 0";
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        mkdir(folders[i], 0700);
    put("tmp/perf-1.map", "", 0);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = xasprintf("1/task/2/%s", files[i]);
        unlink(path);
        INSIST(link("tmp/perf-1.map", path) == 0);
    }
    AUTO_FREE char *status = xasprintf("\nState:\tS\nTgid:\t1\nUid:\t0 %u 0\n", geteuid());
    put("1/status", status, strlen(status));
    put("1/task/1/stat", stat, strlen(stat));
    procfs_root = ".";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (*procfs_root != '.')
        make_folders();
    put("tmp/perf-1.map", data, size);
    AUTO_CLOSE int names = open("tmp/perf-1.map", O_RDONLY), directory = open("1/task", O_PATH);
    struct task task;
    task_init(&task, directory, 2);
    task_read_stat(&task, &(struct task_stat){0});
    task_read_status(&task, &(struct task_status){0});
    task_read_call(&task, &(struct system_call){0});
    task_read_counters(&task, &(struct task_counters){0});
    task_close(&task);

    CLEANUP(maps_deinit) struct maps maps = {0};
    maps_read(&maps, 1, 2);
    VEC_FOR (mapping, maps.list)
        INSIST(maps_find(&maps, mapping->start) == mapping);
    struct perfmap *map = perfmap_create();
    perfmap_update(map, names);
    const char *name = perfmap_find(map, 0x1010);
    INSIST(!name || *name);
    perfmap_destroy(map);
    return 0;
}
