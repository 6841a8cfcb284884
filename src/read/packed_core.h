/* A core that is compressed, comes through a pipe, or lies in one of apport's reports. */
#pragma once

#include "read/stream.h"

bool packed_core_is_in(const struct stream *stream);
/*
 * Returns a file that has the plain core, or -1. That file has no name, so only pmp can read it,
 * and it goes when it is closed. It is in $TMPDIR, or else in /var/tmp.
 */
int packed_core_unpack(struct stream *stream, struct error *error);
