/* The reports of ASan, TSan and their kin. Each stack is one sample, whatever the report says of
 * it. */
#include "read/backtrace.h"
#include "read/syntax.h"

/* Takes a last group in brackets off, and returns what was in it. */
static struct span pop_group(struct span *span, const char *mark)
{
    const char *open = find_last_group(*span), *end = span->start + span->length;
    if (!open || (open > span->start && open[-1] != ' ') ||
        !memmem(open, (size_t)(end - open), mark, strlen(mark)))
        return (struct span){0};
    *span = span_trim(SPAN(span->start, open));
    return SPAN(open + 1, end - 1);
}

/* #1 0x55d0 in f(int) /src/a.cc:4:9 (a.out+0x1130) (BuildId: 3d5e). Any part can be missing. */
static bool parse_frame(const char *line, uint64_t *number, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    const char *s = after_frame_number(line, number);
    if (!s)
        return false;
    if (starts_with(s, "0x") && scan_number(&s, 16, &frame->address))
        s += starts_with(s, " in ") ? strlen(" in ") : 0;
    struct span rest = span_trim(span_of(s));
    pop_group(&rest, "BuildId: ");
    struct span module = pop_group(&rest, "+0x");
    bool has_place = module.length || pop_group(&rest, "<unknown module>").length;
    frame->module = without_offset(module);
    const char *blank = memrchr(rest.start, ' ', rest.length);
    struct span last = blank ? SPAN(blank + 1, rest.start + rest.length) : (struct span){"", 0};
    if (last.length &&
        (parse_location(last, &frame->file, &frame->line) || span_is(last, "<null>") ||
         (strchr("/.", *last.start) && last.start[last.length - 1] != ')'))) {
        rest = span_trim(SPAN(rest.start, blank));
        has_place = true;
    }
    frame->name = span_is(rest, "<null>") ? span_of("") : rest;
    return has_place;
}

/* gdb's frames and pt-pmp's have a word before their place. */
static enum evidence recognize(const struct line *line)
{
    uint64_t number;
    struct frame_text frame;
    if (strstr(line->text, "Sanitizer: "))
        return PROVES;
    if (!parse_frame(line->text, &number, &frame))
        return FOREIGN;
    const char *end = frame.name.start + frame.name.length;
    bool is_gdbs =
        frame.name.length > 5 && (starts_with(end - 3, " at ") || starts_with(end - 5, " from ") ||
                                  starts_with(end - 2, " - "));
    return is_gdbs || strstr(line->text, " - /") ? FOREIGN : PROVES;
}

/* Such as "freed by thread T0 here:". */
static bool is_heading(const char *line)
{
    return strstr(line, "Sanitizer: ") ||
           (ends_with(line, ":") && (strstr(line, " by ") || strstr(line, " from:")));
}

/* All else is the report's text, and the program's own. */
static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    uint64_t number;
    struct frame_text frame;
    if (!parse_frame(record, &number, &frame)) {
        if (after_frame_number(record, &number))
            return false;
        if (is_heading(record))
            backtrace_end(reading);
        return true;
    }
    /* A paste can have lost the first frame. */
    if (number < reading->next_frame || number == 0 || !reading->builder.open)
        backtrace_begin(reading, 0, (struct span){0});
    return backtrace_frame(reading, number, builder_frame(&reading->builder, &frame));
}

const struct reader sanitizer_reader = {
    .name = "a sanitizer",
    .recognize = recognize,
    .take = take,
    .finish = backtrace_finish,
    .lacks = FACT_ORDER,
};
