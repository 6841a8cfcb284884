#include "elf/symtab.h"

#include "elf/dynamic.h"

#include <stdlib.h>

void symtab_deinit(struct symtab *table)
{
    free(table->symbols.items);
    *table = (struct symtab){0};
}

/* How far an unsized label can reach, or 0 if it is not in code. */
static uint64_t room_in_section(const struct image *image, const Elf64_Sym *symbol)
{
    const Elf64_Shdr *section =
        image->elf ? elf64_getshdr(elf_getscn(image->elf, symbol->st_shndx)) : NULL;
    if (!section || !(section->sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - section->sh_addr >= section->sh_size)
        return 0;
    return section->sh_addr + section->sh_size - symbol->st_value;
}

/* Returns false if an entry made no sense. */
static bool add_entries(struct symtab *table, const struct image *image, const Elf_Data *entries,
                        const Elf_Data *strings, bool complete)
{
    const char *names = strings->d_buf, *last_end = memrchr(names, '\0', strings->d_size);
    bool sound = true;
    table->sorted = false;
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= entries->d_size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym entry;
        memcpy(&entry, (const char *)entries->d_buf + at, sizeof(entry));
        if (!last_end || entry.st_name > (size_t)(last_end - names)) {
            sound = false;
            continue;
        }
        int type = ELF64_ST_TYPE(entry.st_info);
        bool local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL;
        bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
        /* The assembler's labels begin with a dot, and AArch64's marks of code with a dollar. */
        if (entry.st_shndx == SHN_UNDEF || !entry.st_name ||
            !(function || (type == STT_NOTYPE && !strchr(".$", names[entry.st_name]) &&
                           room_in_section(image, &entry))))
            continue;
        /* Among exports alone, the next symbol says nothing of where this one ends. */
        uint64_t size = entry.st_size ? entry.st_size
                        : complete    ? room_in_section(image, &entry)
                                      : 1;
        VEC_PUSH(table->symbols, (struct symbol){.start = entry.st_value,
                                                 .name = names + entry.st_name,
                                                 .size = (uint32_t)MIN(size, UINT32_MAX),
                                                 .local = local,
                                                 .is_ifunc = type == STT_GNU_IFUNC,
                                                 .unsized = entry.st_size == 0});
    }
    return sound;
}

int symtab_sections(const struct image *image, Elf_Data *entries, Elf_Data *strings)
{
    Elf_Scn *section = image_section(image, ".symtab");
    if (!section)
        return 0;
    const Elf_Data *own = elf_getdata(section, NULL);
    const Elf_Data *linked =
        elf_getdata(elf_getscn(image->elf, elf64_getshdr(section)->sh_link), NULL);
    if (!own || !own->d_buf || !linked || !linked->d_buf)
        return -1;
    *entries = *own;
    *strings = *linked;
    return 1;
}

int symtab_add_full(struct symtab *table, const struct image *image)
{
    Elf_Data entries, strings;
    size_t before = table->symbols.count;
    int found = symtab_sections(image, &entries, &strings);
    if (found <= 0 || add_entries(table, image, &entries, &strings, true))
        return found;
    table->symbols.count = before;
    return -1;
}

void symtab_add_dynamic(struct symtab *table, const struct image *image)
{
    Elf_Data entries, strings;
    if (dynamic_symbols(image, &entries, &strings))
        add_entries(table, image, &entries, &strings, false);
}

/* A radix sort: on a database server's 30,000 functions, qsort takes a fifth of a whole run. */
void symtab_sort(struct symtab *table)
{
    enum { BITS = 11, BUCKETS = 1 << BITS };
    if (table->sorted)
        return;
    size_t count = table->symbols.count;
    uint64_t differing = 0;
    VEC_FOR (symbol, table->symbols)
        differing |= symbol->start ^ table->symbols.items[0].start;

    struct symbol *from = table->symbols.items, *to = xmalloc(count * sizeof(*to));
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += BITS) {
        size_t place[BUCKETS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            place[(from[i].start >> shift) % BUCKETS + 1]++;
        for (size_t i = 1; i < BUCKETS; i++)
            place[i] += place[i - 1];
        for (size_t i = 0; i < count; i++)
            to[place[(from[i].start >> shift) % BUCKETS]++] = from[i];
        struct symbol *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    table->symbols.items = from;
    table->symbols.capacity = count;
    table->sorted = true;
}

/* Prefers poll to __poll and __GI___poll. The choice does not depend on the table's order. */
static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
    int order = COMPARE(a->unsized, b->unsized);
    if (!order)
        order = COMPARE(a->local, b->local);
    if (!order)
        order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    if (!order)
        order = COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
    return (order ? order : strcmp(a->name, b->name)) < 0;
}

const struct symbol *symtab_find(struct symtab *table, uint64_t address, uint64_t function)
{
    /* Enough to get past the aliases and labels that lie inside a function. */
    enum { LOOK_BACK = 64 };
    symtab_sort(table);
    const struct symbol *all = table->symbols.items, *best = NULL;
    size_t below = VEC_COUNT_UP_TO(table->symbols, address);
    bool nearest_has_size = false;
    for (size_t i = below; i-- > 0;) {
        const struct symbol *symbol = &all[i];
        bool nearest = symbol->start == all[below - 1].start;
        if (best && !best->unsized ? symbol->start != best->start
                                   : !nearest && below - i > LOOK_BACK)
            break;
        nearest_has_size = nearest_has_size || (nearest && !symbol->unsized);
        bool covers = address - symbol->start < symbol->size;
        if (symbol->unsized)
            covers = function ? symbol->start == function : covers && nearest;
        if (covers && *symbol->name && (!best || is_better_alias(symbol, best)))
            best = symbol;
    }
    return best && best->unsized && nearest_has_size ? NULL : best;
}
