/* Tells a thread's id from a pattern for names such as worker-12, which can be a number too. */
#pragma once

#include "shell/state.h"

/* The thread that has this id, among the samples or in the target; or 0 if the text is no id. */
pid_t thread_id_in(const struct shell *shell, const char *text);
