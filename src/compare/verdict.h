/* Whether a comparison shows a regression, shows that there is none, or cannot tell. */
#pragma once

#include "compare/comparison.h"

/* In the order in which they outweigh each other. */
enum gate_verdict { GATE_NONE, GATE_UNKNOWN, GATE_REGRESSION };

struct judgement {
    enum gate_verdict verdict;
    double limit; /* in percent: the rise that the samples had to be able to show */
    /* Of a regression: the function, and the wait or statement, that are most to blame. For none:
     * the function that gained most. Either can be NULL. */
    const struct change *function, *subject;
    bool is_unproven; /* it cannot tell because of a large change in a few threads */
    double more_data; /* otherwise, it takes so many times as much to tell */
};

/* Only a rise of over `percent` is a regression. If that is 0 or less, any is that can be proven.
 */
struct judgement comparison_judge(const struct comparison *comparison, double percent);

/* The comparison that decides among the newest of each executable, or NULL if there is none. */
const struct comparison *comparisons_decisive(const struct comparison *comparisons, size_t count,
                                              double percent);
