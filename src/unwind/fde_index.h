/* Finds a function's entry in an unwind table. */
#pragma once

#include "elf/image.h"

struct fde {
    uint64_t start, end; /* of its function */
    uint64_t address;    /* of the entry itself, if the table is loaded */
};
typedef VEC(struct fde) fde_list;

/* The index that a linker has made of .eh_frame. */
struct fde_header {
    uint64_t address, rows;
    uint32_t count;
};

/* False if there is none, or it has no rows. */
bool fde_header_find(const struct image *image, struct fde_header *header);
bool fde_header_search(const struct image *image, const struct fde_header *header, uint64_t address,
                       struct fde *fde);

/* For a table without: .debug_frame, or a static program's .eh_frame. Adds the entries of that
 * section, if there is one. It must not be compressed any more. */
void fde_index_build(fde_list *list, const struct image *image, const char *section);
const struct fde *fde_index_find(const fde_list *list, uint64_t address);
