#include "read/packed_core.h"

#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { BLOCK = 64 << 10, LONGEST_LINE = 16 << 20, LARGEST_CORE_GIB = 1024 };
/* A server may need the disk, so this many MiB of it stay free; or a tenth, of a small one. */
enum { SPARED_MIB = 1024, SPARED_ONE_IN = 10 };

#define APPORT_START "ProblemType: "
#define APPORT_CORE "CoreDump: base64"

struct scratch {
    const char *folder;
    int fd;
    off_t size;
};

static bool fail_to_unpack(const struct scratch *file, const char *cause, struct error *error)
{
    return fail(error, "cannot unpack it in %s: %s; set TMPDIR to another folder", file->folder,
                cause);
}

static bool scratch_open(struct scratch *file, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    *file = (struct scratch){.folder = folder && *folder ? folder : "/var/tmp"};
    AUTO_FREE char *name = xasprintf("%s/pmp-core-XXXXXX", file->folder);
    file->fd = mkostemp(name, O_CLOEXEC);
    return (file->fd >= 0 && unlink(name) == 0) || fail_to_unpack(file, strerror(errno), error);
}

/* Much of a core is zeros, which become holes. */
static bool scratch_add(struct scratch *file, const char *bytes, size_t size, struct error *error)
{
    off_t offset = file->size;
    file->size += (off_t)size;
    if (file->size >> 30 >= LARGEST_CORE_GIB)
        return fail(error, "it unpacks to more than the limit of %d GiB", LARGEST_CORE_GIB);
    if (!size || (!*bytes && memcmp(bytes, bytes + 1, size - 1) == 0))
        return true;
    struct statvfs disk;
    if (fstatvfs(file->fd, &disk) == 0 && disk.f_bavail < disk.f_blocks / SPARED_ONE_IN &&
        disk.f_bavail * disk.f_frsize >> 20 < SPARED_MIB)
        return fail_to_unpack(file, "that would nearly fill the disk", error);
    errno = ENOSPC; /* which is why a write is short */
    return pwrite(file->fd, bytes, size, offset) == (ssize_t)size ||
           fail_to_unpack(file, strerror(errno), error);
}

/* Returns its descriptor, or closes it and returns -1. */
static int scratch_finish(struct scratch *file, bool is_good, struct error *error)
{
    if (!is_good ||
        (ftruncate(file->fd, file->size) < 0 && !fail_to_unpack(file, strerror(errno), error)))
        close_descriptor(&file->fd);
    return file->fd;
}

static int copy_to_file(struct stream *stream, struct error *error)
{
    AUTO_FREE char *block = xmalloc(BLOCK);
    struct scratch file;
    bool is_good = scratch_open(&file, error);
    for (size_t size; is_good && (size = stream_read(stream, block, BLOCK));)
        is_good = scratch_add(&file, block, size, error);
    return scratch_finish(&file, is_good && stream_was_read(stream, error), error);
}

static ssize_t read_stream(void *stream, char *buffer, size_t size)
{
    return (ssize_t)stream_read(stream, buffer, size);
}

/* The compressed core is the value of one key. Each of its lines is a blank and a piece in base64.
 */
static int take_from_report(struct stream *stream, struct error *error)
{
    FILE *lines = fopencookie(stream, "r", (cookie_io_functions_t){.read = read_stream});
    if (!lines)
        out_of_memory();
    AUTO_FREE char *line = xmalloc(LONGEST_LINE), *bytes = xmalloc(LONGEST_LINE);
    struct scratch file;
    bool is_good = scratch_open(&file, error);
    while (fgets(line, LONGEST_LINE, lines) && !starts_with(line, APPORT_CORE))
        continue;
    while (is_good && fgets(line, LONGEST_LINE, lines) && *line == ' ') {
        int size = b64_pton(line, (unsigned char *)bytes, LONGEST_LINE);
        is_good = size >= 0
                      ? scratch_add(&file, bytes, (size_t)size, error)
                      : fail(error, "the CoreDump in this report of apport's is not valid base64");
    }
    fclose(lines);
    return scratch_finish(&file,
                          is_good && stream_was_read(stream, error) &&
                              (file.size || fail(error, "this report of apport's has no CoreDump")),
                          error);
}

static bool is_report(const struct stream *stream)
{
    return starts_with(stream_start(stream, &(size_t){0}), APPORT_START);
}

bool packed_core_is_in(const struct stream *stream)
{
    size_t size;
    const char *start = stream_start(stream, &size);
    /* A report whose core has been retraced has gdb's stacks in its place. */
    return file_begins_as_core(start, size) ||
           (is_report(stream) && !strstr(start, "\nThreadStacktrace:\n"));
}

int packed_core_unpack(struct stream *stream, struct error *error)
{
    if (!is_report(stream))
        return copy_to_file(stream, error);
    int packed = take_from_report(stream, error);
    if (packed < 0)
        return -1;
    struct stream *inner = stream_open(packed);
    int core = copy_to_file(inner, error);
    stream_close(inner);
    return core;
}
