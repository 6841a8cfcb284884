#include "diagnosis/usual.h"

#include "util/alloc.h"

#include <stdlib.h>

/* With a full memory, the figures are worked out anew after so many means. */
enum { REFRESH = 16 };

static int compare_floats(const void *left, const void *right)
{
    return COMPARE(*(const float *)left, *(const float *)right);
}

/* Most numbers are 0 nearly always, and zeros need no sorting. */
static void sort_past(const struct usual *usual, size_t count, float *sorted)
{
    size_t zeros = count;
    for (size_t i = 0; i < count; i++)
        if (usual->past[i] > 0)
            sorted[--zeros] = usual->past[i];
    memset(sorted, 0, zeros * sizeof(*sorted));
    qsort(sorted + zeros, count - zeros, sizeof(*sorted), compare_floats);
}

static float at_quantile(const float *sorted, size_t count, double quantile)
{
    return count ? sorted[(size_t)(quantile * (double)(count - 1))] : 0;
}

static void refresh(struct usual *usual, size_t count)
{
    float sorted[USUAL_MEMORY];
    sort_past(usual, count, sorted);
    usual->median = at_quantile(sorted, count, 0.5);
    usual->spread = at_quantile(sorted, count, 0.9) - usual->median;
}

void usual_add(struct usual *usual, uint64_t number, double mean)
{
    usual->past[(number - 1) % USUAL_MEMORY] = (float)mean;
    if (number < USUAL_MEMORY || number % REFRESH == 0)
        refresh(usual, MIN(number, USUAL_MEMORY));
}

void usual_drop_outliers(struct usual *usual, uint64_t number, double quantile, double slack)
{
    size_t count = MIN(number, USUAL_MEMORY);
    float sorted[USUAL_MEMORY];
    sort_past(usual, count, sorted);
    float common = at_quantile(sorted, count, quantile);
    for (size_t i = 0; i < count; i++)
        if (usual->past[i] > 2 * common + slack)
            usual->past[i] = common;
    refresh(usual, count);
}
