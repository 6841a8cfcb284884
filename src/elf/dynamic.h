/* What an image's dynamic segment says. None of it needs section headers. */
#pragma once

#include "elf/image.h"

/* The exported symbols and their strings. Returns false if there are none. */
bool dynamic_symbols(const struct image *image, Elf_Data *entries, Elf_Data *strings);
/* Whether the loader keeps `library` for as long as it keeps `image`. */
bool dynamic_needs(const struct image *image, const struct image *library);

/* The symbol that it exports under that name, by its GNU hash table; or all zeros. */
Elf64_Sym dynamic_find(const struct image *image, const char *name);
/* The name of the symbol whose address the loader puts in that word; or "". */
const char *dynamic_import_at(const struct image *image, uint64_t slot);
