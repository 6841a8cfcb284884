/* Opens a core file: its header, its segments and its notes. */
#pragma once

#include "target/core.h"
#include "util/error.h"

/* It needs core_deinit() even if it fails. */
bool core_init(struct core *core, int fd, int sysroot, struct error *error);
void core_deinit(struct core *core);

/* Appends how much of it is missing, and what to do about that. */
void core_explain_cut(const struct core *core, struct text *text);
