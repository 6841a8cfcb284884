/* pmp watch: samples all the time, and stores the stalls with what came before and after. */
#pragma once

#include "output/outputs.h"
#include "sample/settings.h"
#include "watch/when.h"

struct watch_settings {
    when_list conditions;
    int64_t before, after;
    int64_t every;       /* or 0 */
    const char *command; /* of --exec, or NULL */
    const char *metrics; /* the file for those, or NULL */
};

/* The sample settings are changed on the way. Returns the exit status. */
int watch(const struct watch_settings *settings, struct sample_settings *sample,
          const struct outputs *outputs);
