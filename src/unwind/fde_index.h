/* An index of an unwind table that came without one: .debug_frame, or a static program's .eh_frame.
 */
#pragma once

#include "elf/image.h"

struct fde {
    uint64_t start, end; /* of its function */
    uint64_t address;    /* of the entry itself, if the table is loaded */
};
typedef VEC(struct fde) fde_list;

/* Adds the entries of that section, if there is one. It must not be compressed any more. */
void fde_index_build(fde_list *list, const struct image *image, const char *section);
const struct fde *fde_index_find(const fde_list *list, uint64_t address);
