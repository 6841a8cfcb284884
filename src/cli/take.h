/* Takes runs for a command: from the sampler to a named profile. */
#pragma once

#include "cli/options.h"
#include "sample/sampler.h"

/* The ids of -p, each with its start time. Between two runs, an id can pass to a stranger. */
struct pin {
    uint64_t id, born;
};
typedef VEC(struct pin) pin_list;

void take_pin(pin_list *pins, const pid_list *pids);
/* Drops the ids whose process has ended. */
void take_drop_ended(const pin_list *pins, pid_list *pids);

/* Call before a sampler is run. */
void take_prepare(const struct sample_settings *settings);
/* Returns a new profile of the sampler's one run, ready to be shown or stored; or NULL if it is
 * empty. */
struct profile *take_profile(struct sampler *sampler);

struct taking {
    struct profile *profile; /* NULL if there were no samples, which has been said */
    bool excused;            /* that is no failure */
    bool targets_remain;
    struct text summary;
    bool stuck; /* pmp must _exit() soon; see sampler_run() */
};
/* One whole run, with its progress bar. */
struct taking take_run(const struct options *options, const struct sample_settings *settings);
/* Says the summary, if one is wanted, and releases the rest. */
void taking_conclude(struct taking *taking);
