/* Compares each version of each executable in a store with the one before it, and the newest with
 * its own past. */
#pragma once

#include "source/sources.h"

typedef VEC(struct comparison) comparison_list;

/* The list needs comparisons_deinit() even if it fails. */
bool regressions_find(const struct source *source, const struct input_settings *settings,
                      const struct outputs *outputs, comparison_list *comparisons,
                      struct error *error);
void comparisons_deinit(comparison_list *comparisons);
