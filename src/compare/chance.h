/* How likely it is that chance alone makes a count differ so much between two sides. */
#pragma once

#include "compare/comparison.h"

/*
 * One side's samples, in batches whose spread shows how much a count varies. When cost is compared
 * for each second, those are the profile's own. When it is for each run, a batch is one run; or
 * several, if there are more runs than batches.
 */
struct batches {
    const struct profile *profile;
    struct count *counts; /* for each tally; NULL if the profile's own will do */
    size_t count;
    double unit[BATCHES];   /* what one sample of that batch weighs, for each of its runs */
    int64_t began[BATCHES]; /* when its last run did */
    struct count total;     /* of all that is compared; its user adds it up */
};

void batches_init(struct batches *batches, const struct profile *profile, bool by_run);
void batches_deinit(struct batches *batches);
const struct count *batches_count(const struct batches *batches, uint32_t tally);

/* The error of a difference in weight, with Student's degrees of freedom. */
struct uncertainty {
    double variance, freedom;
};

struct uncertainty chance_measure(const struct comparison *comparison,
                                  const struct batches sides[SIDES],
                                  const struct count counts[SIDES]);
/* The chance of a difference at least this large either way, if nothing had changed. */
double chance_of(double difference, struct uncertainty uncertainty);
/* The smallest difference whose chance is less than that. */
double chance_least_difference(double chance, struct uncertainty uncertainty);
/* The chance for a weight, which for runs also draws on its share of the total. */
double chance_of_change(const struct comparison *comparison, const struct batches sides[SIDES],
                        const struct count counts[SIDES]);
