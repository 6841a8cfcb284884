#include "read/strangers.h"

#include "read/syntax.h"
#include "util/message.h"

#include <inttypes.h>

enum { LONGEST_QUOTE = 60 };

void strangers_add(struct strangers *strangers, const char *text, uint64_t number, uint64_t lines)
{
    if (!strangers->all) {
        strangers->first_number = number;
        strangers->first =
            xasprintf("%.*s%s", LONGEST_QUOTE, text, strlen(text) > LONGEST_QUOTE ? "..." : "");
    }
    strangers->all += lines;
    if (looks_like_log(text))
        return;
    strangers->undated += lines;
    strangers->trailing += lines;
    strangers->like_frames += after_frame_number(text, &(uint64_t){0}) ? lines : 0;
}

/* A title and a signature are fine, but any text has some lines that are a word and a number. */
static bool is_weak_guess(const struct strangers *strangers)
{
    uint64_t understood = strangers->understood;
    if (2 * strangers->well_understood < understood)
        return strangers->inner || 3 * strangers->all > understood;
    return strangers->inner > 1 + understood / 5 || strangers->undated > 5 + understood / 2;
}

/* A format that proves itself can lie within a long report. */
static bool is_guess(const struct strangers *strangers)
{
    uint64_t understood = strangers->understood;
    return strangers->like_frames > 2 + understood / 2 || strangers->inner > 10 + understood ||
           strangers->undated > 100 + 10 * understood;
}

bool strangers_judge(const struct strangers *strangers, const struct reader *reader,
                     const char *name, struct error *error)
{
    if (!strangers->all)
        return true;
    if (reader->is_weak ? is_weak_guess(strangers) : is_guess(strangers))
        return fail(error,
                    "%s: it looks most like %s, but %" PRIu64 " of its %" PRIu64
                    " lines are not that, first line %" PRIu64
                    ": '%s'; if it is, take the other lines out",
                    name, reader->name, strangers->all, strangers->all + strangers->understood,
                    strangers->first_number, strangers->first);
    message_warn("%s: %" PRIu64 " line%s not understood as %s and left out, first line %" PRIu64,
                 name, strangers->all, plural(strangers->all), reader->name,
                 strangers->first_number);
    return true;
}
