/*
 * The `| COMMAND` or `> FILE` at the end of a line. Both signs also occur in patterns, in C++ names
 * and in SQL, so each verb says where its own text may end.
 */
#pragma once

#include "shell/verb.h"

/* All zeros is none. */
struct redirection {
    char *command, *path; /* at most one of them */
};

/* Cuts it off `text`, which is all that follows the verb. It fails if the file cannot be written.
 */
bool redirection_take(struct redirection *redirection, struct shell *shell, const struct verb *verb,
                      char *text, struct error *error);
void redirection_deinit(struct redirection *redirection);
/* It fails if the file cannot be written, or the command fails. */
bool redirection_deliver(const struct redirection *redirection, const struct text *output,
                         struct error *error);

/* Fails if a report written to `path` would destroy a loaded or marked file, or the shell's script.
 */
bool redirection_spares_inputs(const struct shell *shell, const char *path, struct error *error);

/* Whether this name, typed after a blank, has something that could begin a redirection. */
bool redirection_could_begin_in(const char *name);
