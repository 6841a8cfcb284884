/* The function table that every Go program carries, stripped or not. */
#pragma once

#include "elf/symtab.h"

bool image_is_go(const struct image *image);
/* Reads the layout of Go 1.18 and later, and adds nothing for any other. */
void symtab_add_go(struct symtab *table, const struct image *image);
