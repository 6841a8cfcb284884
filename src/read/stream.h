/*
 * The bytes of a file, as they were before gzip, zstd, xz or lz4 compressed them. Parts that were
 * joined with cat are read one after another, and the last of them may be plain.
 */
#pragma once

#include "util/error.h"

enum { STREAM_START_SIZE = 64 << 10 };

/* Takes over `fd`. */
struct stream *stream_open(int fd);
void stream_close(struct stream *stream);

/* Its first STREAM_START_SIZE bytes, or all if it has fewer. They can still be read afterwards. */
const char *stream_start(const struct stream *stream, size_t *size);
/* Returns less than `wanted` only at the end, or after a failure. */
size_t stream_read(struct stream *stream, void *buffer, size_t wanted);
/* Fails if the bytes ended early. */
bool stream_was_read(const struct stream *stream, struct error *error);
