/* Finds functions and files among the frames of a profile. */
#pragma once

#include "output/outputs.h"
#include "source/sources.h"

/* The profile needs a timeline. It fails if nothing is found. */
bool search_profile(const struct outputs *outputs, const struct profile *profile,
                    const char *const *words, size_t count, struct printout out,
                    struct error *error);
/* The same in a store. */
bool search_source(const struct outputs *outputs, const struct source *source,
                   const struct input_settings *settings, const char *const *words, size_t count,
                   struct error *error);
/* Whether that would find anything. */
bool search_has_match(const struct view *view, const struct profile *profile,
                      const char *const *words, size_t count);
