#include "write/destination.h"

#include "util/file.h"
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

static bool fail_to_write(struct error *error, const char *path, int cause)
{
    return fail(error, "cannot write %s: %s", strcmp(path, "-") == 0 ? "to standard output" : path,
                strerror(-cause));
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

/* Returns 0 or a negative errno. */
static int examine(const char *path, struct destination *to)
{
    *to = (struct destination){.kind = TO_DESCRIPTOR, .fd = named_descriptor(path)};
    if (to->fd >= 0) {
        int flags = fcntl(to->fd, F_GETFL);
        return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? -EBADF : 0;
    }
    /* This also applies the kernel's rule against others' symlinks in /tmp. */
    to->exists = stat(path, &to->info) == 0;
    to->kind = to->exists && !S_ISREG(to->info.st_mode) ? TO_SPECIAL : TO_FILE;
    if (!to->exists)
        return errno != ENOENT ? -errno : ends_with(path, "/") ? -EISDIR : 0;
    if (S_ISDIR(to->info.st_mode))
        return -EISDIR;
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0 ? -errno : 0;
}

/* What the file is, if it is of a kind that no report must replace; or NULL. */
static const char *precious_kind(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    return file_is_database(fd) ? "SQLite database" : file_is_core(fd) ? "core file" : NULL;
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

/* Returns 0 or a negative errno. */
static int replacement_init(struct replacement *replacement, const char *path,
                            const struct destination *to)
{
    *replacement = (struct replacement){.target = file_follow_links(path), .fd = -1};
    const char *target = replacement->target;
    if (!target)
        return -EACCES;
    for (unsigned tries = 0; replacement->fd < 0; tries++) {
        AUTO_FREE char *name = xasprintf("%.*s.pmp-%d-%u.tmp", (int)(basename(target) - target),
                                         target, getpid(), tries);
        replacement->fd =
            open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, to->exists ? 0600 : 0666);
        if (replacement->fd >= 0)
            replacement->temporary = xstrdup(name);
        else if (errno != EEXIST || tries > 100)
            return -errno;
    }
    if (to->exists) {
        /* Only root can keep another's ownership; for anybody else, the group is worth a try. */
        bool kept = fchown(replacement->fd, to->info.st_uid, to->info.st_gid) == 0 ||
                    fchown(replacement->fd, (uid_t)-1, to->info.st_gid) == 0;
        fchmod(replacement->fd, to->info.st_mode & (kept ? 0777 : 0707));
    }
    return 0;
}

static bool prepare(const char *path, struct destination *to, struct replacement *replacement,
                    struct error *error)
{
    int cause = examine(path, to);
    const char *kind = !cause && to->kind == TO_FILE ? precious_kind(path) : NULL;
    if (kind)
        return fail(error, "will not overwrite %s: it is a %s; choose another file", path, kind);
    if (!cause && to->kind == TO_FILE)
        cause = replacement_init(replacement, path, to);
    return !cause || fail_to_write(error, path, cause);
}

bool destination_check(const char *path, const struct format *format, struct error *error)
{
    if (format->binary && isatty(named_descriptor(path)))
        return fail(error, "will not write %s to a terminal: it is binary; name a file with -o",
                    format->name);
    struct destination to;
    CLEANUP(replacement_deinit) struct replacement replacement = {.fd = -1};
    return prepare(path, &to, &replacement, error);
}

struct outlet {
    int fd, error;
};

/* stdio forgets why a write failed, and would block again after an interrupted one. */
static ssize_t outlet_write(void *arg, const char *bytes, size_t size)
{
    struct outlet *outlet = arg;
    for (size_t done = 0; done < size && !outlet->error;) {
        ssize_t written = write(outlet->fd, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EAGAIN || poll(&(struct pollfd){outlet->fd, POLLOUT, 0}, 1, -1) < 0)
            outlet->error = errno;
    }
    return (ssize_t)size;
}

/* Returns 0 or a negative errno. */
static int write_to(int fd, const struct format *format, const struct printout *out)
{
    struct outlet outlet = {.fd = fd};
    FILE *stream = fopencookie(&outlet, "w", (cookie_io_functions_t){.write = outlet_write});
    if (!stream)
        out_of_memory();
    struct printout fitted = *out;
    fitted.stream = stream;
    fitted.terminal = terminal_at(fd);
    format->write(&fitted);
    fclose(stream);
    return outlet.error == EPIPE ? 0 : -outlet.error;
}

bool destination_write(const char *path, const struct format *format, const struct printout *out,
                       struct error *error)
{
    if (!path) {
        format->write(out);
        return true;
    }
    struct destination to;
    CLEANUP(replacement_deinit) struct replacement replacement = {.fd = -1};
    if (!prepare(path, &to, &replacement, error))
        return false;

    int cause;
    if (to.kind == TO_DESCRIPTOR) {
        cause = write_to(to.fd, format, out);
    } else if (to.kind == TO_SPECIAL) {
        AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        cause = fd < 0 ? -errno : write_to(fd, format, out);
    } else {
        cause = write_to(replacement.fd, format, out);
        if (!cause &&
            (fsync(replacement.fd) < 0 || rename(replacement.temporary, replacement.target) < 0))
            cause = -errno;
    }
    return !cause || fail_to_write(error, path, cause);
}
