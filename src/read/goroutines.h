/* What Go's two dumps of goroutines share. */
#pragma once

#include "read/builder.h"

/* Fills in `lock` if it has no kind yet and `name` is a function that takes one. */
void goroutines_note_lock(struct object *lock, struct span name, const char *arguments);
