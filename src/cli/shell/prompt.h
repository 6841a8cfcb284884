/* The shell at a terminal: readline, with history and completion. */
#pragma once

#include "cli/shell/session.h"

void prompt_begin(const struct session *session);
/* Returns a line for the caller to free, or NULL at the end. */
char *prompt_read(const struct session *session);

/* In completion.c. */
void completion_install(const struct session *session);
