/* Strict readers of numbers and times. None depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits and nothing else. Returns 0, -EINVAL, or -ERANGE above `most`. */
int parse_count(const char *text, uint64_t most, uint64_t *count);

#define PARSE_MOST_DAYS 10000
/*
 * Seconds, or a number and one of the units us, ms, s, m, h, d. Returns 0, -EINVAL, -EILSEQ for a
 * decimal comma, or -ERANGE beyond PARSE_MOST_DAYS and for what would round to zero.
 */
int parse_time(const char *text, int64_t *nanoseconds);

/*
 * An ISO 8601 date, with or without a time, as microseconds since 1970. It is local unless it ends
 * in Z, UTC or an offset. `choice` decides in the hour that daylight saving repeats or skips.
 */
enum date_choice { DATE_EARLIER, DATE_LATER };
bool parse_date(const char *text, enum date_choice choice, int64_t *moment);

/* With or without a percent sign. */
bool parse_percent(const char *text, double *percent);

/* Reads a number in base 10 or 16 (with or without 0x) after any blanks, and moves *cursor past it.
 */
bool scan_number(const char **cursor, unsigned base, uint64_t *number);
