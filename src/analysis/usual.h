/* What is usual for one number, from its last few means. A few outliers do not move it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { USUAL_MEMORY = 128 };

/* All zeros is a number that has always been 0. */
struct usual {
    float past[USUAL_MEMORY];
    double median;
    double spread; /* from the median to the 90th percentile */
};

/* `number` counts all means so far, this one too. */
void usual_add(struct usual *usual, uint64_t number, double mean);
/* Takes each mean that is far above the one at that quantile, by `slack` and a factor, as that. */
void usual_drop_outliers(struct usual *usual, uint64_t number, double quantile, double slack);
