/* The tables that only top has. Their profile needs SHAPE_WAITS, and each has a heading. */
#pragma once

#include "write/printout.h"

/* A row for each thread, with what it did most. */
void write_thread_table(const struct printout *out);
/* A row for each statement. It returns false, and writes nothing, if there are none. */
bool write_statement_table(const struct printout *out);

/* Appends what a sample with a cause waits for, as in "mutex table_lock" or "a row lock". */
void spell_awaited(struct text *text, const struct profile *profile, const struct context *context);
