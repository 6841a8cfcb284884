/*
 * Where a report goes. A regular file is replaced whole or not at all; standard output ("-"), a
 * device or a pipe is written in place.
 */
#pragma once

#include "util/error.h"
#include "write/format.h"

/* Tells whether writing is likely to succeed, and changes nothing. */
bool destination_check(const char *path, const struct format *format, struct error *error);
/*
 * These fail if a report written to `path` would destroy the input ("-" is standard input), or the
 * other output, under whatever name. To append to an input with >> destroys nothing.
 */
bool destination_spares_input(const char *path, const char *input, struct error *error);
bool destination_spares_output(const char *path, const char *other, struct error *error);
/*
 * Gives the printout its stream, and fits it to a terminal; without a path, it is written as it
 * is. A reader that has gone away is no failure.
 */
bool destination_write(const char *path, const struct format *format, const struct printout *out,
                       struct error *error);
