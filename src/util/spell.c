#include "util/spell.h"

#include "util/clock.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct spelled spell_amount(double threads)
{
    struct spelled spelled;
    double fraction = threads - (double)(uint64_t)(threads + 0.5);
    bool is_round = threads >= 10 || (threads >= 0.5 && fraction < 0.05 && fraction > -0.05);
    snprintf(spelled.text, sizeof(spelled.text), "%.*f",
             is_round          ? 0
             : threads < 0.095 ? 2
                               : 1,
             threads);
    return spelled;
}

struct spelled spell_time(int64_t time)
{
    struct spelled spelled;
    int64_t unit = time < MILLISECOND ? MICROSECOND : time < SECOND ? MILLISECOND : SECOND;
    snprintf(spelled.text, sizeof(spelled.text), "%.*f %s", unit != MICROSECOND,
             (double)time / (double)unit,
             unit == MICROSECOND ? "us"
             : unit == SECOND    ? "s"
                                 : "ms");
    return spelled;
}

enum { MICROSECONDS = SECOND / MICROSECOND, DAY = 86400 };

static long offset_at(time_t time)
{
    struct tm parts;
    return localtime_r(&time, &parts) ? parts.tm_gmtoff : 0;
}

/* Whether the local clocks show that time twice, as they are put back. */
static bool is_ambiguous(time_t time)
{
    long own = offset_at(time), other = offset_at(time - DAY);
    other = other == own ? offset_at(time + DAY) : other;
    return other != own && offset_at(time + own - other) == other;
}

static struct spelled spell_local(int64_t moment, const char *fraction, bool with_offset)
{
    struct spelled spelled = {"-"};
    struct tm parts;
    if (!moment || !localtime_r(&(time_t){moment / MICROSECONDS}, &parts))
        return spelled;
    size_t length = strftime(spelled.text, sizeof(spelled.text), "%Y-%m-%dT%H:%M:%S", &parts);
    int minutes = (int)(parts.tm_gmtoff / 60);
    snprintf(spelled.text + length, sizeof(spelled.text) - length,
             with_offset ? "%s%c%02d:%02d" : "%s", fraction, minutes < 0 ? '-' : '+',
             abs(minutes) / 60, abs(minutes) % 60);
    return spelled;
}

struct spelled spell_date(int64_t moment)
{
    return spell_local(moment, "", is_ambiguous(moment / MICROSECONDS));
}

struct spelled spell_instant(int64_t moment)
{
    char fraction[8];
    snprintf(fraction, sizeof(fraction), ".%03d", (int)(moment % MICROSECONDS / 1000));
    return spell_local(moment, fraction, true);
}
