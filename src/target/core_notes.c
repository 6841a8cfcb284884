#include "target/core_notes.h"

#include "target/procfs.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/procfs.h>
#include <unistd.h>

/* The kernel's own limits are 4 million threads, and by default 4 MiB for the list of files. */
enum { MOST_THREADS = 1 << 20, LARGEST_NOTE = 256 << 20, MOST_NOTES = 16 * MOST_THREADS };

/* A count and the unit of offsets; then a start, an end and an offset for each; then the paths. */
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

/* A NUL follows the note's bytes. */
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

/* Most of the notes' bytes are vector registers, so each is read by itself, and only if it is used.
 */
bool core_read_notes(struct core *core, uint64_t offset, uint64_t size, struct error *error)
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
