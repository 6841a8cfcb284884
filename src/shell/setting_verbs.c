/* The shell's commands for filters and other settings. */
#include "shell/verb.h"

#include "shell/thread_id.h"
#include "util/words.h"
#include "write/table.h"

#include <stdlib.h>

bool verb_filter(struct shell *shell, const struct request *request, struct error *error)
{
    return shell_set(shell, setting_named(request->verb->name),
                     *request->text ? request->text : NULL, error);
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
        VEC_FOR (setting, shell->settings)
            if (setting->spec == spec) {
                text_add(&value, value.length ? "," : "");
                text_add_clean(&value, setting_value(setting));
            }
        if (!value.data && strcmp(spec->name, "queries") == 0)
            text_add(&value, "shape");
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
    if (!*request->text) {
        return shell_reset_view(shell, error);
    }
    const struct option_spec *spec = find_setting(request->text, error);
    return spec && shell_set(shell, spec, NULL, error);
}
