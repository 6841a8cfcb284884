/* What the shell holds between two commands: settings, a target, samples, and a mark. */
#pragma once

#include "cli/option_table.h"
#include "target/process_identity.h"

/* A setting is an option of `pmp shell`. */
struct setting {
    const struct option_spec *spec;
    char *word; /* --name, or --name=value */
};
typedef VEC(struct setting) setting_list;

struct shell {
    setting_list settings;
    struct options options;   /* as the settings spell them */
    identity_list identities; /* of the processes of -p */
    pid_t thread;             /* the only one to show, or 0 */

    source_list sources;
    struct profile *profile; /* their sum, or NULL */
    bool is_loaded;          /* the sources were named by the user */
    bool adds_up;            /* the next sampling is added to them */
    struct profile *mark;    /* the base for diff, or NULL */

    struct printout out; /* for the current command's output */
    bool is_redirected;  /* that goes to a command or a file */
    bool is_over;
};

bool shell_init(struct shell *shell, const struct options *given, struct error *error);
void shell_deinit(struct shell *shell);

enum setting_kind { SETTING_TARGET, SETTING_SAMPLING, SETTING_NAMES, SETTING_VIEW };
enum setting_kind setting_kind(const struct option_spec *spec);
/* NULL if there is none of that name. */
const struct option_spec *setting_named(const char *name);
/* By the command set. The target's go through attach. */
bool setting_can_be_set(const struct option_spec *spec);
/* The words of `pmp shell` with those options. The caller frees the list, but not the words. */
name_list settings_as_command(const setting_list *settings);
/* "on" for a flag. */
const char *setting_value(const struct setting *setting);

/* A NULL value restores the default. After a failure, all is as it was. */
bool shell_set(struct shell *shell, const struct option_spec *spec, const char *value,
               struct error *error);
/* Shows only the thread with this id, in place of those with a matching name. */
bool shell_set_thread(struct shell *shell, pid_t tid, struct error *error);
bool shell_reset_view(struct shell *shell, struct error *error);
bool shell_has_target(const struct shell *shell);
/* Takes the target, and any other settings, from a command line. */
bool shell_attach(struct shell *shell, const struct options *given, struct error *error);

bool shell_load(struct shell *shell, const name_list *words, struct error *error);
/* Takes over the profile of a run. */
void shell_add(struct shell *shell, struct profile *run);
void shell_clear(struct shell *shell);
/* It fails if there are none. */
const struct profile *shell_samples(const struct shell *shell, struct error *error);
/* Returns a new profile of the samples, which there must be: named as set, but not filtered. */
struct profile *shell_functions(const struct shell *shell, bool with_inlined);
