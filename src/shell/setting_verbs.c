/* The shell's commands for filters and other settings. */
#include "shell/verb.h"

#include "cli/command_line.h"
#include "target/task.h"
#include "util/parse.h"
#include "util/words.h"
#include "write/table.h"

#include <stdlib.h>

/* The words of `attach` are a command line, except that those before any option need no -p or -b.
 */
bool verb_attach(struct shell *shell, const struct request *request, struct error *error)
{
    AUTO_FREE name_list line = {0};
    VEC_PUSH(line, "pmp");
    VEC_PUSH(line, "shell");
    bool bare = true;
    VEC_FOR (word, request->words) {
        bare = bare && **word != '-';
        if (bare)
            VEC_PUSH(line, (*word)[strspn(*word, "0123456789,")] ? "-b" : "-p");
        VEC_PUSH(line, *word);
    }
    CLEANUP(options_deinit) struct options given;
    if (!command_line_parse(&given, (int)line.count, (char **)line.items, error))
        return false;
    if (!names_target(&given.sample.capture.processes))
        return fail(error, "attach needs a process id or a program's name");
    if (!shell_attach(shell, &given, error))
        return false;
    shell_clear(shell);
    return true;
}

bool verb_filter(struct shell *shell, const struct request *request, struct error *error)
{
    return shell_set(shell, setting_named(request->verb->name),
                     *request->text ? request->text : NULL, error);
}

/* Whether the next `sample` would see that thread. */
static bool is_in_target(const struct shell *shell, pid_t tid)
{
    const struct process_choice *target = &shell->options.sample.capture.processes;
    struct task_status status;
    if (shell->is_loaded || pid_read_status(tid, &status) != 0)
        return false;
    if (pid_list_has(&target->pids, status.process))
        return true;
    AUTO_FREE pid_list named = finder_list(&target->query, &(pid_list){0});
    struct task_stat stat;
    for (pid_t pid = status.process;
         !pid_list_has(&target->pids, pid) && !pid_list_has(&named, pid); pid = stat.parent)
        if (!target->children || pid_read_stat(pid, &stat) != 0)
            return false;
    return true;
}

/*
 * Returns the thread id that the text spells, or 0 if it is to be read as a pattern. A number is
 * a pattern if it is part of a sampled thread's name, as in worker-12, or if no thread has that id.
 */
static pid_t thread_id_in(const struct shell *shell, const char *text)
{
    uint64_t tid;
    if (parse_count(text, INT_MAX, &tid) != 0 || !tid)
        return 0;
    const struct profile *profile = shell->profile;
    bool was_sampled = false;
    for (uint32_t id = 0; profile && id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        if (strstr(profile_string(profile, context->name), text))
            return 0;
        was_sampled |= context->tid == (pid_t)tid;
    }
    return was_sampled || is_in_target(shell, (pid_t)tid) ? (pid_t)tid : 0;
}

bool verb_thread(struct shell *shell, const struct request *request, struct error *error)
{
    pid_t tid = thread_id_in(shell, request->text);
    return tid ? shell_set_thread(shell, tid, error) : verb_filter(shell, request, error);
}

static bool set_flag(struct shell *shell, const struct option_spec *spec, const char *value,
                     struct error *error)
{
    bool off = strcmp(value, "off") == 0;
    if (off || !*value || strcmp(value, "on") == 0)
        return shell_set(shell, spec, off ? NULL : value, error);
    return fail(error, "%s is either on or off", spec->name);
}

bool verb_active(struct shell *shell, const struct request *request, struct error *error)
{
    return set_flag(shell, setting_named("active"), request->text, error);
}

static const struct option_spec *find_setting(const char *name, struct error *error)
{
    struct guess guess = {.typed = name};
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (setting_can_be_set(spec) && strcmp(spec->name, name) == 0)
            return spec;
        if (setting_can_be_set(spec))
            guess_consider(&guess, spec->name);
    }
    if (setting_named(name))
        fail(error, "%s belongs to the target; give it to attach, as --%s", name, name);
    else if (guess.best)
        fail(error, "unknown setting '%.40s'; did you mean %s?", name, guess.best);
    else
        fail(error, "unknown setting '%.40s'; set lists them", name);
    return NULL;
}

static void list_settings(const struct shell *shell, const struct option_spec *only)
{
    CLEANUP(table_deinit) struct table table;
    table_init(&table, "<<<", "setting|value|meaning");
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!setting_can_be_set(spec) || (only && spec != only))
            continue;
        AUTO_FREE struct text value = {0};
        VEC_FOR (setting, shell->options.given)
            if (setting->spec == spec) {
                text_add(&value, value.length ? "," : "");
                text_add_clean(&value, setting->value ? setting->value : "on");
            }
        if (!value.data && option_may_be_bare(spec))
            text_add(&value, spec->choices->if_bare);
        if (shell->thread && strcmp(spec->name, "thread") == 0)
            text_printf(&value, "%d", shell->thread);
        table_add(&table, "%s", spec->name);
        table_add(&table, "%s", value.data ? value.data : spec->argument ? "" : "off");
        table_add(&table, "%s",
                  spec->letter == 'n' ? "the rounds of sample (default 10; 0 for no limit)"
                                      : spec->help);
    }
    table_write(&table, &shell->out);
}

bool verb_set(struct shell *shell, const struct request *request, struct error *error)
{
    AUTO_FREE char *copy = xstrdup(request->text);
    char *value = copy, *name = words_take_first(&value);
    const struct option_spec *spec = *name ? find_setting(name, error) : NULL;
    if (*name && !spec)
        return false;
    if (!spec || (spec->argument && !*value)) {
        list_settings(shell, spec);
        return true;
    }
    return spec->argument ? shell_set(shell, spec, words_unquote(value), error)
                          : set_flag(shell, spec, value, error);
}

bool verb_reset(struct shell *shell, const struct request *request, struct error *error)
{
    if (!*request->text)
        return shell_reset_view(shell, error);
    const struct option_spec *spec = find_setting(request->text, error);
    return spec && shell_set(shell, spec, NULL, error);
}
