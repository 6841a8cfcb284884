/*
 * Removes what terminals, pagers and editors put into a line: colours and other escape sequences,
 * backspaces, a pager's prompts, byte order marks, and unusual spaces.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A quick test of a whole block: false if it is plain ASCII with LF for line ends and no prompt. */
bool scrub_is_needed(const char *bytes, size_t size);

/* Works in place, and returns the new length. */
size_t scrub(char *line);
