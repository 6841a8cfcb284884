#include "target/access.h"

#include "arch/cpu.h"
#include "target/procfs.h"
#include "target/task.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define STOP_EACH_HINT                                                                             \
    "--stop each works without it, but pauses every thread, and calls such as epoll_wait "         \
    "then fail with EINTR"

static bool has(const struct task_status *status, int capability)
{
    return status->effective >> capability & 1;
}

static bool same_owner(const struct task_status *self, const struct task_status *target)
{
    for (int i = 0; i < 3; i++)
        if (target->uid[i] != self->uid[0] || target->gid[i] != self->gid[0])
            return false;
    return true;
}

/* The kernel gives the files of a process that is not dumpable to root. */
static bool is_dumpable(pid_t pid, const struct task_status *target)
{
    AUTO_CLOSE int fd = procfs_open(O_PATH, "%d/status", pid);
    struct stat info;
    return fd < 0 || fstat(fd, &info) < 0 || info.st_uid == target->uid[1];
}

static char *explain_other_owner(const struct task_status *self, const struct task_status *target)
{
    if (self->uid[1] == 0)
        return xstrdup("pmp is root but lacks CAP_SYS_PTRACE; in a container, add that "
                       "capability (docker: --cap-add SYS_PTRACE)");
    const struct passwd *user = getpwuid(target->uid[1]);
    return xasprintf("it belongs to another user or group (%s, uid %u, gid %u); run pmp as that "
                     "user, with sudo, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
                     user ? user->pw_name : "no name", target->uid[1], target->gid[1]);
}

static char *explain_yama(bool privileged)
{
    char scope[8];
    procfs_read(scope, sizeof(scope), "sys/kernel/yama/ptrace_scope");
    if (scope[0] == '3')
        return xstrdup("Yama forbids all tracing (kernel.yama.ptrace_scope is 3); set it lower "
                       "and reboot");
    if (privileged || (scope[0] != '1' && scope[0] != '2'))
        return NULL;
    return xasprintf("Yama restricts tracing (kernel.yama.ptrace_scope is %c); run pmp with "
                     "sudo%s, or set that sysctl to 0",
                     scope[0], scope[0] == '1' ? ", start the program with pmp -- COMMAND" : "");
}

/* Follows the order of the kernel's own checks. */
static char *explain_refusal(pid_t pid, enum access_step step)
{
    struct task_status self, target;
    if (pid_read_status(getpid(), &self) || pid_read_status(pid, &target))
        return xstrdup("/proc hides it (the mount option hidepid); run pmp as its owner, or with "
                       "sudo");

    bool privileged = has(&self, CAP_SYS_PTRACE);
    bool owner = same_owner(&self, &target), dumpable = is_dumpable(pid, &target);
    if (!privileged && !owner)
        return explain_other_owner(&self, &target);
    if (!privileged && !dumpable)
        return xstrdup("it is not dumpable (it changed its user, or asked for that with prctl), "
                       "so only CAP_SYS_PTRACE opens it; run pmp with sudo");
    if (!privileged && (target.permitted & ~self.permitted))
        return xstrdup("it has capabilities that pmp lacks, so pmp needs CAP_SYS_PTRACE; run pmp "
                       "with sudo, or add that capability to its container");

    bool reads_any_file = has(&self, CAP_DAC_READ_SEARCH) || has(&self, CAP_DAC_OVERRIDE);
    if (step <= ACCESS_CALLS && !reads_any_file && !(owner && dumpable))
        return xstrdup("its files in /proc belong to another user, so pmp needs "
                       "CAP_DAC_READ_SEARCH besides CAP_SYS_PTRACE; " STOP_EACH_HINT);
    char *yama = explain_yama(privileged);
    if (yama)
        return yama;

    const char *filter = self.seccomp ? "a seccomp filter on pmp" : "a security module";
    if (step == ACCESS_MEMORY)
        return xasprintf("%s refuses process_vm_readv, and /proc/%d/mem cannot be read; allow "
                         "either; " STOP_EACH_HINT,
                         filter, pid);
    if (step == ACCESS_TRACE && self.seccomp)
        return xstrdup("a seccomp filter on pmp refuses ptrace; allow that call (docker: --cap-add "
                       "SYS_PTRACE), or use --stop none");
    return xstrdup("a security module (AppArmor, SELinux) or a user namespace denies access; look "
                   "in the audit log, or run pmp as root on the host");
}

char *access_explain(pid_t pid, enum access_step step, int error)
{
    char self[PATH_MAX];
    if (procfs_readlink(self, "self"))
        return xstrdup("/proc is not mounted for this pid namespace; mount it");
    if (error == -ESRCH && kill(pid, 0) < 0 && errno == ESRCH)
        return xstrdup("no such process");
    if (error == -ESRCH && step != ACCESS_FIND)
        return xstrdup("it has exited, and is a zombie until its parent waits for it");
    if (error == -EMFILE)
        return xstrdup("pmp may not open enough files for so many processes; raise ulimit -Hn");
    if (error == -ENOEXEC)
        return xstrdup("it is a 32-bit program; pmp unwinds only " CPU_NAME " code");
    if (error == -ENOENT && step == ACCESS_CALLS)
        return xstrdup("this kernel has no /proc/PID/task/TID/syscall; " STOP_EACH_HINT);
    if (error == -EACCES || error == -EPERM || error == -ESRCH || error == -ENOSYS)
        return explain_refusal(pid, step);
    return xstrdup(strerror(-error));
}
