/*
 * Where a report goes. A regular file is replaced whole or not at all; standard output ("-"), a
 * device or a pipe is written in place. Both functions say what went wrong before they return
 * false.
 */
#pragma once

#include "write/format.h"

/* Tells whether writing is likely to succeed, and changes nothing. */
bool output_check(const char *path, const struct format *format);
/*
 * Gives the printout its stream, and fits it to a terminal; without a path, it is written as it
 * is. A reader that has gone away is no failure.
 */
bool output_write(const char *path, const struct format *format, const struct printout *out);
