#include "elf/image.h"

#include "util/file.h"

#include <stdlib.h>
#include <sys/mman.h>

/* More than this is not copied out of a process. */
#define LARGEST_COPY (UINT64_C(1) << 30)

static bool holds(const struct image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset;
}

/* Searches the notes in `size` bytes at `offset`. Returns where that kind's content starts among
 * them, and its length; or 0. */
static uint64_t find_note(const struct image *image, uint64_t offset, uint64_t size,
                          struct note_kind kind, size_t *length)
{
    for (uint64_t at = 0; holds(image, offset, size) && at + sizeof(Elf64_Nhdr) <= size;) {
        Elf64_Nhdr note;
        memcpy(&note, image->bytes + offset + at, sizeof(note));
        uint64_t owner = at + sizeof(note), content = owner + ((note.n_namesz + 3UL) & ~3UL);
        at = content + ((note.n_descsz + 3UL) & ~3UL);
        *length = note.n_descsz;
        if (at <= size && note.n_type == kind.type && note.n_namesz > strlen(kind.owner) &&
            memcmp(image->bytes + offset + owner, kind.owner, strlen(kind.owner) + 1) == 0)
            return content;
    }
    return 0;
}

static void find_build_id(struct image *image, uint64_t offset, uint64_t size, uint64_t address)
{
    size_t length;
    uint64_t at =
        find_note(image, offset, size, (struct note_kind){"GNU", NT_GNU_BUILD_ID}, &length);
    if (!at || length < 2 || length > sizeof(image->build_id.bytes))
        return;
    image->build_id.size = length;
    memcpy(image->build_id.bytes, image->bytes + offset + at, length);
    image->build_id_address = address + at;
}

bool image_has_note(const struct image *image, struct note_kind kind)
{
    VEC_FOR (segment, image->segments)
        if (segment->p_type == PT_NOTE &&
            find_note(image, segment->p_offset, segment->p_filesz, kind, &(size_t){0}))
            return true;
    return false;
}

static void read_sections(struct image *image, const Elf64_Ehdr *header)
{
    if (!header->e_shoff)
        return;
    size_t names;
    if (header->e_shoff % 8 == 0 &&
        holds(image, header->e_shoff, MAX(header->e_shnum, 1) * sizeof(Elf64_Shdr)))
        image->elf = elf_memory((char *)image->bytes, image->size);
    if (!image->elf || elf_getshdrstrndx(image->elf, &names) < 0) {
        image->damaged = true;
        return;
    }
    image->damaged = !elf_nextscn(image->elf, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const Elf64_Shdr *info = elf64_getshdr(section);
        if (!info || !elf_strptr(image->elf, names, info->sh_name) ||
            (info->sh_type != SHT_NOBITS && !holds(image, info->sh_offset, info->sh_size)))
            image->damaged = true;
        else if (info->sh_type == SHT_NOTE && !image->build_id.size)
            find_build_id(image, info->sh_offset, info->sh_size, info->sh_addr);
    }
}

/* Takes over `bytes`, which come from mmap. */
static struct image *adopt(unsigned char *bytes, size_t size)
{
    struct image *image = xcalloc(1, sizeof(*image));
    image->bytes = bytes;
    image->size = size;

    Elf64_Ehdr header = {0};
    memcpy(&header, bytes, MIN(size, sizeof(header)));
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB ||
        !holds(image, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
        image_destroy(image);
        return NULL;
    }
    image->entry = header.e_entry;
    elf_version(EV_CURRENT);
    read_sections(image, &header);
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, bytes + header.e_phoff + i * sizeof(segment), sizeof(segment));
        VEC_PUSH(image->segments, segment);
        if (segment.p_type == PT_NOTE && !image->build_id.size)
            find_build_id(image, segment.p_offset, segment.p_filesz, segment.p_vaddr);
    }
    return image;
}

struct image *image_open(int fd)
{
    size_t size;
    unsigned char *bytes = file_map(fd, &size);
    return bytes ? adopt(bytes, size) : NULL;
}

static unsigned char *map_zeros(size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

struct image *image_from_bytes(const void *bytes, size_t size)
{
    unsigned char *copy = map_zeros(size);
    return copy ? adopt(memcpy(copy, bytes, size), size) : NULL;
}

static const struct mapping *first_of_file(const struct maps *maps, const struct mapping *mapping)
{
    while (mapping > maps->list.items && maps_same_file(mapping - 1, mapping))
        mapping--;
    return mapping;
}

struct image *image_header_from_target(const struct target *target, const struct maps *maps,
                                       const struct mapping *mapping)
{
    unsigned char page[4096];
    const struct mapping *first = first_of_file(maps, mapping);
    bool found =
        !first->offset && target_read(target, first->start, page, sizeof(page)) == sizeof(page);
    return found ? image_from_bytes(page, sizeof(page)) : NULL;
}

struct image *image_from_target(const struct target *target, const struct maps *maps,
                                const struct mapping *mapping)
{
    const struct mapping *first = first_of_file(maps, mapping), *last = mapping;
    while (last + 1 < maps->list.items + maps->list.count && maps_same_file(last + 1, mapping))
        last++;

    char magic[SELFMAG];
    if (first->offset || target_read(target, first->start, magic, SELFMAG) != SELFMAG ||
        memcmp(magic, ELFMAG, SELFMAG) != 0)
        return NULL;
    /* A core file has the first page of most files, and none of their code. */
    for (const struct mapping *part = first; target->is_recorded && part <= last; part++)
        if (part->readable && target_read(target, part->end - 1, magic, 1) != 1)
            return NULL;
    uint64_t size = 0;
    for (const struct mapping *part = first; part <= last; part++)
        if (part->readable)
            size = MAX(size, part->offset + (part->end - part->start));
    unsigned char *bytes = size <= LARGEST_COPY ? map_zeros(size) : NULL;
    if (!bytes)
        return NULL;

    /* This goes backwards, as of two mappings of one page of the file, the first is unchanged. */
    for (size_t i = (size_t)(last - first) + 1; i-- > 0;)
        if (first[i].readable)
            target_read(target, first[i].start, bytes + first[i].offset,
                        first[i].end - first[i].start);
    ((Elf64_Ehdr *)bytes)->e_shoff = 0;
    struct image *image = adopt(bytes, size);
    if (image)
        image->loaded_at = first->start;
    return image;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    munmap(image->bytes, image->size);
    free(image->segments.items);
    free(image);
}

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
    VEC_FOR (segment, image->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const unsigned char *image_at(const struct image *image, uint64_t address, size_t *available)
{
    VEC_FOR (segment, image->segments) {
        uint64_t into = address - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || into >= segment->p_filesz ||
            !holds(image, segment->p_offset, into))
            continue;
        *available = MIN(segment->p_filesz - into, image->size - segment->p_offset - into);
        return image->bytes + segment->p_offset + into;
    }
    *available = 0;
    return NULL;
}

bool image_read(const struct image *image, uint64_t address, void *buffer, size_t size)
{
    size_t available;
    const unsigned char *bytes = image_at(image, address, &available);
    if (!bytes || available < size)
        return false;
    memcpy(buffer, bytes, size);
    return true;
}

bool image_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias)
{
    /* lld and mold start segments in mid-page, so several can cover one offset in the file. */
    uint64_t end = mapping->offset + (mapping->end - mapping->start);
    const Elf64_Phdr *best = NULL;
    VEC_FOR (segment, image->segments) {
        if (segment->p_type != PT_LOAD || segment->p_offset >= end ||
            segment->p_offset + segment->p_filesz <= mapping->offset)
            continue;
        if (!best || (mapping->executable && (segment->p_flags & PF_X)))
            best = segment;
    }
    if (best)
        *bias = mapping->start - mapping->offset - (best->p_vaddr - best->p_offset);
    return best != NULL;
}

Elf_Scn *image_section(const struct image *image, const char *name)
{
    size_t names;
    if (!image || !image->elf || elf_getshdrstrndx(image->elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const Elf64_Shdr *info = elf64_getshdr(section);
        const char *found = info ? elf_strptr(image->elf, names, info->sh_name) : NULL;
        if (found && info->sh_type != SHT_NOBITS && info->sh_size &&
            (strcmp(found, name) == 0 ||
             (starts_with(found, ".zdebug") && strcmp(found + 2, name + 1) == 0)))
            return section;
    }
    return NULL;
}

const Elf_Data *image_section_data(const struct image *image, const char *name)
{
    const Elf_Data *data = elf_getdata(image_section(image, name), NULL);
    return data && data->d_buf ? data : NULL;
}

bool build_ids_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

void build_id_format(const struct build_id *id, struct text *text)
{
    text_add(text, "");
    for (size_t i = 0; i < id->size; i++)
        text_printf(text, "%02x", id->bytes[i]);
}

bool build_id_parse(struct build_id *id, const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    if (text[digits] || digits < 4 || digits % 2 || digits > 2 * sizeof(id->bytes))
        return false;
    id->size = digits / 2;
    for (size_t i = 0; i < id->size; i++)
        id->bytes[i] =
            (unsigned char)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return true;
}
