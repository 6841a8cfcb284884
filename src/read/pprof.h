/* pprof's profile.proto, as pmp, Go's runtime and other profilers write it. It is no text. */
#pragma once

#include "read/reader.h"
#include "read/stream.h"

/* It has no rules, and only names the format. */
extern const struct reader pprof_reader;

bool pprof_is_in(const struct stream *stream);
/* A failure is left with the reading's builder. */
void pprof_read(struct stream *stream, struct reading *reading);
