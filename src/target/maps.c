#include "target/maps.h"

#include "target/procfs.h"
#include "util/file.h"
#include "util/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

/* A newline is the one character that the kernel escapes in a path. */
static void unescape_newlines(char *path)
{
    while ((path = strstr(path, "\\012"))) {
        *path++ = '\n';
        memmove(path, path + 3, strlen(path + 3) + 1);
    }
}

static bool parse_line(char *line, struct mapping *mapping)
{
    const char *s = line;
    if (!scan_number(&s, 16, &mapping->start) || *s++ != '-' ||
        !scan_number(&s, 16, &mapping->end) || mapping->end <= mapping->start || strnlen(s, 5) < 5)
        return false;
    mapping->readable = s[1] == 'r';
    mapping->executable = s[3] == 'x';
    mapping->is_private = s[4] == 'p';
    s += 5;

    uint64_t major, minor;
    if (!scan_number(&s, 16, &mapping->offset) || !scan_number(&s, 16, &major) || *s++ != ':' ||
        !scan_number(&s, 16, &minor) || !scan_number(&s, 10, &mapping->inode))
        return false;
    mapping->device = makedev(major, minor);

    char *path = line + (s - line) + strspn(s, " ");
    unescape_newlines(path);
    mapping->deleted = procfs_strip_deleted(path);
    mapping->path = path;
    return true;
}

int maps_read(struct maps *maps, pid_t pid, pid_t tid)
{
    maps->list.count = 0;
    AUTO_CLOSE int fd = procfs_open(O_RDONLY, "%d/task/%d/maps", pid, tid);
    int error = fd < 0 ? fd : file_read_all(fd, &maps->text);
    if (error)
        return error == -ENOENT ? -ESRCH : error;

    for (char *line = maps->text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        struct mapping mapping;
        if (!parse_line(line, &mapping))
            continue;
        /* The file is read in pieces, so a mapping that changes meanwhile can come twice. */
        while (maps->list.count && maps->list.items[maps->list.count - 1].end > mapping.start)
            maps->list.count--;
        VEC_PUSH(maps->list, mapping);
    }
    return maps->list.count ? 0 : -ESRCH;
}

void maps_deinit(struct maps *maps)
{
    free(maps->list.items);
    free(maps->text.data);
    *maps = (struct maps){0};
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    size_t below = VEC_COUNT_UP_TO(maps->list, address);
    return below && address < maps->list.items[below - 1].end ? &maps->list.items[below - 1] : NULL;
}

bool maps_same_file(const struct mapping *a, const struct mapping *b)
{
    return a->inode && a->inode == b->inode && a->device == b->device;
}

bool maps_may_be_copy(const struct mapping *mapping)
{
    return mapping->inode ? mapping->deleted : strcmp(mapping->path, "[vdso]") != 0;
}

const struct mapping *maps_neighbour_file(const struct maps *maps, const struct mapping *mapping,
                                          int direction)
{
    enum { MOST_STEPS = 64 }; /* bounds the search, as a JIT can have many mappings */
    size_t at = (size_t)(mapping - maps->list.items);
    for (int steps = 0; steps < MOST_STEPS && (at += (size_t)direction) < maps->list.count;
         steps++) {
        const struct mapping *other = &maps->list.items[at];
        if (other->inode && other->readable && !(other->executable && other->deleted))
            return other;
    }
    return NULL;
}

bool maps_is_excerpt(const struct maps *maps, const struct mapping *mapping)
{
    if (!mapping->inode || !mapping->offset ||
        (mapping != maps->list.items && maps_same_file(mapping - 1, mapping)))
        return false;
    /* A copy may have taken the place of the code that came before it. */
    const struct mapping *before = maps_neighbour_file(maps, mapping, -1);
    return !before || !maps_same_file(before, mapping) || before->offset >= mapping->offset ||
           !mapping[-1].executable;
}

bool maps_is_stack(const struct maps *maps, const struct mapping *mapping)
{
    enum { LARGEST_GUARD = 1 << 20 }; /* a larger unreadable range is reserved heap, and no guard */
    if (starts_with(mapping->path, "[stack"))
        return true;
    if (mapping == maps->list.items)
        return false;
    const struct mapping *guard = mapping - 1;
    return guard->end == mapping->start && !guard->readable &&
           guard->end - guard->start <= LARGEST_GUARD;
}
