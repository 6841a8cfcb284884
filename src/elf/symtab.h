/* The functions of one module, sorted by address. Names point into the images they came from. */
#pragma once

#include "elf/image.h"

struct symbol {
    uint64_t start;
    const char *name;
    uint32_t size;
    bool local;
    bool is_ifunc; /* it runs once, and picks the code that has this name */
    bool unsized;  /* `size` is then only the distance to its section's end */
};

/* All zeros is the empty table. */
struct symtab {
    VEC(struct symbol) symbols;
    bool sorted;
};

void symtab_deinit(struct symtab *table);

/* These find, and add, .symtab. They return 1, 0 if there is none, or -1 if it is corrupt. */
int symtab_sections(const struct image *image, Elf_Data *entries, Elf_Data *strings);
int symtab_add_full(struct symtab *table, const struct image *image);
/* Adds the exported functions, which needs no section headers. */
void symtab_add_dynamic(struct symtab *table, const struct image *image);

/* Until more are added, the symbols then keep their places. */
void symtab_sort(struct symtab *table);
/*
 * The function around `address`, under its most public name; or NULL. `function` is where an
 * unwind table says that it starts, or 0, which decides about symbols that have no size.
 */
const struct symbol *symtab_find(struct symtab *table, uint64_t address, uint64_t function);
