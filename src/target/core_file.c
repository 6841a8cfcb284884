#include "target/core_file.h"

#include "target/core_notes.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_SEGMENTS = 1 << 22, MOST_NOTE_SEGMENTS = 16 };

void core_explain_cut(const struct core *core, struct text *text)
{
    text_printf(text,
                "the core is cut off after %" PRIu64 " of %" PRIu64
                " bytes or more; copy it again, or "
                "take a new one with ulimit -c unlimited and room on the disk",
                core->size, core->due_size);
}

static bool fail_as_cut(const struct core *core, struct error *error)
{
    AUTO_FREE struct text why = {0};
    core_explain_cut(core, &why);
    return fail(error, "its list of threads is lost, as %s", why.data);
}

/* Notes that the file should hold those bytes. Returns how many of them it does. */
static uint64_t expect(struct core *core, uint64_t offset, uint64_t size)
{
    if (size)
        core->due_size = MAX(core->due_size, offset + MIN(size, UINT64_MAX - offset));
    return offset < core->size ? MIN(size, core->size - offset) : 0;
}

static bool read_part(struct core *core, uint64_t offset, void *part, size_t size,
                      struct error *error)
{
    if (expect(core, offset, size) < size)
        return fail_as_cut(core, error);
    return pread(core->fd, part, size, (off_t)offset) == (ssize_t)size ||
           fail(error, "%s", strerror(errno));
}

/* libelf would hold all the notes in memory, and refuses a file that was cut off in its headers. */
static bool read_segments(struct core *core, struct error *error)
{
    Elf64_Ehdr header = {0};
    Elf64_Shdr extension = {0};
    if (!read_part(core, 0, &header, sizeof(header), error))
        return false;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != CPU_ELF_MACHINE)
        return fail(
            error,
            "it is the core of a 32-bit program or of another CPU; pmp unwinds only " CPU_NAME
            " code");
    /* With very many mappings, their number is in a section header at the end of the file. */
    if (header.e_phnum == PN_XNUM &&
        !read_part(core, header.e_shoff, &extension, sizeof(extension), error))
        return false;
    uint64_t count = header.e_phnum == PN_XNUM ? extension.sh_info : header.e_phnum;
    if (count > MOST_SEGMENTS)
        return fail(error, "it has more than the limit of %d mappings", MOST_SEGMENTS);

    for (uint64_t i = 0, notes = 0; i < count; i++) {
        Elf64_Phdr segment = {0};
        if (!read_part(core, header.e_phoff + i * sizeof(segment), &segment, sizeof(segment),
                       error))
            return false;
        uint64_t stored = expect(core, segment.p_offset, segment.p_filesz),
                 end = segment.p_vaddr + segment.p_memsz;
        if (segment.p_type == PT_LOAD && end > segment.p_vaddr)
            VEC_PUSH(core->segments,
                     (struct core_segment){segment.p_vaddr, end, segment.p_offset,
                                           MIN(stored, segment.p_memsz), segment.p_flags});
        core->lost_notes |= segment.p_type == PT_NOTE && stored < segment.p_filesz;
        if (segment.p_type == PT_NOTE && notes++ < MOST_NOTE_SEGMENTS &&
            !core_read_notes(core, segment.p_offset, stored, error))
            return false;
    }
    return true;
}

bool core_init(struct core *core, int fd, int sysroot, struct error *error)
{
    struct stat info = {0};
    fstat(fd, &info);
    *core = (struct core){.target = {.ops = &core_ops,
                                     .can_read_memory = true,
                                     .sees_exec = true,
                                     .is_recorded = true},
                          .fd = fd,
                          .sysroot = sysroot,
                          .size = (uint64_t)info.st_size};
    if (!read_segments(core, error))
        return false;
    /* To go on with some of the threads would give counts that look whole, and are not. */
    if (core->lost_notes)
        return fail_as_cut(core, error);
    if (!core->threads.count)
        return fail(error,
                    "the core lists no threads, so it is corrupt or no process's; take a new one");
    if (!core->files.count)
        return fail(
            error,
            "the core does not list the mapped files; take one with gcore, or on Linux 3.7 or later "
            "with a higher kernel.core_file_note_size_limit");
    core->target.is_cut_off = core->size < core->due_size;
    if (!core->target.pid)
        core->target.pid = core->threads.items[0].tid;
    VEC_SORT(core->segments, compare_first_member);
    VEC_SORT(core->files, compare_first_member);
    return true;
}

void core_deinit(struct core *core)
{
    free(core->threads.items);
    free(core->segments.items);
    free(core->files.items);
    intern_deinit(&core->paths);
}
