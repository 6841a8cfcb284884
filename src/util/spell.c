#include "util/spell.h"

#include "util/clock.h"

#include <stdio.h>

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

struct spelled spell_date(int64_t moment)
{
    struct spelled spelled = {"-"};
    struct tm parts;
    if (moment && localtime_r(&(time_t){moment / (SECOND / MICROSECOND)}, &parts))
        strftime(spelled.text, sizeof(spelled.text), "%Y-%m-%dT%H:%M:%S", &parts);
    return spelled;
}
