#include "read/strangers.h"

#include "read/syntax.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdio.h>

void quote_keep(struct quote *quote, const char *text, uint64_t number)
{
    if (quote->number)
        return;
    size_t longest = sizeof(quote->start) - sizeof("...");
    quote->number = number;
    snprintf(quote->start, sizeof(quote->start), "%.*s%s", (int)longest, text,
             strlen(text) > longest ? "..." : "");
}

void strangers_add_dated(struct strangers *strangers, const char *text, uint64_t number,
                         uint64_t lines)
{
    quote_keep(&strangers->first, text, number);
    strangers->all += lines;
}

void strangers_add(struct strangers *strangers, const char *text, uint64_t number, uint64_t lines)
{
    strangers_add_dated(strangers, text, number, lines);
    if (looks_like_log(text))
        return;
    strangers->undated += lines;
    strangers->trailing += lines;
    strangers->like_frames += after_frame_number(text, &(uint64_t){0}) ? lines : 0;
}

/* More than a title and a signature. */
static bool has_many(const struct strangers *strangers)
{
    uint64_t understood = strangers->understood;
    return strangers->inner > 1 + understood / 5 || strangers->undated > 5 + understood / 2;
}

/* Any text has some lines that are a word and a number. */
static bool is_weak_guess(const struct strangers *strangers)
{
    uint64_t understood = strangers->understood;
    if (2 * strangers->well_understood < understood && strangers->aligned < understood)
        return strangers->inner || 3 * strangers->all > understood;
    return has_many(strangers) || (!strangers->well_understood && strangers->all > 5 + understood);
}

/* A format that proves itself can lie within a long report. */
static bool is_guess(const struct strangers *strangers)
{
    uint64_t understood = strangers->understood;
    return strangers->like_frames > 2 + understood / 2 || strangers->inner > 10 + understood ||
           strangers->undated > 100 + 10 * understood;
}

/* PID COMMAND */
static bool is_table_heading(const char *line)
{
    return strpbrk(line, BLANKS) && !line[strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ%_" BLANKS)];
}

bool strangers_judge(const struct strangers *strangers, const struct reader *reader, bool is_proven,
                     const char *name, struct error *error)
{
    bool is_weak = reader->is_weak && !is_proven;
    const struct quote *odd = strangers->oddity ? &strangers->odd : &strangers->first;
    if (is_weak && 5 * strangers->well_understood < strangers->understood &&
        (strangers->oddity || is_table_heading(odd->start)))
        return fail(
            error,
            "%s: it looks like a list of names and numbers, and not like %s, as line %" PRIu64
            " %s: '%s'",
            name, reader->name, odd->number,
            strangers->oddity ? strangers->oddity : "is a table's heading", odd->start);
    if (!strangers->all)
        return true;
    if (is_weak                         ? is_weak_guess(strangers)
        : is_proven && !reader->is_weak ? is_guess(strangers)
                                        : has_many(strangers))
        return fail(error,
                    "%s: it looks most like %s, but %" PRIu64 " of its %" PRIu64
                    " lines are not that, first line %" PRIu64
                    ": '%s'; if it is, take the other lines out",
                    name, reader->name, strangers->all, strangers->all + strangers->understood,
                    strangers->first.number, strangers->first.start);
    message_warn("%s: %" PRIu64 " line%s not understood as %s and left out, first line %" PRIu64,
                 name, strangers->all, plural(strangers->all), reader->name,
                 strangers->first.number);
    return true;
}
