/* What is usual for one number: the median of its recent means, which outliers do not move. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* That is two minutes of `pmp watch`, or two hours of a run a minute. */
enum { USUAL_MEMORY = 128 };

/* All zeros is a number that has always been 0. */
struct usual {
    float past[USUAL_MEMORY];
    double median;
    double spread; /* from the median to the 90th percentile */
};

/* `number` counts all means so far, this one too. */
void usual_add(struct usual *usual, uint64_t number, double mean);
/* Puts the mean at that quantile in place of each that is over twice as high, plus `slack`. */
void usual_drop_outliers(struct usual *usual, uint64_t number, double quantile, double slack);
