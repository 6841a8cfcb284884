#include "elf/dynamic.h"

#include "arch/cpu.h"

/* Finds the next entry with this tag, from offset *at on. Returns its value, or 0. */
static uint64_t next_value(const struct image *image, int64_t tag, uint64_t *at)
{
    const Elf64_Phdr *segment = image_segment(image, PT_DYNAMIC);
    Elf64_Dyn entry;
    while (segment && *at < segment->p_filesz &&
           image_read(image, segment->p_vaddr + *at, &entry, sizeof(entry)) && entry.d_tag) {
        *at += sizeof(entry);
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

static uint64_t dynamic_value(const struct image *image, int64_t tag)
{
    return next_value(image, tag, &(uint64_t){0});
}

/* glibc's loader relocates these in place, and a copy from a process shows that. */
static uint64_t dynamic_address(const struct image *image, int64_t tag)
{
    size_t available;
    uint64_t address = dynamic_value(image, tag);
    return !address || image_at(image, address, &available) ? address : address - image->loaded_at;
}

/* Only the hash tables tell how many dynamic symbols there are. */
static uint64_t count_dynamic(const struct image *image)
{
    uint32_t word[4]; /* buckets, the first hashed symbol, and the words of the Bloom filter */
    uint64_t table = dynamic_address(image, DT_HASH);
    if (table)
        return image_read(image, table, word, 2 * sizeof(word[0])) ? word[1] : 0;
    table = dynamic_address(image, DT_GNU_HASH);
    if (!table || !image_read(image, table, word, sizeof(word)))
        return 0;

    uint64_t buckets = table + sizeof(word) + 8UL * word[2], chains = buckets + 4UL * word[0];
    uint32_t last = 0, value;
    for (uint64_t at = chains; at > buckets && !last; at -= sizeof(last))
        if (!image_read(image, at - sizeof(last), &last, sizeof(last)))
            return 0;
    while (last >= word[1] &&
           image_read(image, chains + 4UL * (last - word[1]), &value, sizeof(value)) &&
           !(value & 1))
        last++;
    return last + 1UL;
}

bool dynamic_symbols(const struct image *image, Elf_Data *entries, Elf_Data *strings)
{
    entries->d_buf = (void *)image_at(image, dynamic_address(image, DT_SYMTAB), &entries->d_size);
    strings->d_buf = (void *)image_at(image, dynamic_address(image, DT_STRTAB), &strings->d_size);
    uint64_t count = count_dynamic(image), length = dynamic_value(image, DT_STRSZ);
    entries->d_size = MIN(entries->d_size, count * sizeof(Elf64_Sym));
    strings->d_size = MIN(strings->d_size, length);
    return entries->d_buf && strings->d_buf;
}

static const char *string_at(const struct image *image, uint64_t offset)
{
    size_t size;
    const void *string = image_at(image, dynamic_address(image, DT_STRTAB) + offset, &size);
    return offset && string && memchr(string, '\0', size) ? string : "";
}

bool dynamic_needs(const struct image *image, const struct image *library)
{
    const char *name = string_at(library, dynamic_value(library, DT_SONAME));
    uint64_t at = 0;
    for (uint64_t needed; *name && (needed = next_value(image, DT_NEEDED, &at));)
        if (strcmp(string_at(image, needed), name) == 0)
            return true;
    return false;
}

Elf64_Sym dynamic_find(const struct image *image, const char *name)
{
    uint32_t header[4], index = 0, hash = (uint32_t)elf_gnu_hash(name), chained = 0;
    uint64_t table = dynamic_address(image, DT_GNU_HASH),
             symbols = dynamic_address(image, DT_SYMTAB);
    if (!table || !image_read(image, table, header, sizeof(header)) || !header[0])
        return (Elf64_Sym){0};
    uint64_t buckets = table + sizeof(header) + 8UL * header[2], chains = buckets + 4UL * header[0];
    image_read(image, buckets + 4UL * (hash % header[0]), &index, sizeof(index));
    for (Elf64_Sym symbol;
         index >= header[1] && index && !(chained & 1) &&
         image_read(image, chains + 4UL * (index - header[1]), &chained, sizeof(chained));
         index++)
        if ((chained | 1) == (hash | 1) &&
            image_read(image, symbols + index * sizeof(symbol), &symbol, sizeof(symbol)) &&
            symbol.st_shndx != SHN_UNDEF && strcmp(string_at(image, symbol.st_name), name) == 0)
            return symbol;
    return (Elf64_Sym){0};
}

const char *dynamic_import_at(const struct image *image, uint64_t slot)
{
    static const int64_t tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    Elf64_Rela entry;
    Elf64_Sym symbol;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        uint64_t start = dynamic_address(image, tables[i][0]),
                 size = dynamic_value(image, tables[i][1]);
        for (uint64_t at = 0; at < size && image_read(image, start + at, &entry, sizeof(entry));
             at += sizeof(entry))
            /* DT_RELA also fills in the program's own pointers, which it can change later. */
            if (entry.r_offset == slot && (!i || ELF64_R_TYPE(entry.r_info) == CPU_ELF_IMPORT) &&
                image_read(image,
                           dynamic_address(image, DT_SYMTAB) +
                               ELF64_R_SYM(entry.r_info) * sizeof(symbol),
                           &symbol, sizeof(symbol)))
                return string_at(image, symbol.st_name);
    }
    return "";
}
