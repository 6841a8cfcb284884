/* Reads a file of stacks from any tool that pmp knows, telling which by its content. */
#pragma once

#include "profile/profile.h"
#include "read/settings.h"
#include "read/stream.h"

/*
 * Adds the stream's samples to the profile, as one run for each format that it has, whose settings
 * name that. `name` is for messages. It fails if there were none or the file was refused; some may
 * have been added.
 */
bool dump_read(struct stream *stream, const char *name, struct profile *profile,
               const struct dump_settings *settings, struct error *error);
