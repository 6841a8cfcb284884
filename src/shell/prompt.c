#include "shell/prompt.h"

#include "shell/completion.h"
#include "target/task.h"
#include "util/interrupt.h"
#include "util/words.h"

#include <fcntl.h>
#include <readline/history.h>
#include <readline/readline.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000 };

/* Under sudo, the home folder can be somebody else's; pmp then keeps no history. */
static char *make_history_file(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    bool has_state = state && *state == '/';
    if (!has_state && (!home || *home != '/'))
        return NULL;
    char *path = has_state ? xasprintf("%s/pmp/history", state)
                           : xasprintf("%s/.local/state/pmp/history", home);
    struct stat info = {0};
    bool is_own = true;
    for (char *slash = path; is_own && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
        is_own = stat(path, &info) == 0 && (info.st_uid == geteuid() || info.st_uid == 0);
    }
    AUTO_CLOSE int fd =
        is_own ? open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600) : -1;
    if (fd >= 0)
        return path;
    free(path);
    return NULL;
}

static int drop_line_on_interrupt(void)
{
    if (!interrupt_requested())
        return 0;
    interrupt_forgive();
    rl_crlf();
    rl_replace_line("", 1);
    rl_on_new_line();
    rl_redisplay();
    return 0;
}

char *prompt_begin(const struct shell *shell)
{
    rl_readline_name = "pmp";
    rl_signal_event_hook = drop_line_on_interrupt;
    rl_change_environment = 0;
    rl_outstream = isatty(STDOUT_FILENO) ? stdout : stderr;
    completion_install(shell);
    stifle_history(HISTORY_LINES);
    char *history_path = make_history_file();
    if (history_path) {
        history_truncate_file(history_path, HISTORY_LINES);
        read_history(history_path);
    }
    return history_path;
}

static void add_subject(const struct shell *shell, struct text *prompt)
{
    if (shell->is_loaded) {
        text_printf(prompt, " %s", basename(shell->sources.items[0].name));
        if (shell->sources.count > 1)
            text_printf(prompt, "+%zu", shell->sources.count - 1);
        return;
    }
    const struct process_query *query = &shell->options.sample.capture.processes.query;
    VEC_FOR (name, query->names)
        text_printf(prompt, " %s", basename(*name));
    if (query->cgroup)
        text_printf(prompt, " %s", basename(query->cgroup));
    const pid_list *pids = &shell->options.sample.capture.processes.pids;
    if (!pids->count)
        return;
    struct task_stat stat;
    bool lives = pid_read_stat(pids->items[0], &stat) == 0;
    text_printf(prompt, " %s-%d", lives ? stat.name : "ended", pids->items[0]);
    if (pids->count > 1)
        text_printf(prompt, "+%zu", pids->count - 1);
}

static char *spell_prompt(const struct shell *shell)
{
    AUTO_FREE struct text prompt = {0};
    text_add(&prompt, "pmp");
    add_subject(shell, &prompt);
    const char *gap = " [";
    if (shell->thread) {
        text_printf(&prompt, " [thread=%d", shell->thread);
        gap = " ";
    }
    VEC_FOR (setting, shell->options.given)
        if (setting_kind(setting->spec) == SETTING_VIEW) {
            text_printf(&prompt, "%s%s", gap, setting->spec->name);
            if (setting->value)
                text_printf(&prompt, "=%s", setting->value);
            gap = " ";
        }
    text_add(&prompt, gap[1] ? "> " : "]> ");
    struct text clean = {0};
    text_add_clean(&clean, prompt.data);
    return clean.data;
}

char *prompt_read(const struct shell *shell, const char *history_path)
{
    AUTO_FREE char *prompt = spell_prompt(shell);
    char *line = readline(prompt);
    if (!line) {
        fputc('\n', rl_outstream);
        return NULL;
    }
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (line[strspn(line, BLANKS)] && (!last || strcmp(last->line, line) != 0)) {
        add_history(line);
        if (history_path)
            append_history(1, history_path);
    }
    return line;
}
