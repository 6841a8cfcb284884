/* The shell at a terminal: readline, with history and completion. */
#pragma once

#include "shell/state.h"

/* Returns the path of the history file, for the caller to free; or NULL if none can be kept. */
char *prompt_begin(const struct shell *shell);
/* Returns a line for the caller to free, or NULL at the end. */
char *prompt_read(const struct shell *shell, const char *history_path);
