/* What the shell holds between two commands: settings, a target, samples, and a mark. */
#pragma once

#include "cli/option_table.h"
#include "cli/source.h"
#include "cli/take.h"

/* A setting is an option of `pmp shell`. */
struct setting {
    const struct option_spec *spec;
    char *word; /* --name, or --name=value */
};
typedef VEC(struct setting) setting_list;

struct session {
    setting_list settings;
    struct options options; /* as the settings spell them */
    pin_list pins;

    source_list sources;
    struct profile *profile; /* their sum, or NULL */
    bool is_loaded;          /* the sources were named by the user */
    bool adds_up;            /* the next sampling is added to them */
    struct profile *mark;

    struct printout out; /* for the current command's output */
    bool is_over;
};

/* Each function here says what went wrong before it returns false or NULL. */
bool session_init(struct session *session, const struct options *given);
void session_deinit(struct session *session);

enum setting_kind { SETTING_TARGET, SETTING_SAMPLING, SETTING_VIEW };
enum setting_kind setting_kind(const struct option_spec *spec);
/* Returns NULL, silently, if there is none of that name. */
const struct option_spec *setting_named(const char *name);
/* By the command set. The target's go through attach. */
bool setting_can_be_set(const struct option_spec *spec);
/* The words of `pmp shell` with those options. The caller frees the list, but not the words. */
name_list settings_as_command(const setting_list *settings);
/* "on" for a flag. */
const char *setting_value(const struct setting *setting);

/* A NULL value restores the default. After a failure, all is as it was. */
bool session_set(struct session *session, const struct option_spec *spec, const char *value);
void session_reset_view(struct session *session);
bool session_has_target(const struct session *session);
/* Takes the target, and any other settings, from a command line. */
bool session_attach(struct session *session, const struct options *given);

/* Returns an exit status. */
int session_load(struct session *session, const name_list *words);
/* Takes over the profile of a run. */
void session_add(struct session *session, struct profile *run);
void session_clear(struct session *session);
const struct profile *session_samples(const struct session *session);
