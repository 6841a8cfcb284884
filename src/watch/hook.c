#include "watch/hook.h"

#include "util/message.h"
#include "util/spell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

PRINTF_LIKE(2, 3) static void note_trouble(struct hook *hook, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *trouble = xvasprintf(format, args);
    va_end(args);
    message_warn("the command of --exec %s", trouble);
    bool is_in_line = hook->output.length && hook->output.data[hook->output.length - 1] != '\n';
    text_printf(&hook->output, "%s[pmp: the command %s]\n", is_in_line ? "\n" : "", trouble);
}

char *hook_skip(const char *why)
{
    struct hook none = {0};
    note_trouble(&none, "was not run, as %s", why);
    return none.output.data;
}

/* Returns 0 or an errno. */
static int spawn(pid_t *pid, const char *command, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    const char *words[] = {"sh", "-c", command, NULL};
    int cause = posix_spawn(pid, "/bin/sh", &files, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

void hook_start(struct hook *hook, const char *command, pid_t target, int64_t time,
                const char *reason)
{
    AUTO_FREE char *id = xasprintf("%d", target);
    setenv("PMP_PID", id, true);
    setenv("PMP_TIME", spell_date(time).text, true);
    setenv("PMP_REASON", reason, true);
    int ends[2] = {-1, -1};
    int cause = pipe2(ends, O_CLOEXEC) < 0 ? errno : spawn(&hook->pid, command, ends[1]);
    close_descriptor(&ends[1]);
    hook->pipe = ends[0];
    hook->deadline = clock_now() + HOOK_MOST_TIME;
    if (cause) {
        hook->pid = 0;
        close_descriptor(&hook->pipe);
        note_trouble(hook, "could not be started: %s", strerror(cause));
        return;
    }
    fcntl(hook->pipe, F_SETFL, O_NONBLOCK);
    fcntl(hook->pipe, F_SETPIPE_SZ, HOOK_MOST_OUTPUT / 4);
}

/* Returns false at the end of the output. A NUL would end the text. */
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

/* Its id cannot pass to a stranger before it is reaped. One that is stuck in the kernel never is.
 */
static void kill_group(struct hook *hook)
{
    kill(-hook->pid, SIGKILL);
    for (int tries = 0; tries < 20 && waitpid(hook->pid, NULL, WNOHANG) == 0; tries++)
        clock_sleep(500 * MICROSECOND);
    close_descriptor(&hook->pipe);
    hook->pid = 0;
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
        note_trouble(hook, "was ended at the limit of 1 MiB of output");
    } else if (!has_more && (end.si_pid || !is_ours)) {
        if (end.si_status)
            note_trouble(hook,
                         end.si_code == CLD_EXITED ? "exited with status %d" : "died of signal %d",
                         end.si_status);
    } else if (clock_now() >= hook->deadline) {
        note_trouble(hook, "was ended at the limit of %d s", (int)(HOOK_MOST_TIME / SECOND));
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
            note_trouble(hook, "was ended early, as its stall had to be stored");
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
