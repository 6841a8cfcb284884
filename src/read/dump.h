/* Reads a file of stacks from any tool that pmp knows, telling which by its content. */
#pragma once

#include "profile/profile.h"
#include "read/settings.h"
#include "util/error.h"

/*
 * Adds the samples from `fd`, which it takes over, to the profile, as one run whose settings name
 * the format. `name` is for messages. It fails if there were none or the file was refused; some may
 * have been added.
 */
bool dump_read(int fd, const char *name, struct profile *profile,
               const struct dump_settings *settings, struct error *error);
