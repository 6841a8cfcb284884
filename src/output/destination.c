#include "output/destination.h"

#include "util/file.h"
#include "util/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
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

/*
 * The new content of a file. It is written to a file that has no name, which the kernel removes
 * however pmp ends. Only a file with a name can take another's place, so it gets a hidden one at
 * the last moment, or from the start on a file system without O_TMPFILE, such as NFS. Signals are
 * held back for as long as that name exists.
 */
struct replacement {
    char *target;
    char *temporary; /* the hidden name, or NULL */
    int fd;
    bool holds_signals;
    sigset_t mask_before;
};

static void replacement_deinit(struct replacement *replacement)
{
    close_descriptor(&replacement->fd);
    if (replacement->temporary)
        unlink(replacement->temporary);
    if (replacement->holds_signals)
        pthread_sigmask(SIG_SETMASK, &replacement->mask_before, NULL);
    free(replacement->temporary);
    free(replacement->target);
}

/* Names the open file, or makes one with that mode if none is open. Returns 0 or a negative errno.
 */
static int take_hidden_name(struct replacement *replacement, mode_t mode)
{
    enum { MOST_TRIES = 100 };
    sigset_t all;
    sigfillset(&all);
    replacement->holds_signals = pthread_sigmask(SIG_BLOCK, &all, &replacement->mask_before) == 0;
    AUTO_FREE char *folder = file_folder(replacement->target),
                   *unnamed = xasprintf("/proc/self/fd/%d", replacement->fd);
    for (unsigned tries = 0; !replacement->temporary; tries++) {
        AUTO_FREE char *name = xasprintf("%s/.pmp-%d-%u.tmp", folder, getpid(), tries);
        int result;
        if (replacement->fd >= 0)
            result = linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
        else
            result = replacement->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (result >= 0)
            replacement->temporary = xstrdup(name);
        else if (errno != EEXIST || tries == MOST_TRIES)
            return -errno;
    }
    return 0;
}

/* Returns 0 or a negative errno. */
static int replacement_commit(struct replacement *replacement, bool syncs)
{
    if (syncs && fsync(replacement->fd) < 0)
        return -errno;
    int cause = replacement->temporary ? 0 : take_hidden_name(replacement, 0);
    return !cause && rename(replacement->temporary, replacement->target) < 0 ? -errno : cause;
}

/* Returns 0 or a negative errno. */
static int replacement_init(struct replacement *replacement, const char *path,
                            const struct destination *to)
{
    *replacement = (struct replacement){.target = file_follow_links(path), .fd = -1};
    if (!replacement->target)
        return -EACCES;
    mode_t mode = to->exists ? 0600 : 0666;
    AUTO_FREE char *folder = file_folder(replacement->target);
    if (access("/proc/self/fd", F_OK) == 0) /* without that, the file could not get a name */
        replacement->fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    int cause = replacement->fd < 0 ? take_hidden_name(replacement, mode) : 0;
    if (cause)
        return cause;
    if (to->exists) {
        /* Only root can keep another's ownership; for anybody else, the group is worth a try. */
        bool kept = fchown(replacement->fd, to->info.st_uid, to->info.st_gid) == 0 ||
                    fchown(replacement->fd, (uid_t)-1, to->info.st_gid) == 0;
        fchmod(replacement->fd, to->info.st_mode & (kept ? 0777 : 0707));
    }
    return 0;
}

static bool refuse(struct error *error, const char *path, const char *kind, const char *other)
{
    if (kind)
        return fail(error, "will not overwrite %s: it is a %s; choose another file", path, kind);
    return fail(error, "will not overwrite %s: it is the same file as %s; choose another file",
                strcmp(path, "-") == 0 ? "standard output" : path, other);
}

/* Whether the destination is a regular file, made or yet to be made, that `other` names too. */
static bool is_file_named(const char *path, const struct destination *to, const char *other)
{
    struct stat info;
    if (to->kind != TO_DESCRIPTOR)
        return to->kind == TO_FILE && file_is_same(path, other);
    AUTO_FREE char *name = xasprintf("/proc/self/fd/%d", to->fd);
    return fstat(to->fd, &info) == 0 && S_ISREG(info.st_mode) && file_is_same(name, other);
}

/* The same, but the files in which SQLite keeps a store's latest writes count as that store. */
static bool is_part_of(const char *path, const struct destination *to, const char *other)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal"};
    AUTO_FREE char *real = file_follow_links(other);
    bool is_part = is_file_named(path, to, other);
    for (size_t i = 0; real && !is_part && i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *name = xasprintf("%s%s", real, suffixes[i]);
        is_part = precious_kind(real) && is_file_named(path, to, name);
    }
    return is_part;
}

bool destination_spares_input(const char *path, const char *input, struct error *error)
{
    struct destination to;
    examine(path, &to);
    bool is_stdin = strcmp(input, "-") == 0;
    bool appends = to.kind == TO_DESCRIPTOR && (fcntl(to.fd, F_GETFL) & O_APPEND);
    if (appends || !is_part_of(path, &to, is_stdin ? "/proc/self/fd/0" : input))
        return true;
    AUTO_FREE char *name = xasprintf("the input %s", input);
    return refuse(error, path, precious_kind(path), is_stdin ? "standard input" : name);
}

bool destination_spares_output(const char *path, const char *other, struct error *error)
{
    struct destination to;
    examine(path, &to);
    /* Writes to descriptors follow one another. If only `other` is one, the check of `other`
     * against `path` finds it. */
    if (named_descriptor(other) >= 0 || !is_part_of(path, &to, other))
        return true;
    AUTO_FREE char *name = xasprintf("the output %s", other);
    return refuse(error, path, precious_kind(path), name);
}

static bool prepare(const char *path, struct destination *to, struct replacement *replacement,
                    struct error *error)
{
    int cause = examine(path, to);
    const char *kind = !cause && to->kind == TO_FILE ? precious_kind(path) : NULL;
    if (kind)
        return refuse(error, path, kind, NULL);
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
        cause = cause ? cause : replacement_commit(&replacement, !format->is_volatile);
    }
    return !cause || fail_to_write(error, path, cause);
}
