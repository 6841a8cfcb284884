/* Removes from a line what terminals, pagers and editors have put into it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A quick test of a whole block. No sign that it looks for is longer than this. */
enum { SCRUB_LONGEST_SIGN = 8 };
bool scrub_is_needed(const char *bytes, size_t size);

/* Works in place, and returns the new length. */
size_t scrub(char *line);
