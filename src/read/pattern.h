/*
 * Patterns for the lines of a dump. A pattern must match the whole line. In it:
 *
 *   a blank    matches one or more blanks or tabs
 *   *          matches any text
 *   %n %m %f   match any text, and keep it as a frame's name, module or file; %t as other text
 *   %r         matches the rest of the line, and keeps it
 *   %d %c %l   match a decimal number, and keep it as the number, the count or a frame's line
 *   %x         matches a hexadecimal number, and keeps it as a frame's address
 *   %i         is like %d, but the number may also be hexadecimal, after 0x
 *   %* %%      match * and %
 *
 * Text ends at the first place where the next part of the pattern fits, or with a capital, as in
 * %N, at the last. That choice is never taken back. So unlike a regular expression of the C
 * library's, a pattern takes little time for each line, and no more than linear time for any.
 */
#pragma once

#include "read/builder.h"

struct fields {
    uint64_t number, count;
    struct frame_text frame;
    struct span text;
    const char *rest;
};

/* It sets only the fields that the pattern names, and perhaps some of them if it fails. */
bool pattern_scan(const char *pattern, const char *line, struct fields *fields);
bool pattern_matches(const char *pattern, const char *line);
/* `patterns` ends with NULL. */
bool pattern_matches_any(const char *const *patterns, const char *line);
