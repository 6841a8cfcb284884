/* Puts the runs of some sources into a store. */
#pragma once

#include "source/sources.h"

/*
 * Reads those that are dumps or cores, and holds them. All are read before any is stored, so that
 * the command can be repeated after a bad one.
 */
bool merge_prepare(source_list *sources, const struct input_settings *settings,
                   const struct outputs *outputs, struct error *error);

/*
 * The sources that are no stores must be held, and stamped. A run that is there already is left as
 * it is, except that debug files give it better names. With `says_count`, it tells how many it
 * added.
 */
bool merge_into(const char *path, const source_list *sources, const struct input_settings *settings,
                const struct outputs *outputs, bool says_count, struct error *error);

/* Runs a user's read-only SQL on them. Unless they are one whole store, they are merged first. */
bool merge_and_query(const source_list *sources, const struct input_settings *settings,
                     const char *sql, const struct printout *out, struct error *error);
