#include "arch/syscalls.h"

#include "util/alloc.h"

#include <string.h>
#include <sys/syscall.h>

static const char *const names[] = {
#define SYSCALL(name) [__NR_##name] = #name,
#include "syscall-list.h"
};

/* From this number on, all CPUs agree. The running kernel is often newer than the headers. */
enum { FIRST_SHARED = 424 };
static const char *const shared_names[] = {
    "pidfd_send_signal",
    "io_uring_setup",
    "io_uring_enter",
    "io_uring_register",
    "open_tree",
    "move_mount",
    "fsopen",
    "fsconfig",
    "fsmount",
    "fspick",
    "pidfd_open",
    "clone3",
    "close_range",
    "openat2",
    "pidfd_getfd",
    "faccessat2",
    "process_madvise",
    "epoll_pwait2",
    "mount_setattr",
    "quotactl_fd",
    "landlock_create_ruleset",
    "landlock_add_rule",
    "landlock_restrict_self",
    "memfd_secret",
    "process_mrelease",
    "futex_waitv",
    "set_mempolicy_home_node",
    "cachestat",
    "fchmodat2",
    "map_shadow_stack",
    "futex_wake",
    "futex_wait",
    "futex_requeue",
    "statmount",
    "listmount",
    "lsm_get_self_attr",
    "lsm_set_self_attr",
    "lsm_list_modules",
    "mseal",
    "setxattrat",
    "getxattrat",
    "listxattrat",
    "removexattrat",
    "open_tree_attr",
    "file_getattr",
    "file_setattr",
    "listns",
    "rseq_slice_yield",
    "fchroot",
};

const char *syscall_name(long number)
{
    if (number >= FIRST_SHARED && (size_t)(number - FIRST_SHARED) < COUNT_OF(shared_names))
        return shared_names[number - FIRST_SHARED];
    bool listed = number >= 0 && (size_t)number < COUNT_OF(names) && names[number];
    return listed ? names[number] : "unknown";
}

bool system_calls_equal(const struct system_call *a, const struct system_call *b)
{
    return a->running == b->running && a->number == b->number && a->sp == b->sp && a->pc == b->pc &&
           (a->number == NO_SYSTEM_CALL || memcmp(a->args, b->args, sizeof(a->args)) == 0);
}
