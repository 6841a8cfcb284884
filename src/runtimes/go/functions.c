/* The function table that every Go program carries, stripped or not. */
#include "runtimes/go/go.h"

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

struct go_header {
    uint32_t magic;
    uint8_t padding[2], least_instruction, pointer_size;
    uint64_t functions, files, text_start;
    uint64_t names_at, units_at, files_at, values_at, functions_at;
};

static uint32_t word_at(const Elf_Data *data, uint64_t offset)
{
    uint32_t word = 0;
    if (offset <= data->d_size - sizeof(word))
        memcpy(&word, (const char *)data->d_buf + offset, sizeof(word));
    return word;
}

/* Some linkers leave a pointer zero in the file, and give its value only in its relocation. */
static uint64_t pointer_at(const struct image *image, uint64_t address)
{
    uint64_t value = 0;
    if (!image_read(image, address, &value, sizeof(value)) || value)
        return value;
    const Elf_Data *data = image_section_data(image, ".rela.dyn");
    Elf64_Rela entry;
    for (size_t at = 0; data && at + sizeof(entry) <= data->d_size; at += sizeof(entry)) {
        memcpy(&entry, (const char *)data->d_buf + at, sizeof(entry));
        if (entry.r_offset == address && !ELF64_R_SYM(entry.r_info))
            return (uint64_t)entry.r_addend;
    }
    return 0;
}

static uint64_t section_address(const struct image *image, const char *name)
{
    Elf_Scn *section = image_section(image, name);
    return section ? elf64_getshdr(section)->sh_addr : 0;
}

/* Since Go 1.26, only the runtime's `moduledata` says where the code starts. That record is
 * checked by its first word, which points to the table. */
static uint64_t find_text_start(const struct image *image, uint64_t table)
{
    enum { MODULE_LEAST_PC = 160, MODULE_TEXT = 176 };
    uint64_t module = section_address(image, ".go.module");
    if (!module)
        return pointer_at(image, table + offsetof(struct go_header, text_start));
    uint64_t text = pointer_at(image, module + MODULE_TEXT);
    uint64_t least = pointer_at(image, module + MODULE_LEAST_PC);
    return pointer_at(image, module) == table && least - text < 4096 ? text : 0;
}

static bool read_header(const Elf_Data *data, size_t at, struct go_header *header)
{
    memcpy(header, (const char *)data->d_buf + at, sizeof(*header));
    return (header->magic == GO_1_18 || header->magic == GO_1_20) && !header->padding[0] &&
           !header->padding[1] && header->pointer_size == sizeof(uint64_t) &&
           header->functions <= (data->d_size - at) / 8 && header->functions_at < data->d_size - at;
}

/* A C linker merges the table of a position-independent program into its other data. */
static bool find_table(const struct image *image, Elf_Data *table, struct go_header *header)
{
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const Elf_Data *data = image_section_data(image, homes[i]);
        for (size_t at = 0; data && at + sizeof(*header) <= data->d_size; at += sizeof(uint64_t))
            if (read_header(data, at, header)) {
                *table = (Elf_Data){.d_buf = (char *)data->d_buf + at, .d_size = data->d_size - at};
                header->text_start = find_text_start(image, section_address(image, homes[i]) + at);
                return header->text_start != 0;
            }
    }
    return false;
}

void go_add_symbols(struct symtab *table, const struct image *image)
{
    Elf_Data found, *data = &found;
    struct go_header header;
    if (!find_table(image, data, &header))
        return;

    const char *bytes = data->d_buf, *last_end = memrchr(bytes, '\0', data->d_size);
    for (uint64_t i = 0; last_end && i < header.functions; i++) {
        /* A row has a function's start and the place of its record, which has its name. */
        uint64_t row = header.functions_at + 8 * i;
        uint32_t start = word_at(data, row), end = word_at(data, row + 8);
        uint64_t record = header.functions_at + word_at(data, row + 4);
        uint64_t name = header.names_at + word_at(data, record + 4);
        if (start < end && name < (uint64_t)(last_end - bytes))
            VEC_PUSH(table->symbols, (struct symbol){.start = header.text_start + start,
                                                     .name = bytes + name,
                                                     .size = end - start});
    }
    table->sorted = false;
}
