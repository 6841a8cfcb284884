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

/* Reads `separator`, unless that is NUL, and a number of exactly that many digits. */
static bool scan_field(const char **cursor, char separator, int digits, int most, int *field)
{
    const char *text = *cursor;
    if (separator && *text++ != separator)
        return false;
    int value = 0;
    for (; digits > 0 && digit_value(*text) < 10; digits--)
        value = value * 10 + (int)digit_value(*text++);
    if (digits > 0 || value > most)
        return false;
    *field = value;
    *cursor = text;
    return true;
}

static bool scan_zone(const char *text, int *offset)
{
    int hours = 0, minutes = 0, sign = *text == '-' ? -1 : 1;
    if (strcmp(text, "Z") != 0 && strcmp(text, "UTC") != 0) {
        if (!scan_field(&text, sign < 0 ? '-' : '+', 2, 23, &hours) ||
            (*text && !scan_field(&text, *text == ':' ? ':' : '\0', 2, 59, &minutes)) || *text)
            return false;
    }
    *offset = sign * (hours * 60 + minutes) * 60;
    return true;
}

bool parse_date(const char *text, int64_t *moment)
{
    struct tm parts = {.tm_isdst = -1};
    long double fraction = 0;
    if (!scan_field(&text, '\0', 4, 9999, &parts.tm_year) ||
        !scan_field(&text, '-', 2, 12, &parts.tm_mon) ||
        !scan_field(&text, '-', 2, 31, &parts.tm_mday))
        return false;
    if (scan_field(&text, *text == ' ' ? ' ' : 'T', 2, 23, &parts.tm_hour) &&
        scan_field(&text, ':', 2, 59, &parts.tm_min) &&
        scan_field(&text, ':', 2, 59, &parts.tm_sec) && *text == '.')
        scan_decimal(&text, &fraction);
    parts.tm_year -= 1900;
    int month = --parts.tm_mon, offset = 0;
    if (*text && !scan_zone(text + (*text == ' '), &offset))
        return false;
    time_t seconds = *text ? timegm(&parts) - offset : mktime(&parts);
    *moment = seconds * (SECOND / MICROSECOND) + (int64_t)(fraction * SECOND / MICROSECOND + 0.5L);
    return parts.tm_mon == month; /* there is no 30 February */
}

int parse_time(const char *text, int64_t *nanoseconds)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"", SECOND},       {"us", MICROSECOND},  {"ms", MILLISECOND},  {"s", SECOND},
                 {"m", 60 * SECOND}, {"h", 3600 * SECOND}, {"d", 86400 * SECOND}};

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
