/* Finds a function's entry (its FDE) in an unwind table. */
#pragma once

#include "elf/image.h"

struct fde {
    uint64_t start, end; /* of its function */
    uint64_t address;    /* of the entry itself, if the table is loaded */
};

/* All zeros until the first search. free(list.items) releases it. */
struct fde_index {
    VEC(struct fde) list;
    bool is_built;
};

/* Searches the index that the linker has made. A static program may have none, so one is built. */
bool fde_find_in_eh_frame(struct fde_index *index, const struct image *image, uint64_t address,
                          struct fde *fde);
/* The section must not be compressed any more, as after libdw has opened it. */
bool fde_find_in_debug_frame(struct fde_index *index, const struct image *image, uint64_t address,
                             struct fde *fde);
