#include "runtime/go.h"

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

struct go_header {
    uint32_t magic;
    uint8_t padding[2], least_instruction, pointer_size;
    uint64_t functions, files, text_start;
    uint64_t names_at, units_at, files_at, values_at, functions_at;
};

bool image_is_go(const struct image *image)
{
    return image_section(image, ".go.buildinfo") || image_section(image, ".gopclntab");
}

static uint32_t word_at(const Elf_Data *data, uint64_t offset)
{
    uint32_t word = 0;
    if (offset <= data->d_size - sizeof(word))
        memcpy(&word, (const char *)data->d_buf + offset, sizeof(word));
    return word;
}

void symtab_add_go(struct symtab *table, const struct image *image)
{
    const Elf_Data *data = image_section_data(image, ".gopclntab");
    if (!data)
        data = image_section_data(image, ".data.rel.ro.gopclntab");
    struct go_header header;
    if (!data || data->d_size < sizeof(header))
        return;
    memcpy(&header, data->d_buf, sizeof(header));
    if ((header.magic != GO_1_18 && header.magic != GO_1_20) || !header.text_start ||
        header.functions > data->d_size / 8)
        return;

    const char *bytes = data->d_buf, *last_end = memrchr(bytes, '\0', data->d_size);
    for (uint64_t i = 0; last_end && i < header.functions; i++) {
        /* A row is a function's start and the place of its record, whose second word is its name.
         */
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
