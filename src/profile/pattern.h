/*
 * Patterns over the names in a stack, as activity rules use them.
 *
 *     a|b      a frame with one of these names; a * in a name stands for any text
 *     a < b    a, called by b
 *     a << b   a, with b anywhere further out
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For a pattern of one frame. */
bool pattern_matches_name(const char *pattern, const char *name);
/* Whether it is found anywhere in a stack, whose innermost name comes first. */
bool pattern_matches_stack(const char *pattern, const char *const *names, size_t count);
