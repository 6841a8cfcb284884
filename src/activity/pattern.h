/*
 * The patterns of the table of programs.
 *
 *     a|b      a frame with one of these names; a * at the end of a name stands for any rest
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
