#include "watch/hook.h"

#include "util/interrupt.h"
#include "util/message.h"
#include "util/spell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

PRINTF_LIKE(2, 3) static void note_problem(struct hook *hook, const char *format, ...)
{
    AUTO_FREE char *problem = NULL;
    FORMAT_INTO(problem, format);
    message_warn("the command of --exec %s", problem);
    bool is_in_line = hook->output.length && hook->output.data[hook->output.length - 1] != '\n';
    text_printf(&hook->output, "%s[pmp: the command %s]\n", is_in_line ? "\n" : "", problem);
}

char *hook_skip(const char *why)
{
    struct hook none = {0};
    note_problem(&none, "was not run, as %s", why);
    return none.output.data;
}

/*
 * The command runs in a process group of its own, beside a guard. The guard waits on a pipe that
 * only pmp holds open, and kills the group when that closes, so the command cannot outlive a pmp
 * that was killed. The guard is started from a subshell so that it is no child of the command,
 * which might wait for all of its children.
 */
static const char guarded_command[] =
    "(trap '' HUP INT TERM; { read -r _ <&3; kill -s KILL 0; } &) 3<&0 >/dev/null 2>&1;"
    "exec /bin/sh -c \"$1\" sh </dev/null";

/* Returns 0 or an errno. */
static int spawn(pid_t *pid, const char *command, int guard_pipe, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, guard_pipe, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none = signal_set(0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    const char *words[] = {"sh", "-c", guarded_command, "sh", command, NULL};
    int cause = posix_spawn(pid, "/bin/sh", &files, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

static void forget_process(struct hook *hook)
{
    close_descriptor(&hook->pipe);
    close_descriptor(&hook->guard_pipe);
    hook->pid = 0;
}

void hook_start(struct hook *hook, const char *command, pid_t target, int64_t time,
                const char *reason)
{
    AUTO_FREE char *id = xasprintf("%d", target);
    setenv("PMP_PID", id, true);
    setenv("PMP_TIME", spell_date(time).text, true);
    setenv("PMP_REASON", reason, true);
    int output[2] = {-1, -1}, guard[2] = {-1, -1};
    int cause = pipe2(output, O_CLOEXEC) < 0 || pipe2(guard, O_CLOEXEC) < 0
                    ? errno
                    : spawn(&hook->pid, command, guard[0], output[1]);
    close_descriptor(&output[1]);
    close_descriptor(&guard[0]);
    hook->pipe = output[0];
    hook->guard_pipe = guard[1];
    hook->deadline = clock_now() + HOOK_MOST_TIME;
    if (cause) {
        forget_process(hook);
        note_problem(hook, "could not be started: %s", strerror(cause));
        return;
    }
    fcntl(hook->pipe, F_SETFL, O_NONBLOCK);
    fcntl(hook->pipe, F_SETPIPE_SZ, HOOK_MOST_OUTPUT / 4);
}

/* Returns false at the end of the output. A NUL becomes a blank, as it would end the text. */
static bool read_output(struct hook *hook)
{
    char bytes[16 << 10];
    ssize_t size = 1;
    while (hook->output.length <= HOOK_MOST_OUTPUT &&
           (size = read(hook->pipe, bytes, sizeof(bytes))) > 0) {
        for (char *nul; (nul = memchr(bytes, '\0', (size_t)size));)
            *nul = ' ';
        text_append(&hook->output, bytes, (size_t)size);
    }
    return size != 0;
}

/* The command is reaped only after the kill, as until then no other process can get its id. The
 * wait is bounded, since a command that is stuck in the kernel does not die. */
static void kill_group(struct hook *hook)
{
    kill(-hook->pid, SIGKILL);
    for (int tries = 0; tries < 20 && waitpid(hook->pid, NULL, WNOHANG) == 0; tries++)
        clock_sleep(500 * MICROSECOND);
    forget_process(hook);
}

bool hook_attend(struct hook *hook)
{
    if (!hook->pid)
        return false;
    siginfo_t end = {0};
    bool is_ours = waitid(P_PID, (id_t)hook->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0;
    bool has_more = read_output(hook);
    if (hook->output.length > HOOK_MOST_OUTPUT) {
        text_cut(&hook->output, HOOK_MOST_OUTPUT);
        note_problem(hook, "was ended at the limit of 1 MiB of output");
    } else if (!has_more && (end.si_pid || !is_ours)) {
        if (end.si_status)
            note_problem(hook,
                         end.si_code == CLD_EXITED ? "exited with status %d" : "died of signal %d",
                         end.si_status);
    } else if (clock_now() >= hook->deadline) {
        note_problem(hook, "was ended at the limit of %d s", (int)(HOOK_MOST_TIME / SECOND));
    } else {
        return true;
    }
    kill_group(hook);
    return false;
}

void hook_end(struct hook *hook, int64_t patience)
{
    for (int64_t until = clock_now() + patience; hook_attend(hook); clock_sleep(10 * MILLISECOND))
        if (clock_now() >= until) {
            note_problem(hook, "was ended early, as its stall had to be stored");
            kill_group(hook);
        }
}

char *hook_take_output(struct hook *hook)
{
    struct text clean = {0};
    text_add_clean_lines(&clean, hook->output.data ? hook->output.data : "");
    free(hook->output.data);
    hook->output = (struct text){0};
    return clean.data;
}
