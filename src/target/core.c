#include "target/core.h"

#include "util/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct core *core_of(const struct target *target)
{
    return (const struct core *)target;
}

static const struct core_segment *segment_at(const struct core *core, uint64_t address)
{
    size_t below = VEC_COUNT_UP_TO(core->segments, address);
    return below && address < core->segments.items[below - 1].end ? &core->segments.items[below - 1]
                                                                  : NULL;
}

static ssize_t read_memory(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    const struct core *core = core_of(target);
    size_t done = 0;
    while (done < size) {
        const struct core_segment *segment = segment_at(core, address + done);
        uint64_t into = segment ? address + done - segment->start : 0;
        ssize_t length =
            segment && into < segment->stored
                ? pread(core->fd, (char *)buffer + done, MIN(size - done, segment->stored - into),
                        (off_t)(segment->offset + into))
                : 0;
        if (length <= 0)
            break;
        done += (size_t)length;
    }
    return done ? (ssize_t)done : -EFAULT;
}

/*
 * gcore leaves out the mappings that a file can supply, and with them their permissions. The file's
 * own headers, at the start of its `first` mapping, then tell. If those are missing too, the
 * mapping is taken for code.
 */
static bool holds_code(const struct core *core, const struct mapping *first,
                       const struct mapping *mapping)
{
    enum { MOST_HEADERS = 64, PAGE = 4096 };
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_HEADERS];
    if (first->offset || first->inode != mapping->inode ||
        read_memory(&core->target, first->start, &header, sizeof(header)) != sizeof(header))
        return true;
    ssize_t size = read_memory(&core->target, first->start + header.e_phoff, segments,
                               MIN(header.e_phnum, MOST_HEADERS) * sizeof(*segments));
    uint64_t bias = 0;
    bool has_bias = false;
    for (size_t i = 0; size > 0 && i < (size_t)size / sizeof(*segments); i++) {
        const Elf64_Phdr *segment = &segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (!has_bias)
            bias = first->start - segment->p_vaddr / PAGE * PAGE;
        has_bias = true;
        if ((segment->p_flags & PF_X) && segment->p_vaddr + bias < mapping->end &&
            segment->p_vaddr + segment->p_memsz + bias > mapping->start)
            return true;
    }
    return false;
}

static int read_maps(const struct target *target, struct maps *maps)
{
    const struct core *core = core_of(target);
    const struct mapping *first = core->files.items;
    VEC_FOR (file, core->files) {
        struct mapping mapping = *file;
        const struct core_segment *segment = segment_at(core, file->start);
        first = file->offset ? first : file;
        mapping.executable = segment ? segment->flags & PF_X : holds_code(core, first, file);
        VEC_PUSH(maps->list, mapping);
    }
    VEC_FOR (segment, core->segments)
        if (!VEC_FIND(core->files, segment->start))
            VEC_PUSH(maps->list,
                     (struct mapping){.start = segment->start,
                                      .end = segment->end,
                                      .readable = segment->flags & PF_R,
                                      .executable = segment->flags & PF_X,
                                      .path = segment->start == core->vdso ? "[vdso]" : ""});
    VEC_SORT(maps->list, compare_first_member);

    size_t kept = 0; /* only in a corrupt core do any overlap */
    VEC_FOR (mapping, maps->list)
        if (!kept || maps->list.items[kept - 1].end <= mapping->start)
            maps->list.items[kept++] = *mapping;
    maps->list.count = kept;
    return 0;
}

static void program_path(const struct target *target, char path[static PATH_MAX])
{
    const struct core *core = core_of(target);
    size_t below = VEC_COUNT_UP_TO(core->files, core->entry);
    const struct mapping *file = below ? &core->files.items[below - 1] : NULL;
    snprintf(path, PATH_MAX, "%s", file && core->entry < file->end ? file->path : "");
}

static void read_title(const struct target *target, char *title, size_t size)
{
    snprintf(title, size, "%s", core_of(target)->title);
}

static const char *locate(const struct target *target, const struct mapping *mapping,
                          struct file_origin *origin)
{
    *origin = (struct file_origin){core_of(target)->sysroot, geteuid(), getegid()};
    return mapping->path;
}

static bool offer_file(const struct target *target, const struct mapping *mapping, unsigned place,
                       struct file_offer *offer)
{
    /* A running system shows /usr/lib, where packages unpacked into a sysroot may have /lib. */
    enum { IN_SYSROOT, WITHOUT_USR, ON_THIS_MACHINE, PLACES };
    const char *path = mapping->path;
    if (place == WITHOUT_USR && starts_with(path, "/usr/"))
        path += strlen("/usr");
    if (place >= PLACES)
        return false;
    *offer = (struct file_offer){
        .fd = file_open_regular(place == ON_THIS_MACHINE ? AT_FDCWD : core_of(target)->sysroot,
                                path)};
    return true;
}

/* The next three are trivial, as a core never changes. */
static int attach(struct target *target)
{
    (void)target;
    return 0;
}

static bool has_called_exec(const struct target *target)
{
    (void)target;
    return false;
}

static bool has_unmapped(const struct target *target, const struct mapping *mapping)
{
    (void)target, (void)mapping;
    return false;
}

/* A perf map in /tmp could be that of a later process with the same id, so none is used. */
static int open_perf_map(const struct target *target)
{
    (void)target;
    return -ENOENT;
}

const struct target_ops core_ops = {.attach = attach,
                                    .read_maps = read_maps,
                                    .read = read_memory,
                                    .has_called_exec = has_called_exec,
                                    .program_path = program_path,
                                    .read_title = read_title,
                                    .locate = locate,
                                    .offer_file = offer_file,
                                    .has_unmapped = has_unmapped,
                                    .open_perf_map = open_perf_map};
