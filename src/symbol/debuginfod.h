/* Downloads from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "elf/image.h"
#include "util/error.h"

/* Loads the client library, or warns that --debuginfod has no effect. One call is enough. */
void debuginfod_prepare(void);

enum fetched_file { FETCH_DEBUG_FILE, FETCH_BINARY };

/* The file with this build id, or NULL. Warns of any failure but "not found", once. */
struct image *debuginfod_fetch(const struct build_id *id, enum fetched_file which);
