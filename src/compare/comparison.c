#include "compare/comparison.h"

#include <stdlib.h>

const char *const basis_names[] = {"", "run", "second", "sample"};
const char *const role_names[] = {"cause", "caller", "callee"};

double comparison_unit(const struct comparison *comparison, enum side side)
{
    if (comparison->basis == PER_SAMPLE)
        return 1 / (double)comparison->unfiltered[side];
    double of_round = comparison->basis == PER_RUN
                          ? comparison->seconds[side] / (double)comparison->runs[side]
                          : 1;
    return of_round / (double)comparison->rounds[side];
}

double comparison_scale(const struct comparison *comparison)
{
    if (comparison->basis == PER_RUN)
        return comparison_unit(comparison, BASE) / comparison_unit(comparison, NEW);
    const uint64_t *sizes =
        comparison->basis == PER_SAMPLE ? comparison->unfiltered : comparison->rounds;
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
    free(comparison->subjects.items);
    free(comparison->unproven_subjects.items);
}
