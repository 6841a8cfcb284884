#include "util/parse.h"

#include "util/alloc.h"
#include "util/clock.h"

#include <errno.h>
#include <string.h>

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

bool scan_number(const char **cursor, unsigned base, uint64_t *number)
{
    const char *s = *cursor;
    while (*s == ' ' || *s == '\t')
        s++;
    if (base == 16 && s[0] == '0' && s[1] == 'x')
        s += 2;
    if (digit_value(*s) >= base)
        return false;

    uint64_t value = 0;
    for (unsigned digit; (digit = digit_value(*s)) < base; s++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    *cursor = s;
    *number = value;
    return true;
}

int parse_count(const char *text, uint64_t most, uint64_t *count)
{
    if (!*text || text[strspn(text, "0123456789")])
        return -EINVAL;
    return scan_number(&text, 10, count) && *count <= most ? 0 : -ERANGE;
}

static bool scan_decimal(const char **cursor, long double *value)
{
    const char *text = *cursor;
    long double scale = 1;
    bool any_digit = false;
    for (*value = 0; digit_value(*text) < 10; text++, any_digit = true)
        *value = *value * 10 + digit_value(*text);
    if (*text == '.')
        for (text++; digit_value(*text) < 10; text++, any_digit = true) {
            scale /= 10;
            *value += scale * digit_value(*text);
        }
    *cursor = text;
    return any_digit;
}

bool parse_percent(const char *text, double *percent)
{
    long double value;
    if (!scan_decimal(&text, &value) || value > 1e12 || text[*text == '%'])
        return false;
    *percent = (double)value;
    return true;
}

/* Where daylight saving repeats or skips a local time, that has two readings. */
static time_t local_instant(const struct tm *parts, enum date_choice choice)
{
    time_t instants[2];
    bool exists[2];
    for (int is_summer = 0; is_summer < 2; is_summer++) {
        struct tm reading = *parts;
        reading.tm_isdst = is_summer;
        instants[is_summer] = mktime(&reading);
        exists[is_summer] = reading.tm_isdst == is_summer;
    }
    if (exists[0] != exists[1])
        return instants[exists[1]];
    return choice == DATE_EARLIER ? MIN(instants[0], instants[1]) : MAX(instants[0], instants[1]);
}

bool parse_date(const char *text, enum date_choice choice, int64_t *moment)
{
    static const char *const formats[] = {"%FT%T", "%F %T", "%FT%R", "%F %R",
                                          "%FT%H", "%F %H", "%F"};
    struct tm parts, zone = {0};
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(formats); i++) {
        parts = (struct tm){0};
        rest = strptime(text, formats[i], &parts);
    }
    if (!rest || strspn(text, "0123456789") != strlen("2026"))
        return false;
    long double fraction = 0;
    if (*rest == '.')
        scan_decimal(&rest, &fraction);
    bool has_zone = *rest;
    if (has_zone && strcmp(rest + (*rest == ' '), "UTC") != 0 &&
        (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;
    struct tm in_utc = parts;
    time_t seconds = timegm(&in_utc) - zone.tm_gmtoff;
    if (!has_zone)
        seconds = local_instant(&parts, choice);
    *moment = seconds * (SECOND / MICROSECOND) + (int64_t)(fraction * SECOND / MICROSECOND + 0.5L);
    return in_utc.tm_mon == parts.tm_mon; /* there is no 30 February */
}

int parse_time(const char *text, int64_t *nanoseconds)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"", SECOND},          {"us", MICROSECOND},   {"ms", MILLISECOND},
                 {"s", SECOND},         {"m", 60 * SECOND},    {"h", 3600 * SECOND},
                 {"d", 86400 * SECOND}, {"w", 604800 * SECOND}};

    long double value;
    bool any_digit = scan_decimal(&text, &value);
    if (*text == ',' && digit_value(text[1]) < 10)
        return -EILSEQ;
    for (size_t i = 0; any_digit && i < COUNT_OF(units); i++) {
        if (strcmp(text, units[i].name) != 0)
            continue;
        value *= units[i].length;
        if (value > 86400.0L * SECOND * PARSE_MOST_DAYS || (value > 0 && value < 0.5L))
            return -ERANGE;
        *nanoseconds = (int64_t)(value + 0.5L);
        return 0;
    }
    return -EINVAL;
}
