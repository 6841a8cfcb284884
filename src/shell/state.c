#include "shell/state.h"

#include "cli/command_line.h"
#include "history/merge.h"
#include "profile/derive.h"
#include "source/renaming.h"
#include "util/message.h"

#include <stdlib.h>

enum setting_kind setting_kind(const struct option_spec *spec)
{
    /* `pmp runs` stands for the options that every command takes. */
    if (!option_applies(spec, COMMAND_SHELL) || option_applies(spec, COMMAND_RUNS))
        return SETTING_NONE;
    while (!spec->heading)
        spec--;
    return strcmp(spec->heading, "Targets") == 0    ? SETTING_TARGET
           : strcmp(spec->heading, "Sampling") == 0 ? SETTING_SAMPLING
           : strcmp(spec->heading, "Names") == 0    ? SETTING_NAMES
                                                    : SETTING_VIEW;
}

const struct option_spec *setting_named(const char *name)
{
    const struct option_spec *spec = option_named(name);
    return spec && setting_kind(spec) != SETTING_NONE ? spec : NULL;
}

bool setting_can_be_set(const struct option_spec *spec)
{
    return setting_kind(spec) != SETTING_NONE && setting_kind(spec) != SETTING_TARGET;
}

static void add_setting(struct shell *shell, given_list *settings, const struct option_spec *spec,
                        const char *value)
{
    const char *kept = spec->argument ? intern_key(&shell->values,
                                                   intern_add(&shell->values, value, strlen(value)))
                                      : NULL;
    VEC_PUSH(*settings, (struct given_option){spec, kept});
}

/* Copies the settings, except that of `spec` and all of one kind. Either may be NULL or -1. */
static given_list copy_without(const struct shell *shell, const struct option_spec *spec, int kind)
{
    given_list copy = {0};
    VEC_FOR (setting, shell->options.given)
        if (setting->spec != spec && (int)setting_kind(setting->spec) != kind)
            VEC_PUSH(copy, *setting);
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

/* Checks the settings exactly as options are checked. If they are valid, they become the shell's.
 */
static bool replace_settings(struct shell *shell, const given_list *settings, bool new_target,
                             struct error *error)
{
    struct options options;
    AUTO_ERROR struct error mistake = {0};
    bool good = command_line_apply(&options, COMMAND_SHELL, settings, &mistake);
    VEC_FOR (line, mistake.lines) /* here a setting has no dashes */
        fail(error, "%s", *line + (starts_with(*line, "--") ? 2 : 0));
    good = good && (!new_target || can_be_sampled(&options.sample, error));
    options_deinit(good ? &shell->options : &options);
    if (!good)
        return false;
    shell->options = options;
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

/* Counts by host take memory, so a store is loaded without them, and again for `set by host`. */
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
    AUTO_FREE given_list settings = copy_without(shell, spec, -1);
    if (value)
        add_setting(shell, &settings, spec, value);
    if (!replace_settings(shell, &settings, false, error))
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
    AUTO_FREE given_list settings = copy_without(shell, NULL, SETTING_VIEW);
    return replace_settings(shell, &settings, false, error);
}

bool shell_has_target(const struct shell *shell)
{
    return names_target(&shell->options.sample.capture.processes);
}

bool shell_attach(struct shell *shell, const struct options *given, struct error *error)
{
    shell->has_hinted = false;
    AUTO_FREE given_list settings = copy_without(shell, NULL, SETTING_TARGET);
    VEC_FOR (option, given->given)
        if (setting_kind(option->spec) != SETTING_NONE)
            add_setting(shell, &settings, option->spec, option->value);
    return replace_settings(shell, &settings, names_target(&given->sample.capture.processes),
                            error);
}

bool shell_sampling_options(const struct shell *shell, const name_list *numbers,
                            struct options *options, struct error *error)
{
    enum { DEFAULT_ROUNDS = 10 }; /* a second's worth, at the default interval */
    AUTO_FREE given_list settings = copy_without(shell, NULL, -1);
    for (size_t i = 0; i < numbers->count; i++)
        VEC_PUSH(settings, (struct given_option){option_named(i ? "interval" : "samples"),
                                                 numbers->items[i]});
    if (!command_line_apply(options, COMMAND_SHELL, &settings, error))
        return false;
    if (!options_has(options, "samples") && !options->sample.duration)
        options->sample.rounds = DEFAULT_ROUNDS;
    return true;
}

bool shell_init(struct shell *shell, const struct options *given, struct error *error)
{
    *shell = (struct shell){0};
    return replace_settings(shell, &given->given, names_target(&given->sample.capture.processes),
                            error);
}

void shell_deinit(struct shell *shell)
{
    shell_clear(shell);
    profile_destroy(shell->mark);
    words_deinit(&shell->mark_paths);
    options_deinit(&shell->options);
    intern_deinit(&shell->values);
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
    /* `save` and `sql` read a store again, and must not see runs that it has gained since. */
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
    struct view view = {.rename = set->rename,
                        .judge = set->judge,
                        .kernel = set->kernel,
                        .lines = set->lines || with_inlined};
    return view_apply(&view, shell->profile, SHAPE_FUNCTIONS);
}
