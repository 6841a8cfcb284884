#include "read/coverage.h"

#include "read/syntax.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdio.h>

/* The lines of a title and a signature; and those of a bug report with a short dump in it. */
enum { MAIL_LINES = 5, REPORT_LINES = 100 };

void quote_keep(struct quote *quote, const struct line *line)
{
    if (quote->number)
        return;
    size_t longest = sizeof(quote->start) - sizeof("...");
    quote->number = line->number;
    snprintf(quote->start, sizeof(quote->start), "%.*s%s", (int)longest, line->text,
             strlen(line->text) > longest ? "..." : "");
}

void coverage_weigh(struct coverage *coverage, const struct reading *reading, uint64_t lines,
                    enum evidence evidence)
{
    coverage->with_callers += evidence >= HINTS ? lines : 0;
    coverage->aligned += reading->is_aligned ? lines : 0;
    if (reading->oddity && !coverage->oddity) {
        coverage->oddity = reading->oddity;
        quote_keep(&coverage->odd, &reading->record);
    }
}

void coverage_leave_out(struct coverage *coverage, const struct line *record, uint64_t lines,
                        bool is_dated)
{
    quote_keep(&coverage->first, record);
    coverage->left_out += lines;
    if (is_dated)
        return;
    coverage->undated += lines;
    coverage->trailing += lines;
    coverage->like_frames += after_frame_number(record->text, &(uint64_t){0}) ? lines : 0;
}

/* `is_proven`: some line, or the file's name, could be of no other format. */
static bool is_guess(const struct coverage *coverage, bool is_weak, bool is_proven)
{
    uint64_t understood = coverage->understood, inner = coverage->inner;
    /* Such a dump can lie within a long report, but most of its own lines must be understood. */
    if (is_proven && !is_weak)
        return coverage->like_frames > 2 + understood / 2 || inner > 10 + understood ||
               coverage->undated > REPORT_LINES + 10 * understood;
    /* A few lines that look like stacks, among more that do not, are chance. */
    if (!is_proven && !is_weak && coverage->left_out > 2 * understood)
        return true;
    /* Any text has some lines that are a word and a number, so these must be nearly all of it. */
    bool is_doubtful = is_weak && !is_proven;
    if (is_doubtful && 2 * coverage->with_callers < understood && coverage->aligned < understood)
        return inner || 3 * coverage->left_out > understood;
    if (is_doubtful && !coverage->with_callers && coverage->left_out > MAIL_LINES + understood)
        return true;
    return inner > 1 + understood / 5 || coverage->undated > MAIL_LINES + understood / 2;
}

/* PID COMMAND */
static bool is_table_heading(const char *line)
{
    return strpbrk(line, BLANKS) && !line[strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ%_" BLANKS)];
}

bool coverage_judge(const struct coverage *coverage, const struct reader *reader, const char *name,
                    struct error *error)
{
    bool is_proven = coverage->proof.number > 0;
    for (size_t i = 0; i < COUNT_OF(reader->extensions); i++)
        is_proven |= reader->extensions[i] && strstr(name, reader->extensions[i]);
    const struct quote *first = &coverage->first, *odd = coverage->oddity ? &coverage->odd : first;
    bool few_have_callers = 5 * coverage->with_callers < coverage->understood;
    if (reader->is_weak && !is_proven && few_have_callers &&
        (coverage->oddity || is_table_heading(odd->start)))
        return fail(
            error,
            "%s: it looks like a list of names and numbers, and not like %s, as line %" PRIu64
            " %s: '%s'",
            name, reader->name, odd->number,
            coverage->oddity ? coverage->oddity : "is a table's heading", odd->start);
    uint64_t left_out = coverage->left_out;
    if (left_out && is_guess(coverage, reader->is_weak, is_proven))
        return fail(error,
                    "%s: it looks most like %s, but %" PRIu64 " of its %" PRIu64
                    " lines are not that, first line %" PRIu64
                    ": '%s'; if it is, take the other lines out",
                    name, reader->name, left_out, left_out + coverage->understood, first->number,
                    first->start);
    if (left_out)
        message_warn("%s: %" PRIu64
                     " line%s not understood as %s and left out, first line %" PRIu64,
                     name, left_out, plural(left_out), reader->name, first->number);
    return true;
}
