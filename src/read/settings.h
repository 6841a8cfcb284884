/* How a dump is to be read. */
#pragma once

#include <stdbool.h>

struct dump_settings {
    bool keep_ids;
    /* For perf's output. */
    const char *event; /* NULL for the first */
    bool weighs_by_period;
};
