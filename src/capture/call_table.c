#include "capture/call_table.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* Older headers lack these. */
enum { URING_GETEVENTS = 1, URING_EXT_ARG = 8, LAST_WAIT_ID_TYPE = 3 };

static void lift_timeout_if(bool is_endless, struct call_class *found)
{
    if (is_endless)
        found->effect = EFFECT_EINTR;
}

static void refine_epoll_wait(const uint64_t *args, struct call_class *found)
{
    lift_timeout_if((int)args[3] < 0, found);
}

static void refine_timeout_third(const uint64_t *args, struct call_class *found)
{
    lift_timeout_if(!args[2], found);
}

static void refine_timeout_fourth(const uint64_t *args, struct call_class *found)
{
    lift_timeout_if(!args[3], found);
}

static void refine_io_pgetevents(const uint64_t *args, struct call_class *found)
{
    if (args[1] > 1)
        found->pieces = PIECES_OF_EVENTS;
}

static void refine_io_getevents(const uint64_t *args, struct call_class *found)
{
    lift_timeout_if(!args[4], found);
    refine_io_pgetevents(args, found);
}

/* Once it has submitted anything, or has any completion, it reports success without waiting. */
static void refine_io_uring_enter(const uint64_t *args, struct call_class *found)
{
    uint32_t to_submit = (uint32_t)args[1], to_complete = (uint32_t)args[2];
    lift_timeout_if(!(args[3] & URING_EXT_ARG), found);
    if ((args[3] & URING_GETEVENTS) && to_complete > (to_submit ? 0 : 1))
        found->pieces = PIECES_OF_EVENTS;
}

static void refine_futex(const uint64_t *args, struct call_class *found)
{
    /* Once it has been moved to the lock's queue, it gives up with EAGAIN. */
    if (((int)args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_REQUEUE_PI)
        found->effect = EFFECT_ENDS_EARLY;
    else if (args[3])
        found->effect = EFFECT_RESUMED_BY_RESTART_SYSCALL;
}

/*
 * /proc does not tell a call made with x86's `int 0x80`, which has other numbers. Only one of those
 * is fragile and passes for a call that is resumed: io_getevents, which has waitid's number.
 */
static void refine_waitid(const uint64_t *args, struct call_class *found)
{
    if ((uint32_t)args[0] > LAST_WAIT_ID_TYPE)
        found->effect = EFFECT_FRAGILE;
}

/* A small write to a pipe or a Unix socket is all or nothing. */
static void refine_write(const uint64_t *args, struct call_class *found)
{
    if (args[2] <= PIPE_BUF)
        found->pieces = PIECES_NONE;
}

/* With an offset it writes to a file, and not to a pipe or a socket. */
static void refine_pwritev2(const uint64_t *args, struct call_class *found)
{
    if ((int64_t)args[3] != -1)
        found->pieces = PIECES_NONE;
}

/* The data may have left with the SYN, and a second run would send it twice. */
static void spare_fast_open(uint64_t flags, struct call_class *found)
{
    if (flags & MSG_FASTOPEN)
        found->effect = EFFECT_FRAGILE;
}

static void refine_sendto(const uint64_t *args, struct call_class *found)
{
    refine_write(args, found);
    spare_fast_open(args[3], found);
}

static void refine_sendmsg(const uint64_t *args, struct call_class *found)
{
    spare_fast_open(args[2], found);
}

static void refine_sendmmsg(const uint64_t *args, struct call_class *found)
{
    spare_fast_open(args[3], found);
}

static void refine_recvfrom(const uint64_t *args, struct call_class *found)
{
    if (args[3] & MSG_WAITALL)
        found->pieces = PIECES_OF_DATA;
}

static void refine_recvmsg(const uint64_t *args, struct call_class *found)
{
    if (args[2] & MSG_WAITALL)
        found->pieces = PIECES_OF_DATA;
}

static void refine_recvmmsg(const uint64_t *args, struct call_class *found)
{
    if ((args[3] & MSG_WAITALL) || ((uint32_t)args[2] > 1 && !(args[3] & MSG_WAITFORONE)))
        found->pieces = PIECES_OF_EVENTS;
}

/* The modes beyond these move or remove data. */
static void refine_fallocate(const uint64_t *args, struct call_class *found)
{
    if ((int)args[1] & ~FALLOC_FL_KEEP_SIZE)
        found->effect = EFFECT_UP_TO_FILE_SYSTEM;
}

/* Each driver does as it likes. These requests are those of terminals, which wait for output. */
static void refine_ioctl(const uint64_t *args, struct call_class *found)
{
    switch ((uint32_t)args[1]) {
    case TCSBRK: /* tcdrain, or with 0 tcsendbreak, which lasts for a set time */
        found->effect = args[2] ? EFFECT_EINTR : EFFECT_EINTR_TIMED;
        break;
    case TCSBRKP:
        found->effect = EFFECT_EINTR_TIMED;
        break;
    case TIOCSBRK:
    case TIOCSETD:
        found->effect = EFFECT_EINTR;
        break;
    case TCSETSW:
    case TCSETSF:
        found->effect = EFFECT_REPEATED;
        break;
    default:
        break;
    }
}

#define ROW(effect, pieces, refine, names)                                                         \
    {                                                                                              \
        names, {EFFECT_##effect, PIECES_##pieces}, refine                                          \
    }

const struct call_row call_table[] = {
    ROW(RESUMED, NONE, NULL,
        "futex_wait futex_waitv pause ppoll pselect6 restart_syscall rt_sigsuspend select wait4"),
    ROW(RESUMED, NONE, refine_futex, "futex"),
    ROW(RESUMED, NONE, refine_waitid, "waitid"),
    ROW(RESUMED_BY_RESTART_SYSCALL, NONE, NULL, "clock_nanosleep nanosleep poll"),

    /* The calls that open wait for the other end of a FIFO, or for a lease. */
    ROW(REPEATED, NONE, NULL,
        "add_key clone clone3 creat execve execveat fcntl flock fork keyctl mq_timedreceive "
        "mq_timedsend msgrcv msgsnd open open_by_handle_at openat openat2 ptrace request_key "
        "syslog tee vfork vmsplice"),
    ROW(REPEATED, NONE, refine_io_pgetevents, "io_pgetevents"),

    ROW(EINTR, NONE, NULL, "perf_event_open semop"),
    ROW(EINTR, NONE, refine_fallocate, "fallocate"), /* on tmpfs, in some kernels */
    ROW(EINTR_TIMED, NONE, refine_epoll_wait, "epoll_pwait epoll_wait"),
    ROW(EINTR_TIMED, NONE, refine_timeout_third, "rt_sigtimedwait"),
    ROW(EINTR_TIMED, NONE, refine_timeout_fourth, "epoll_pwait2 semtimedop"),
    ROW(EINTR_TIMED, NONE, refine_io_getevents, "io_getevents"),
    ROW(EINTR_TIMED, NONE, refine_io_uring_enter, "io_uring_enter"),

    /* The arguments do not tell a socket that has a timeout, so these are classed for one. */
    ROW(EINTR_TIMED, NONE, NULL, "accept accept4 preadv2 read readv"),
    ROW(EINTR_TIMED, NONE, refine_recvfrom, "recvfrom"),
    ROW(EINTR_TIMED, NONE, refine_recvmsg, "recvmsg"),
    ROW(EINTR_TIMED, NONE, refine_recvmmsg, "recvmmsg"),
    ROW(EINTR_TIMED, OF_DATA, NULL, "sendfile splice writev"),
    ROW(EINTR_TIMED, OF_DATA, refine_write, "write"),
    ROW(EINTR_TIMED, OF_DATA, refine_pwritev2, "pwritev2"),
    ROW(EINTR_TIMED, OF_DATA, refine_sendto, "sendto"),
    ROW(EINTR_TIMED, OF_DATA, refine_sendmsg, "sendmsg"),
    ROW(EINTR_TIMED, OF_DATA, refine_sendmmsg, "sendmmsg"),
    ROW(EINTR_CONNECTING, NONE, NULL, "connect"),

    /* The calls that close stop lingering over unsent data. They must never be run again. */
    ROW(ENDS_EARLY, NONE, NULL, "close close_range dup2 dup3 getdents getdents64 getrandom"),
    ROW(ENDS_EARLY, OF_DATA, NULL, "copy_file_range"),

    ROW(FRAGILE, NONE, refine_ioctl, "ioctl"),
    ROW(FRAGILE, NONE, NULL,
        "bpf delete_module finit_module fsconfig init_module io_uring_register kexec_file_load "
        "kexec_load mount reboot swapoff swapon umount2"),

    ROW(UP_TO_FILE_SYSTEM, NONE, NULL,
        "access acct chdir chmod chown chroot faccessat faccessat2 fadvise64 fanotify_mark fchdir "
        "fchmod fchmodat fchmodat2 fchown fchownat fchroot fdatasync fgetxattr file_getattr "
        "file_setattr flistxattr fremovexattr fsetxattr fspick fstat fstatfs fsync ftruncate "
        "futimesat getxattr getxattrat inotify_add_watch io_submit lchown lgetxattr link linkat "
        "listxattr listxattrat llistxattr lremovexattr lseek lsetxattr lstat mkdir mkdirat mknod "
        "mknodat mount_setattr move_mount msync name_to_handle_at newfstatat open_tree "
        "open_tree_attr pivot_root pread64 preadv pwrite64 pwritev quotactl quotactl_fd readahead "
        "readlink readlinkat removexattr removexattrat rename renameat renameat2 rmdir setxattr "
        "setxattrat stat statfs statx symlink symlinkat sync sync_file_range syncfs truncate "
        "unlink unlinkat uselib ustat utime utimensat utimes"),

    /* Memory */
    ROW(NONE, NONE, NULL,
        "brk cachestat get_mempolicy madvise map_shadow_stack mbind membarrier memfd_create "
        "memfd_secret migrate_pages mincore mlock mlock2 mlockall mmap move_pages mprotect mremap "
        "mseal munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect process_madvise "
        "process_mrelease process_vm_readv process_vm_writev remap_file_pages set_mempolicy "
        "set_mempolicy_home_node userfaultfd"),
    /* Processes, threads and scheduling */
    ROW(NONE, NONE, NULL,
        "arch_prctl exit exit_group futex_requeue futex_wake get_robust_list get_thread_area "
        "getcpu getcwd getpgid getpgrp getpid getppid getpriority getrlimit getrusage getsid "
        "gettid ioprio_get ioprio_set kcmp listns modify_ldt personality pidfd_getfd pidfd_open "
        "prctl prlimit64 rseq rseq_slice_yield sched_get_priority_max sched_get_priority_min "
        "sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval "
        "sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield "
        "set_robust_list set_thread_area set_tid_address setns setpgid setpriority setrlimit "
        "setsid times umask unshare uprobe uretprobe"),
    /* Credentials */
    ROW(NONE, NONE, NULL,
        "capget capset getegid geteuid getgid getgroups getresgid getresuid getuid "
        "landlock_add_rule landlock_create_ruleset landlock_restrict_self lsm_get_self_attr "
        "lsm_list_modules lsm_set_self_attr seccomp setfsgid setfsuid setgid setgroups setregid "
        "setresgid setresuid setreuid setuid"),
    /* Signals and time */
    ROW(NONE, NONE, NULL,
        "adjtimex alarm clock_adjtime clock_getres clock_gettime clock_settime getitimer "
        "gettimeofday kill pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask "
        "rt_sigqueueinfo rt_sigreturn rt_tgsigqueueinfo setitimer settimeofday sigaltstack "
        "signalfd signalfd4 tgkill time timer_create timer_delete timer_getoverrun timer_gettime "
        "timer_settime timerfd_create timerfd_gettime timerfd_settime tkill"),
    /* Descriptors, sockets and IPC */
    ROW(NONE, NONE, NULL,
        "bind dup epoll_create epoll_create1 epoll_ctl eventfd eventfd2 fanotify_init getpeername "
        "getsockname getsockopt inotify_init inotify_init1 inotify_rm_watch io_cancel io_destroy "
        "io_setup io_uring_setup listen mq_getsetattr mq_notify mq_open mq_unlink msgctl msgget "
        "pipe pipe2 semctl semget setsockopt shmat shmctl shmdt shmget shutdown socket socketpair"),
    /* The system */
    ROW(NONE, NONE, NULL,
        "fsmount fsopen ioperm iopl listmount setdomainname sethostname statmount sysfs sysinfo "
        "uname vhangup"),
    /* Removed, or never there */
    ROW(NONE, NONE, NULL,
        "_sysctl afs_syscall create_module epoll_ctl_old epoll_wait_old get_kernel_syms getpmsg "
        "lookup_dcookie nfsservctl putpmsg query_module security tuxcall vserver"),
};

const size_t call_table_size = sizeof(call_table) / sizeof(*call_table);

static bool has_name(const struct call_row *row, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = row->names; length && (at = strstr(at, name)); at += length)
        if ((at == row->names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

const struct call_row *call_table_find(const char *name)
{
    static const struct call_row unknown = ROW(FRAGILE, NONE, NULL, "");
    for (const struct call_row *row = call_table; row < call_table + call_table_size; row++)
        if (has_name(row, name))
            return row;
    return &unknown;
}

struct call_class call_row_classify(const struct call_row *row, const uint64_t *args)
{
    struct call_class found = row->usual;
    if (row->refine)
        row->refine(args, &found);
    return found;
}
