/* Finds functions and files among the frames of a profile. */
#pragma once

#include "job/outputs.h"
#include "job/source.h"

/* The profile needs a timeline. It fails if nothing is found. */
bool search_write(const struct outputs *outputs, const struct profile *profile,
                  const char *const *words, size_t count, struct printout out, struct error *error);
/* The same in a fleet's store. */
bool search_fleet(const struct outputs *outputs, const struct source *source,
                  const char *const *words, size_t count, struct printout out, struct error *error);
/* Whether that would find anything. */
bool search_has_match(const struct view *view, const struct profile *profile,
                      const char *const *words, size_t count);
