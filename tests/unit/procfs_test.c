/* The readers of /proc, on a folder of made-up files. */
#include "unit.h"

#include "target/access.h"
#include "target/maps.h"
#include "target/procfs.h"
#include "target/task.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[32];

static void put(const char *name, const char *content)
{
    AUTO_FREE char *path = xasprintf("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(content, file);
    fclose(file);
}

static int make_root(__attribute__((unused)) void **state)
{
    snprintf(root, sizeof(root), "/tmp/pmp-proc.XXXXXX");
    procfs_root = mkdtemp(root);
    return procfs_root == NULL;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(__attribute__((unused)) void **state)
{
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(thread_files)
{
    put("7/task/8/stat",
        "8 (a) R (b\n) D 3 7 7 0 -1 4210768 1 2 3 4 5 6 -7 8 -100 -20 12 0 999 5\n");
    put("7/task/8/syscall", "202 0x10 0x80 0x0 0x0 0x0 0xffffffffffffffff 0x7ffc0 0x4010\n");
    AUTO_CLOSE int directory = procfs_open(O_RDONLY, "7/task");
    struct task task;
    struct task_stat stat;
    struct system_call call;
    task_init(&task, directory, 8);
    assert_int_equal(task_read_stat(&task, &stat), 0);
    assert_string_equal(stat.name, "a) R (b\n");
    assert_true(stat.state == 'D' && stat.io_worker && stat.threads == 12 &&
                stat.start_ticks == 999);
    assert_int_equal(task_read_call(&task, &call), 0);
    assert_true(call.number == 202 && call.args[5] == UINT64_MAX && call.pc == 0x4010);

    put("7/task/8/syscall", "-1 0x7ffc0 0x4010\n");
    assert_int_equal(task_read_call(&task, &call), 0);
    assert_true(call.number == NO_SYSTEM_CALL && call.sp == 0x7ffc0 && !call.running);
    put("7/task/8/syscall", "202 0x10\n");
    assert_int_equal(task_read_call(&task, &call), -EPROTO);
    assert_int_equal(task_read_status(&task, &(struct task_status){0}), -ENOENT);
    task_init(&task, directory, 9);
    assert_int_equal(task_read_call(&task, &call), -ESRCH);
}

TEST(memory_map)
{
    put("7/task/7/maps", "1000-2000 r-xp 00003000 fe:01 42     /a b\\012c (deleted)\n"
                         "3000-4000 ---p 00000000 00:00 0 \n"
                         "4000-5000 rw-p 00000000 00:00 0\n"
                         "4000-6000 rw-p 00000000 00:00 0\n");
    CLEANUP(maps_deinit) struct maps maps = {0};
    assert_int_equal(maps_read(&maps, 7, 7), 0);
    assert_int_equal(maps.list.count, 3);
    const struct mapping *file = maps_find(&maps, 0x1fff);
    assert_string_equal(file->path, "/a b\nc");
    assert_true(file->deleted && file->executable && file->offset == 0x3000 && file->inode == 42);
    assert_null(maps_find(&maps, 0x2000));
    assert_true(maps_is_stack(&maps, maps_find(&maps, 0x5000)));
}

TEST(yama)
{
    AUTO_FREE char *self = xasprintf("%s/self", root), *own = xasprintf("%d/status", getpid());
    AUTO_FREE char *status = xasprintf("Name:\tx\nState:\tS\nUid:\t%u %u %u\nGid:\t5 5 5\n",
                                       geteuid(), geteuid(), geteuid());
    assert_int_equal(symlink("1", self), 0);
    put(own, status);
    put("1/status", status);
    static const char *const cases[][2] = {{"1\n", "ptrace_scope is 1); run pmp with sudo, start"},
                                           {"2\n", "ptrace_scope is 2); run pmp with sudo, or"},
                                           {"3\n", "reboot"},
                                           {"0\n", "security module"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put("sys/kernel/yama/ptrace_scope", cases[i][0]);
        AUTO_FREE char *why = access_explain(1, ACCESS_CALLS, -EPERM);
        assert_non_null(strstr(why, cases[i][1]));
    }
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)
RUN_TESTS(IN_ROOT(thread_files), IN_ROOT(memory_map), IN_ROOT(yama))
