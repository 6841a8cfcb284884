#include "runtimes/runtime.h"

/* A line for each runtime. NAME stands for the NAME_runtime that its folder defines. */
#define RUNTIMES(ONE) ONE(hotspot) ONE(java) ONE(python) ONE(node) ONE(go) ONE(rust)

#define DECLARATION(name) extern const struct runtime name##_runtime;
#define ADDRESS(name) &name##_runtime,
RUNTIMES(DECLARATION)
const struct runtime *const runtimes[] = {RUNTIMES(ADDRESS) NULL};

const struct runtime *runtime_of(const struct image *image)
{
    static const struct runtime none;
    for (const struct runtime *const *each = runtimes; image && *each; each++)
        if ((*each)->recognize && (*each)->recognize(image))
            return *each;
    return &none;
}

bool runtime_has_build_id(const struct image *first_page)
{
    for (const struct runtime *const *each = runtimes; *each; each++)
        if ((*each)->build_id_note.owner && image_has_note(first_page, (*each)->build_id_note))
            return true;
    return false;
}
