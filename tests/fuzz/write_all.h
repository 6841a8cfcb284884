/* Takes a profile through every writer, and through a comparison. */
#pragma once

#include "activity/judge.h"
#include "compare/compare.h"
#include "symbol/names.h"
#include "write/format.h"

static inline void write_all(const struct profile *profile)
{
    struct view view = {.rename = name_short, .judge = activity_judge, .lines = true};
    for (const struct format *format = formats; format->write; format++) {
        AUTO_PROFILE struct profile *viewed = view_apply(&view, profile, format->shape);
        struct printout out = {.profile = viewed, .stream = fopen("/dev/null", "w")};
        if (viewed->samples && !(format->needs & profile_lacks(profile)))
            format->write(&out);
        fclose(out.stream);
    }
    CLEANUP(comparison_deinit) struct comparison comparison;
    comparison_init(&comparison, (const struct profile *[]){profile, profile},
                    (const char *[]){"a", "b"}, PER_CHOICE);
}
