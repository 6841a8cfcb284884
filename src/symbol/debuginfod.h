/* Downloads from the servers in DEBUGINFOD_URLS. This is pmp's only use of the network. */
#pragma once

#include "elf/image.h"

/* Loads the client library. Returns NULL, or why downloads cannot work. */
const char *debuginfod_enable(void);

/* The debug file with this build id, or NULL. Warns of any failure but "not found", once. */
struct image *debuginfod_fetch(const struct build_id *id);
