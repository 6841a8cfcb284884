#include "target/core_file.h"

#include "target/procfs.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

/* These limits are far above any real core. They bound the work that a corrupt one can cause. */
enum { MOST_SEGMENTS = 1 << 22, MOST_NOTE_SEGMENTS = 16 };
/* The kernel's own limits are 4 million threads, and by default 4 MiB for the list of files. */
enum { MOST_THREADS = 1 << 20, LARGEST_NOTE = 256 << 20, MOST_NOTES = 16 * MOST_THREADS };

/*
 * Reads NT_FILE, the list of mapped files. It has their count and the unit of their offsets; then a
 * start, an end and an offset for each; and then the paths.
 */
static void take_files(struct core *core, char *note, size_t size)
{
    uint64_t head[2], row[3];
    if (size < sizeof(head))
        return;
    memcpy(head, note, sizeof(head));
    if (head[0] > (size - sizeof(head)) / sizeof(row))
        return;
    char *path = note + sizeof(head) + head[0] * sizeof(row);
    for (uint64_t i = 0; i < head[0] && path < note + size; i++) {
        char *next = path + strlen(path) + 1;
        memcpy(row, note + sizeof(head) + i * sizeof(row), sizeof(row));
        bool deleted = procfs_strip_deleted(path);
        uint32_t id = intern_add(&core->paths, path, strnlen(path, PATH_MAX - 1));
        if (row[0] < row[1])
            VEC_PUSH(core->files, (struct mapping){.start = row[0],
                                                   .end = row[1],
                                                   .offset = row[2] * head[1],
                                                   .inode = id + 1UL,
                                                   .readable = true,
                                                   .deleted = deleted,
                                                   .path = intern_key(&core->paths, id)});
        path = next;
    }
}

static void take_auxiliary_vector(struct core *core, const char *note, size_t size)
{
    Elf64_auxv_t entry;
    for (size_t at = 0; at + sizeof(entry) <= size; at += sizeof(entry)) {
        memcpy(&entry, note + at, sizeof(entry));
        if (entry.a_type == AT_ENTRY)
            core->entry = entry.a_un.a_val;
        if (entry.a_type == AT_SYSINFO_EHDR)
            core->vdso = entry.a_un.a_val;
    }
}

/* The caller has put a NUL after the note's bytes, so no string in it runs past its end. */
static void take_note(struct core *core, uint32_t type, char *note, size_t size)
{
    core->digest = core->digest * 0x100000001b3 + intern_hash(note, size);
    if (type == NT_PRSTATUS && size >= sizeof(struct elf_prstatus)) {
        const struct elf_prstatus *status = (const void *)note;
        struct core_thread thread = {.tid = status->pr_pid};
        memcpy(&thread.registers, status->pr_reg, sizeof(thread.registers));
        thread.pointer = cpu_thread_pointer(&thread.registers);
        /* gcore fills in only pr_cursig, with whatever stopped the thread for it. */
        if (!core->threads.count)
            core->signal = status->pr_info.si_signo;
        VEC_PUSH(core->threads, thread);
    } else if (type == NT_PRPSINFO && size >= sizeof(struct elf_prpsinfo)) {
        const struct elf_prpsinfo *info = (const void *)note;
        core->target.pid = info->pr_pid;
        memcpy(core->name, info->pr_fname, sizeof(info->pr_fname));
        memcpy(core->title, info->pr_psargs, sizeof(info->pr_psargs));
        for (size_t length = strlen(core->title); length && core->title[length - 1] == ' ';)
            core->title[--length] = '\0';
    } else if (type == NT_ARM_TLS && size >= sizeof(uint64_t) && core->threads.count) {
        memcpy(&core->threads.items[core->threads.count - 1].pointer, note, sizeof(uint64_t));
    } else if (type == NT_AUXV) {
        take_auxiliary_vector(core, note, size);
    } else if (type == NT_FILE) {
        take_files(core, note, size);
    }
}

static uint64_t padded(uint32_t size)
{
    return (size + UINT64_C(3)) & ~UINT64_C(3);
}

static bool is_used(uint32_t type, const char *owner)
{
    if (type == NT_ARM_TLS)
        return memcmp(owner, "LINUX", sizeof("LINUX")) == 0;
    return memcmp(owner, "CORE", sizeof("CORE")) == 0 &&
           (type == NT_PRSTATUS || type == NT_PRPSINFO || type == NT_AUXV || type == NT_FILE);
}

/*
 * Reads the notes of one segment, which lies within the file. Most of their bytes are vector
 * registers, so each note is read by itself, and only if it is used.
 */
static bool read_notes(struct core *core, uint64_t offset, uint64_t size, struct error *error)
{
    struct {
        Elf64_Nhdr header;
        char owner[8];
    } note;
    for (uint64_t at = 0, notes = 0; at + sizeof(note) <= size; notes++) {
        if (pread(core->fd, &note, sizeof(note), (off_t)(offset + at)) != sizeof(note))
            return fail(error, "its notes cannot be read");
        uint32_t type = note.header.n_type, length = note.header.n_descsz;
        uint64_t body = at + sizeof(note.header) + padded(note.header.n_namesz);
        at = body + padded(length);
        if (notes > MOST_NOTES || length > LARGEST_NOTE || core->threads.count > MOST_THREADS)
            return fail(error,
                        "its notes are corrupt, or past the limits of %d threads and %d MiB a note",
                        MOST_THREADS, LARGEST_NOTE >> 20);
        if (body + length > size || !is_used(type, note.owner))
            continue;
        AUTO_FREE char *bytes = xcalloc(length + 1UL, 1);
        if (pread(core->fd, bytes, length, (off_t)(offset + body)) == length)
            take_note(core, type, bytes, length);
    }
    return true;
}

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

/* Records that a whole core would hold this range of bytes. Returns how many of them it has. */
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

/* libelf is not used here: it would hold all the notes in memory, and refuses a file that was cut
 * off in its headers. */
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
            !read_notes(core, segment.p_offset, stored, error))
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
