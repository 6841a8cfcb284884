/* Where a comma in the `text` format is part of a name, and where it parts two frames. */
#pragma once

#include <stddef.h>

/*
 * The length of the bracketed group that opens at `at`, within the string that begins at `start`;
 * or 0 if none opens there, or it does not close. The brackets of a C++ operator's name are none.
 */
size_t bracket_group_length(const char *start, const char *at);
