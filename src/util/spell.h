/* Times as people read them. The result lives until the end of the expression. */
#pragma once

#include <stdint.h>

struct spelled {
    char text[40];
};

/* Nanoseconds, as in "31 us" or "9.6 s". */
struct spelled spell_time(int64_t time);
/* Microseconds since 1970, as a local date and time that a selector takes. */
struct spelled spell_date(int64_t moment);
