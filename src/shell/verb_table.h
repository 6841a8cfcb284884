/* Every command of the shell, with its help; and the running of one line. */
#pragma once

#include "shell/verb.h"

/* Ends with an entry that has no name. */
extern const struct verb verbs[];

/* NULL if there is none. */
const struct verb *verb_named(const char *name);
bool verb_run_line(struct shell *shell, const char *line, struct error *error);
