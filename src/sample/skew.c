#include "sample/skew.h"

#include <math.h>

#define TOLERATED 0.03
#define SURE_DEVIATIONS 4

void skew_add_round(struct skew *skew, uint64_t tick, double running)
{
    if (skew->has_last) {
        double weight = (double)(tick - skew->last_tick);
        skew->rounds++;
        skew->weights += weight;
        skew->weights_squared += weight * weight;
        skew->running += skew->last_running;
        skew->running_squared += skew->last_running * skew->last_running;
        skew->products += weight * skew->last_running;
        skew->most_running = fmax(skew->most_running, skew->last_running);
    }
    skew->has_last = true;
    skew->last_tick = tick;
    skew->last_running = running;
}

double skew_counted(const struct skew *skew)
{
    return skew->running / skew->rounds;
}

double skew_weighed(const struct skew *skew)
{
    return skew->products / skew->weights;
}

bool skew_matters(const struct skew *skew)
{
    if (skew->weights <= skew->rounds)
        return false;
    double mean = skew_counted(skew), difference = fabs(skew_weighed(skew) - mean);
    /* Of that difference, if the weights had nothing to do with the counts. */
    double variance = (skew->running_squared / skew->rounds - mean * mean) *
                      (skew->weights_squared / (skew->weights * skew->weights) - 1 / skew->rounds);
    return difference > TOLERATED * skew->most_running &&
           difference > SURE_DEVIATIONS * sqrt(fmax(variance, 0));
}
