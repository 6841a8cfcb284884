#include "unwind/fde_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

/* The index that a linker has made of .eh_frame. */
struct fde_header {
    uint64_t address, rows;
    uint32_t count;
};

/* False if there is none, or it has no rows. */
static bool find_header(const struct image *image, struct fde_header *header)
{
    struct {
        uint8_t version, pointer_encoding, count_encoding, row_encoding;
        int32_t eh_frame;
        uint32_t count;
    } raw;
    const Elf64_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
    if (!segment || !image_read(image, segment->p_vaddr, &raw, sizeof(raw)) || raw.version != 1 ||
        (raw.pointer_encoding & 7) != DW_EH_PE_udata4 || raw.count_encoding != DW_EH_PE_udata4 ||
        raw.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !raw.count)
        return false;
    *header = (struct fde_header){segment->p_vaddr, segment->p_vaddr + sizeof(raw), raw.count};
    return true;
}

static bool search_header(const struct image *image, const struct fde_header *header,
                          uint64_t address, struct fde *fde)
{
    struct {
        int32_t start, entry;
    } row;
    *fde = (struct fde){0};
    for (uint64_t low = 0, high = header->count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (!image_read(image, header->rows + middle * sizeof(row), &row, sizeof(row)))
            return false;
        uint64_t start = header->address + (uint64_t)(int64_t)row.start;
        if (start <= address)
            *fde = (struct fde){start, start, header->address + (uint64_t)(int64_t)row.entry};
        *(start <= address ? &low : &high) = middle + (start <= address);
    }
    /* An entry begins with its length, its CIE, and its function's start and size. The last two
     * have 32 bits or 64. If 64, words[3] is the upper half of a distance, and so is 0 or -1. */
    int32_t words[5];
    if (!fde->address || !image_read(image, fde->address, words, sizeof(words)))
        return false;
    fde->end += (uint32_t)(words[3] > 0 ? words[3] : words[4]);
    return address < fde->end;
}

/* Returns 0 for the encodings of variable length, which no linker uses here. */
static size_t encoded_size(uint8_t encoding)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    return sizes[encoding & 7];
}

static uint64_t decode(const uint8_t *bytes, uint8_t encoding)
{
    uint64_t value = 0;
    size_t size = encoded_size(encoding);
    memcpy(&value, bytes, size);
    bool negative = (encoding & DW_EH_PE_signed) && size < 8 && (bytes[size - 1] & 0x80);
    return negative ? value | UINT64_MAX << 8 * size : value;
}

/* How the entries of this CIE spell their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    size_t at = 0;
    if (cie->augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    for (const char *c = cie->augmentation + 1; *c && at < cie->augmentation_data_size; c++) {
        if (*c == 'R')
            return cie->augmentation_data[at];
        if (*c == 'P')
            at += encoded_size(cie->augmentation_data[at]);
        at += *c == 'P' || *c == 'L';
    }
    return DW_EH_PE_absptr;
}

static void build(struct fde_index *index, const struct image *image, const char *section)
{
    Elf_Data *data = (Elf_Data *)image_section_data(image, section);
    if (!data)
        return;
    bool loaded = strcmp(section, ".eh_frame") == 0;
    uint64_t base = elf64_getshdr(image_section(image, section))->sh_addr;

    Dwarf_CFI_Entry entry, owner;
    Dwarf_Off next, unused;
    for (Dwarf_Off at = 0; dwarf_next_cfi(image->bytes, data, loaded, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry) || entry.fde.CIE_pointer >= data->d_size ||
            dwarf_next_cfi(image->bytes, data, loaded, entry.fde.CIE_pointer, &unused, &owner) ||
            !dwarf_cfi_cie_p(&owner))
            continue;
        uint8_t encoding = address_encoding(&owner.cie);
        size_t size = encoded_size(encoding);
        if (!size || entry.fde.end - entry.fde.start < (ptrdiff_t)(2 * size))
            continue;
        uint64_t start = decode(entry.fde.start, encoding);
        if ((encoding & 0x70) == DW_EH_PE_pcrel)
            start += base + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        uint64_t end = start + decode(entry.fde.start + size, encoding);
        if (start && start < end)
            VEC_PUSH(index->list, (struct fde){start, end, base + at});
    }
    VEC_SORT(index->list, compare_first_member);
}

static bool search_section(struct fde_index *index, const struct image *image, const char *section,
                           uint64_t address, struct fde *fde)
{
    if (!index->is_built)
        build(index, image, section);
    index->is_built = true;
    size_t below = VEC_COUNT_UP_TO(index->list, address);
    *fde = below ? index->list.items[below - 1] : (struct fde){0};
    return address < fde->end;
}

bool fde_find_in_eh_frame(struct fde_index *index, const struct image *image, uint64_t address,
                          struct fde *fde)
{
    struct fde_header header;
    return find_header(image, &header) ? search_header(image, &header, address, fde)
                                       : search_section(index, image, ".eh_frame", address, fde);
}

bool fde_find_in_debug_frame(struct fde_index *index, const struct image *image, uint64_t address,
                             struct fde *fde)
{
    return search_section(index, image, ".debug_frame", address, fde);
}
