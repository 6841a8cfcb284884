/* Samples a core file: the same round as for a live process, with another capturer. */
#pragma once

#include "sample/settings.h"
#include "util/error.h"

/*
 * Returns a new profile of one run, with names. `name` is for warnings, and `sysroot` may be NULL.
 * Of the settings, only those count that say what to keep, and where debug files are.
 With `hints`, it notes the modules that lack names. */
struct profile *core_run_make(int fd, const char *name, const char *sysroot,
                              const struct sample_settings *settings, bool hints,
                              struct error *error);
