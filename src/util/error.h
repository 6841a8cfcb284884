/*
 * The one way in which a failure travels. A function that can fail takes a `struct error *` last,
 * returns false or NULL, and leaves there a line that names the cause and the remedy. It prints
 * nothing: whoever began the work does that, with error_report().
 *
 * Readings of the kernel, such as those in target/, are no failures yet, as a thread that has gone
 * is routine. Like the system calls that they wrap, they give a negative errno for the caller to
 * decide on.
 */
#pragma once

#include "util/alloc.h"

/* The latter is for a gate that has found a regression or a stall. */
enum { EXIT_USAGE = 2, EXIT_FOUND = 3 };

/* All zeros is no error. */
struct error {
    VEC(char *) lines; /* several, if the work went on after a failure */
    int status;        /* with which the program should exit */
};

/* Both add a line, and return false. The second is for a mistake in what the user typed. */
bool fail(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
bool fail_usage(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts some words and a colon before the last line. Returns false. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_is_set(const struct error *error)
{
    return error->lines.count > 0;
}

/* Prints the lines and clears the error. Returns its status, which is 0 if there was none. */
int error_report(struct error *error);
/* The same, for failures that the work can go on after. */
void error_report_as_warning(struct error *error);
void error_clear(struct error *error);
#define AUTO_ERROR CLEANUP(error_clear)
