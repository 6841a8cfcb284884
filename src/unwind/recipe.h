/* How to get a caller's registers from a frame's, in the form that nearly every frame allows. */
#pragma once

#include "arch/cpu.h"

struct location {
    /* The value is not known, or is base + offset, or is the word at that address. */
    enum { LOCATION_LOST, LOCATION_VALUE, LOCATION_MEMORY } kind;
    uint32_t base; /* a register */
    int32_t offset;
};

/* A location for each of cpu_kept. */
struct recipe {
    struct location of[CPU_KEPT];
};

/* For a frame whose return address is at base + offset, with its caller's frame right above. */
static inline struct recipe recipe_returning_from(uint32_t base, int32_t offset, struct location fp)
{
    return (struct recipe){{[KEPT_PC] = {LOCATION_MEMORY, base, offset},
                            [KEPT_SP] = {LOCATION_VALUE, base, offset + CPU_WORD},
                            [KEPT_FP] = fp}};
}

/* For a function that was entered with SP at base + offset. False if the return address is lost. */
static inline bool recipe_make(struct recipe *recipe, uint32_t base, int32_t offset,
                               struct location fp, struct location link)
{
    *recipe = recipe_returning_from(base, offset + CPU_PUSHED - CPU_WORD, fp);
    if (CPU_HAS_LINK)
        recipe->of[KEPT_PC] = link;
    return recipe->of[KEPT_PC].kind != LOCATION_LOST;
}
