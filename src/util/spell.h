/* Times and amounts as people read them. The result lives until the end of the expression. */
#pragma once

#include <stdint.h>

struct spelled {
    char text[40];
};

/* A mean number of threads, with a fraction only where that matters. */
struct spelled spell_amount(double threads);
/* Nanoseconds, as in "31 us" or "9.6 s". */
struct spelled spell_time(int64_t time);
/* Microseconds since 1970, as a local date and time that a selector takes. It has its offset
 * only if it would be ambiguous without. */
struct spelled spell_date(int64_t moment);
/* The same, down to the millisecond and always with its offset. */
struct spelled spell_instant(int64_t moment);
