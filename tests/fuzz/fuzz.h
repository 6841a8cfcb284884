/* What the libFuzzer targets share. scripts/fuzz builds and runs them. */
#pragma once

#include "util/message.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define INSIST(condition) ((condition) ? (void)0 : abort())

/* The input up to its first NUL. The caller frees it. */
static inline char *as_string(const uint8_t *data, size_t size)
{
    return memcpy(xcalloc(size + 1, 1), data, size);
}

static inline int as_file(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", 0);
    INSIST(pwrite(fd, data, size, 0) == (ssize_t)size);
    return fd;
}
