#include "write/destination.h"

#include "util/file.h"
#include "util/message.h"
#include "util/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct destination {
    enum { TO_DESCRIPTOR, TO_SPECIAL, TO_FILE } kind;
    int fd;
    bool exists;
    struct stat info;
};

static bool fail(const char *path, int error)
{
    message_error("cannot write %s: %s", strcmp(path, "-") == 0 ? "to standard output" : path,
                  strerror(error));
    return false;
}

/* /dev/stdout may lead to a file that the shell has opened, perhaps to append. */
static int named_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        uint64_t fd;
        if (starts_with(path, folders[i]) &&
            parse_count(path + strlen(folders[i]), INT_MAX, &fd) == 0)
            return (int)fd;
    }
    return -1;
}

/* Returns an errno. */
static int examine(const char *path, struct destination *to)
{
    *to = (struct destination){.kind = TO_DESCRIPTOR, .fd = named_descriptor(path)};
    if (to->fd >= 0) {
        int flags = fcntl(to->fd, F_GETFL);
        return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
    }
    /* This also applies the kernel's rule against others' symlinks in /tmp. */
    to->exists = stat(path, &to->info) == 0;
    to->kind = to->exists && !S_ISREG(to->info.st_mode) ? TO_SPECIAL : TO_FILE;
    if (!to->exists)
        return errno != ENOENT ? errno : ends_with(path, "/") ? EISDIR : 0;
    if (S_ISDIR(to->info.st_mode))
        return EISDIR;
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0 ? errno : 0;
}

static bool is_database(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    return file_is_database(fd);
}

struct replacement {
    char *target, *temporary;
    int fd;
};

static void replacement_deinit(struct replacement *replacement)
{
    close_descriptor(&replacement->fd);
    if (replacement->temporary)
        unlink(replacement->temporary);
    free(replacement->temporary);
    free(replacement->target);
}

/* Returns an errno. */
static int replacement_init(struct replacement *replacement, const char *path,
                            const struct destination *to)
{
    *replacement = (struct replacement){.target = file_follow_links(path), .fd = -1};
    const char *target = replacement->target;
    if (!target)
        return EACCES;
    for (unsigned tries = 0; replacement->fd < 0; tries++) {
        AUTO_FREE char *name = xasprintf("%.*s.pmp-%d-%u.tmp", (int)(basename(target) - target),
                                         target, getpid(), tries);
        replacement->fd =
            open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, to->exists ? 0600 : 0666);
        if (replacement->fd >= 0)
            replacement->temporary = xstrdup(name);
        else if (errno != EEXIST || tries > 100)
            return errno;
    }
    if (to->exists) {
        /* Only root can keep another's ownership; for anybody else, the group is worth a try. */
        bool kept = fchown(replacement->fd, to->info.st_uid, to->info.st_gid) == 0 ||
                    fchown(replacement->fd, (uid_t)-1, to->info.st_gid) == 0;
        fchmod(replacement->fd, to->info.st_mode & (kept ? 0777 : 0707));
    }
    return 0;
}

static bool prepare(const char *path, struct destination *to, struct replacement *replacement)
{
    int error = examine(path, to);
    if (!error && to->kind == TO_FILE && is_database(path)) {
        message_error("will not overwrite %s: it is a SQLite database; choose another file", path);
        return false;
    }
    if (!error && to->kind == TO_FILE)
        error = replacement_init(replacement, path, to);
    return error ? fail(path, error) : true;
}

bool output_check(const char *path, const struct format *format)
{
    if (format->binary && isatty(named_descriptor(path))) {
        message_error("will not write %s to a terminal: it is binary; name a file with -o",
                      format->name);
        return false;
    }
    struct destination to;
    CLEANUP(replacement_deinit) struct replacement replacement = {.fd = -1};
    return prepare(path, &to, &replacement);
}

struct sink {
    int fd, error;
};

/* stdio forgets why a write failed, and would block again after an interrupted one. */
static ssize_t sink_write(void *arg, const char *bytes, size_t size)
{
    struct sink *sink = arg;
    for (size_t done = 0; done < size && !sink->error;) {
        ssize_t written = write(sink->fd, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EAGAIN || poll(&(struct pollfd){sink->fd, POLLOUT, 0}, 1, -1) < 0)
            sink->error = errno;
    }
    return (ssize_t)size;
}

/* Returns an errno. */
static int write_to(int fd, const struct format *format, const struct printout *out)
{
    struct sink sink = {.fd = fd};
    FILE *stream = fopencookie(&sink, "w", (cookie_io_functions_t){.write = sink_write});
    if (!stream)
        out_of_memory();
    struct printout fitted = *out;
    fitted.stream = stream;
    fitted.terminal = terminal_at(fd);
    format->write(&fitted);
    fclose(stream);
    return sink.error == EPIPE ? 0 : sink.error;
}

bool output_write(const char *path, const struct format *format, const struct printout *out)
{
    if (!path) {
        format->write(out);
        return true;
    }
    struct destination to;
    CLEANUP(replacement_deinit) struct replacement replacement = {.fd = -1};
    if (!prepare(path, &to, &replacement))
        return false;

    int error;
    if (to.kind == TO_DESCRIPTOR) {
        error = write_to(to.fd, format, out);
    } else if (to.kind == TO_SPECIAL) {
        AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        error = fd < 0 ? errno : write_to(fd, format, out);
    } else {
        error = write_to(replacement.fd, format, out);
        if (!error &&
            (fsync(replacement.fd) < 0 || rename(replacement.temporary, replacement.target) < 0))
            error = errno;
    }
    return error ? fail(path, error) : true;
}
