/* The shape of an SQL statement: its text with a ? for every literal, and with no comments. */
#pragma once

#include "sql/statement.h"
#include "util/text.h"

/*
 * Appends the shape. Where it cannot be sure what is a literal, it ends there with "...". Names are
 * copied as they are, so the shape may hold any byte but NUL: clean it before it is shown.
 */
void statement_shape(const struct statement *statement, struct text *shape);
