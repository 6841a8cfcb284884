#include "shell/state.h"

#include "cli/command_line.h"
#include "job/merge.h"
#include "job/renaming.h"
#include "profile/derive.h"
#include "util/message.h"

#include <stdlib.h>

enum setting_kind setting_kind(const struct option_spec *spec)
{
    while (!spec->heading)
        spec--;
    return strcmp(spec->heading, "Targets") == 0    ? SETTING_TARGET
           : strcmp(spec->heading, "Sampling") == 0 ? SETTING_SAMPLING
           : strcmp(spec->heading, "Names") == 0    ? SETTING_NAMES
                                                    : SETTING_VIEW;
}

/* Those that every command takes, such as --quiet, are not for changing midway. */
static bool is_setting(const struct option_spec *spec)
{
    return option_applies(spec, COMMAND_SHELL) && !option_applies(spec, COMMAND_RUNS);
}

const struct option_spec *setting_named(const char *name)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (is_setting(spec) && strcmp(spec->name, name) == 0)
            return spec;
    return NULL;
}

const char *setting_value(const struct setting *setting)
{
    const char *equals = strchr(setting->word, '=');
    return equals ? equals + 1 : "on";
}

bool setting_can_be_set(const struct option_spec *spec)
{
    return is_setting(spec) && setting_kind(spec) != SETTING_TARGET;
}

name_list settings_as_command(const setting_list *settings)
{
    name_list words = {0};
    VEC_PUSH(words, "pmp");
    VEC_PUSH(words, "shell");
    VEC_FOR (setting, *settings)
        VEC_PUSH(words, setting->word);
    return words;
}

static void add_setting(setting_list *settings, const struct option_spec *spec, const char *value)
{
    VEC_PUSH(*settings,
             (struct setting){spec, spec->argument ? xasprintf("--%s=%s", spec->name, value)
                                                   : xasprintf("--%s", spec->name)});
}

static void settings_deinit(setting_list *settings)
{
    VEC_FOR (setting, *settings)
        free(setting->word);
    free(settings->items);
}

/* All settings but one, and but those of one kind. */
static setting_list copy_without(const struct shell *shell, const struct option_spec *spec,
                                 int kind)
{
    setting_list copy = {0};
    VEC_FOR (setting, shell->settings)
        if (setting->spec != spec && (int)setting_kind(setting->spec) != kind)
            add_setting(&copy, setting->spec, setting_value(setting));
    return copy;
}

static bool can_be_sampled(const struct sample_settings *settings, struct error *error)
{
    struct sampler *sampler = sampler_create(settings, error);
    sampler_destroy(sampler);
    return sampler != NULL;
}

/* The thread that the user has picked, if any, takes the place of those that -t gave. */
static void pick_thread(struct shell *shell, pid_t tid)
{
    struct view *view = &shell->options.outputs.view;
    const pid_list *given = &shell->options.sample.capture.tids;
    shell->thread = tid;
    view->tids = tid ? &shell->thread : given->items;
    view->tid_count = tid ? 1 : given->count;
}

/* Takes over the settings, and makes them the shell's if they are good. */
static bool adopt(struct shell *shell, setting_list settings, bool new_target, struct error *error)
{
    AUTO_FREE name_list words = settings_as_command(&settings);
    struct options options;
    AUTO_ERROR struct error mistake = {0};
    bool good = command_line_parse(&options, (int)words.count, (char **)words.items, &mistake);
    VEC_FOR (line, mistake.lines) /* here a setting has no dashes */
        fail(error, "%s", *line + (starts_with(*line, "--") ? 2 : 0));
    good = good && (!new_target || can_be_sampled(&options.sample, error));
    options_deinit(good ? &shell->options : &options);
    settings_deinit(good ? &shell->settings : &settings);
    if (!good)
        return false;
    options.verbose = shell->options.verbose;
    options.quiet = shell->options.quiet;
    shell->options = options;
    shell->settings = settings;
    pick_thread(shell, new_target ? 0 : shell->thread);
    if (new_target)
        identities_take(&shell->identities, &options.sample.capture.processes.pids);
    return true;
}

static void rename_samples(struct shell *shell)
{
    CLEANUP(renamer_deinit) struct renamer renamer;
    renamer_init(&renamer, &shell->options.sample.debug, LINES_IF_KNOWN);
    if (shell->profile)
        renamer_apply(&renamer, &shell->profile);
    if (shell->mark)
        renamer_apply(&renamer, &shell->mark);
}

/* To tell hosts apart takes memory for each, so it is not done until it is asked for. */
static bool read_again(struct shell *shell, struct error *error)
{
    struct input_settings inputs = options_inputs(&shell->options);
    struct profile *profile =
        sources_read(shell->sources.items, shell->sources.count, &inputs, NULL, error);
    if (profile) {
        profile_destroy(shell->profile);
        shell->profile = profile;
    }
    return profile != NULL;
}

bool shell_set(struct shell *shell, const struct option_spec *spec, const char *value,
               struct error *error)
{
    bool had_hosts = view_groups_by(&shell->options.outputs.view, BY_HOST);
    bool had_titles = shell->options.sample.capture.titles;
    setting_list settings = copy_without(shell, spec, -1);
    if (value)
        add_setting(&settings, spec, value);
    if (!adopt(shell, settings, false, error))
        return false;
    if (strcmp(spec->name, "thread") == 0)
        pick_thread(shell, 0);
    if (value && setting_kind(spec) == SETTING_NAMES)
        rename_samples(shell);
    if (shell->is_loaded && !had_hosts && view_groups_by(&shell->options.outputs.view, BY_HOST) &&
        !read_again(shell, error))
        return false;
    if (shell->is_loaded && strcmp(spec->name, "sysroot") == 0)
        message_note("sysroot counts from the next load");
    if (shell->profile && strcmp(spec->name, "queries") == 0)
        message_note(
            "queries counts from the next sample or load; the samples at hand stay as they are");
    if (shell->profile && !shell->is_loaded && !had_titles && shell->options.sample.capture.titles)
        message_note("titles are read from the next sample on");
    return true;
}

bool shell_set_thread(struct shell *shell, pid_t tid, struct error *error)
{
    if (!shell_set(shell, setting_named("thread"), NULL, error))
        return false;
    pick_thread(shell, tid);
    return true;
}

bool shell_reset_view(struct shell *shell, struct error *error)
{
    pick_thread(shell, 0);
    return adopt(shell, copy_without(shell, NULL, SETTING_VIEW), false, error);
}

bool shell_has_target(const struct shell *shell)
{
    return names_target(&shell->options.sample.capture.processes);
}

bool shell_attach(struct shell *shell, const struct options *given, struct error *error)
{
    setting_list settings = copy_without(shell, NULL, SETTING_TARGET);
    VEC_FOR (option, given->given)
        if (is_setting(option->spec))
            add_setting(&settings, option->spec, option->value);
    return adopt(shell, settings, names_target(&given->sample.capture.processes), error);
}

bool shell_init(struct shell *shell, const struct options *given, struct error *error)
{
    *shell = (struct shell){.options = {.verbose = given->verbose, .quiet = given->quiet}};
    return shell_attach(shell, given, error);
}

void shell_deinit(struct shell *shell)
{
    shell_clear(shell);
    profile_destroy(shell->mark);
    options_deinit(&shell->options);
    settings_deinit(&shell->settings);
    free(shell->identities.items);
}

void shell_clear(struct shell *shell)
{
    sources_deinit(&shell->sources);
    profile_destroy(shell->profile);
    shell->profile = NULL;
    shell->is_loaded = shell->adds_up = false;
}

bool shell_load(struct shell *shell, const name_list *words, struct error *error)
{
    VEC_FOR (word, *words)
        if (strcmp(*word, "-") == 0)
            return fail_usage(error,
                              "the shell reads its commands from standard input; name a file");
    struct input_settings inputs = options_inputs(&shell->options);
    source_list sources;
    struct profile *profile =
        sources_init(&sources, words, error) && merge_prepare(&sources, &inputs, NULL, error)
            ? sources_read(sources.items, sources.count, &inputs, NULL, error)
            : NULL;
    if (!profile) {
        sources_deinit(&sources);
        return false;
    }
    /* A store is read again to be saved or queried, and may have grown by then. */
    VEC_FOR (source, sources)
        VEC_FOR (run, profile->runs)
            source->selector.highest_id = MAX(source->selector.highest_id, run->id);
    shell_clear(shell);
    shell->sources = sources;
    shell->profile = profile;
    shell->is_loaded = true;
    return true;
}

void shell_add(struct shell *shell, struct profile *run)
{
    if (!shell->adds_up) {
        shell_clear(shell);
        shell->profile = profile_create(true);
        shell->adds_up = true;
    }
    profile_absorb(shell->profile, run, &(struct derivation){0});
    VEC_PUSH(shell->sources, (struct source){.name = xstrdup("the samples"), .profile = run});
}

const struct profile *shell_samples(const struct shell *shell, struct error *error)
{
    if (!shell->profile)
        fail(error, "there are no samples yet; %s",
             shell_has_target(shell) ? "type sample" : "type attach PID and sample, or load FILE");
    return shell->profile;
}

struct profile *shell_functions(const struct shell *shell, bool with_inlined)
{
    const struct view *set = &shell->options.outputs.view;
    struct view view = {
        .rename = set->rename, .kernel = set->kernel, .lines = set->lines || with_inlined};
    return view_apply(&view, shell->profile, SHAPE_FUNCTIONS);
}
