/* The notes of a core file: its threads, its process and its mapped files. */
#pragma once

#include "target/core.h"
#include "util/error.h"

/* Takes in those of one segment, which must lie within the file. */
bool core_read_notes(struct core *core, uint64_t offset, uint64_t size, struct error *error);
