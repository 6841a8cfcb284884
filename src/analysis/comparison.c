#include "analysis/comparison.h"

#include <stdlib.h>

double comparison_unit(const struct comparison *comparison, enum side side)
{
    return 1 / (double)(comparison->by_share ? comparison->unfiltered : comparison->rounds)[side];
}

double comparison_scale(const struct comparison *comparison)
{
    const uint64_t *sizes = comparison->by_share ? comparison->unfiltered : comparison->rounds;
    return sizes[BASE] && sizes[NEW] ? (double)sizes[NEW] / (double)sizes[BASE] : 1;
}

void comparison_deinit(struct comparison *comparison)
{
    profile_destroy(comparison->both);
    for (enum side side = BASE; side < SIDES; side++) {
        free(comparison->selves[side]);
        free(comparison->names[side]);
    }
    free(comparison->changes.items);
    free(comparison->unproven.items);
}

bool comparison_exceeds(const struct comparison *comparison, double percent)
{
    VEC_FOR (change, comparison->changes)
        if (percent >= 0 &&
            change->weight[NEW] - change->weight[BASE] > change->weight[BASE] * percent / 100)
            return true;
    return false;
}
