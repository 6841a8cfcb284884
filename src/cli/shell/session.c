#include "cli/shell/session.h"

#include "cli/save.h"
#include "profile/derive.h"
#include "util/message.h"

#include <stdlib.h>

enum setting_kind setting_kind(const struct option_spec *spec)
{
    while (!spec->heading)
        spec--;
    return spec == option_specs                   ? SETTING_TARGET
           : option_applies(spec, COMMAND_REPORT) ? SETTING_VIEW
                                                  : SETTING_SAMPLING;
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
static setting_list copy_without(const struct session *session, const struct option_spec *spec,
                                 int kind)
{
    setting_list copy = {0};
    VEC_FOR (setting, session->settings)
        if (setting->spec != spec && (int)setting_kind(setting->spec) != kind)
            add_setting(&copy, setting->spec, setting_value(setting));
    return copy;
}

static bool can_be_sampled(const struct sample_settings *settings)
{
    struct sampler *sampler = sampler_create(settings);
    sampler_destroy(sampler);
    return sampler != NULL;
}

/* Takes over the settings, and makes them the session's if they are good. */
static bool adopt(struct session *session, setting_list settings, bool new_target)
{
    AUTO_FREE name_list words = settings_as_command(&settings);
    struct options options;
    bool good = options_parse(&options, (int)words.count, (char **)words.items);
    if (!good)
        message_error("%s", options.error + (starts_with(options.error, "--") ? 2 : 0));
    good = good && (!new_target || can_be_sampled(&options.sample));
    options_deinit(good ? &session->options : &options);
    settings_deinit(good ? &session->settings : &settings);
    if (!good)
        return false;
    options.verbose = session->options.verbose;
    options.quiet = session->options.quiet;
    session->options = options;
    session->settings = settings;
    if (new_target)
        take_pin(&session->pins, &options.sample.pids);
    return true;
}

bool session_set(struct session *session, const struct option_spec *spec, const char *value)
{
    setting_list settings = copy_without(session, spec, -1);
    if (value)
        add_setting(&settings, spec, value);
    return adopt(session, settings, false);
}

void session_reset_view(struct session *session)
{
    adopt(session, copy_without(session, NULL, SETTING_VIEW), false);
}

bool session_has_target(const struct session *session)
{
    return names_target(&session->options.sample);
}

bool session_attach(struct session *session, const struct options *given)
{
    setting_list settings = copy_without(session, NULL, SETTING_TARGET);
    VEC_FOR (option, given->given)
        if (is_setting(option->spec))
            add_setting(&settings, option->spec, option->value);
    return adopt(session, settings, names_target(&given->sample));
}

bool session_init(struct session *session, const struct options *given)
{
    *session = (struct session){.options = {.verbose = given->verbose, .quiet = given->quiet}};
    return session_attach(session, given);
}

void session_deinit(struct session *session)
{
    session_clear(session);
    profile_destroy(session->mark);
    options_deinit(&session->options);
    settings_deinit(&session->settings);
    free(session->pins.items);
}

void session_clear(struct session *session)
{
    sources_deinit(&session->sources);
    profile_destroy(session->profile);
    session->profile = NULL;
    session->is_loaded = session->adds_up = false;
}

int session_load(struct session *session, const name_list *words)
{
    VEC_FOR (word, *words)
        if (strcmp(*word, "-") == 0) {
            message_error("the shell reads its commands from standard input; name a file");
            return EXIT_USAGE;
        }
    source_list sources;
    int status = sources_init(&sources, words);
    VEC_FOR (source, sources) {
        if (!status && !source_hold(source, &session->options))
            status = EXIT_FAILURE;
        if (!status && source->profile)
            save_stamp(source->profile);
    }
    struct profile *profile =
        status ? NULL : sources_read(sources.items, sources.count, &session->options);
    if (!profile) {
        sources_deinit(&sources);
        return status ? status : EXIT_FAILURE;
    }
    /* A store is read again to be saved or queried, and may have grown by then. */
    VEC_FOR (source, sources)
        VEC_FOR (run, profile->runs)
            source->selector.highest_id = MAX(source->selector.highest_id, run->id);
    session_clear(session);
    session->sources = sources;
    session->profile = profile;
    session->is_loaded = true;
    return EXIT_SUCCESS;
}

void session_add(struct session *session, struct profile *run)
{
    if (!session->adds_up) {
        session_clear(session);
        session->profile = profile_create(true);
        session->adds_up = true;
    }
    profile_absorb(session->profile, run, &(struct derivation){0});
    VEC_PUSH(session->sources, (struct source){.name = xstrdup("the samples"), .profile = run});
}

const struct profile *session_samples(const struct session *session)
{
    if (!session->profile)
        message_error("there are no samples yet; %s",
                      session_has_target(session) ? "type sample"
                                                  : "type attach PID and sample, or load FILE");
    return session->profile;
}
