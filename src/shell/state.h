/* What the shell holds between two commands: settings, a target, samples, and a mark. */
#pragma once

#include "cli/option_table.h"
#include "target/process_identity.h"
#include "util/words.h"

struct shell {
    struct options options;   /* a setting is an option of `pmp shell`, and is in `options.given` */
    struct intern values;     /* every value that a setting has had; the options borrow them */
    identity_list identities; /* of the processes of -p */
    pid_t thread;             /* the only one to show, or 0 */

    source_list sources;
    struct profile *profile; /* the sum of the sources, or NULL */
    bool is_loaded;          /* the sources are files that were loaded, and not samplings */
    bool has_hinted;         /* a sample of this target has had the hints of the summary */
    bool adds_up;            /* the next sampling is added to them */
    struct profile *mark;    /* the base for diff, or NULL */
    word_list mark_paths;    /* the files that it came from, which no output may replace */

    struct printout out; /* for the current command's output */
    bool is_redirected;  /* `out` goes to a command or a file */
    bool is_over;
};

bool shell_init(struct shell *shell, const struct options *given, struct error *error);
void shell_deinit(struct shell *shell);

/* SETTING_NONE is for the options that `set` does not know, such as --quiet. */
enum setting_kind { SETTING_NONE, SETTING_TARGET, SETTING_SAMPLING, SETTING_NAMES, SETTING_VIEW };
enum setting_kind setting_kind(const struct option_spec *spec);
/* NULL if there is none of that name. */
const struct option_spec *setting_named(const char *name);
/* Whether `set` may change it. The settings of the target are given to `attach` instead. */
bool setting_can_be_set(const struct option_spec *spec);

/* A NULL value restores the default. After a failure, all is as it was. */
bool shell_set(struct shell *shell, const struct option_spec *spec, const char *value,
               struct error *error);
/* Shows only the thread with this id, in place of those with a matching name. */
bool shell_set_thread(struct shell *shell, pid_t tid, struct error *error);
bool shell_reset_view(struct shell *shell, struct error *error);
bool shell_has_target(const struct shell *shell);
/* Takes the target, and any other settings, from a command line. */
bool shell_attach(struct shell *shell, const struct options *given, struct error *error);
/*
 * Makes the options for one `sample`: the settings, and on top of them its own rounds and interval.
 * Call options_deinit() even if it fails.
 */
bool shell_sampling_options(const struct shell *shell, const name_list *numbers,
                            struct options *options, struct error *error);

bool shell_load(struct shell *shell, const name_list *words, struct error *error);
/* Takes over the profile of a run. */
void shell_add(struct shell *shell, struct profile *run);
void shell_clear(struct shell *shell);
/* Returns the samples, or fails with a hint if there are none yet. */
const struct profile *shell_samples(const struct shell *shell, struct error *error);
/* Returns a new profile of the samples, which must exist, named as set but not filtered. */
struct profile *shell_functions(const struct shell *shell, bool with_inlined);
