/* The reports of ASan, TSan and their kin. Each stack is one sample, whatever it is said to be. */
#include "read/backtrace.h"
#include "read/syntax.h"

/* #1 0x55d0 in f(int) /src/a.cc:4:9 (a.out+0x1130) (BuildId: 3d5e). Any part can be missing. */
static bool parse_frame(struct fields *fields)
{
    struct frame_text *frame = &fields->frame;
    const char *s = after_frame_number(fields->rest, &fields->number);
    if (!s)
        return false;
    if (starts_with(s, "0x") && scan_number(&s, 16, &frame->address))
        s += starts_with(s, " in ") ? strlen(" in ") : 0;
    struct span *name = &frame->name;
    *name = span_trim(span_of(s));
    pop_group(name, "BuildId: ");
    frame->module = without_offset(pop_group(name, "+0x"));
    bool has_place = frame->module.length || pop_group(name, "<unknown module>").length;
    const char *blank = memrchr(name->start, ' ', name->length);
    struct span last = blank ? SPAN(blank + 1, name->start + name->length) : span_of("");
    if (last.length && (parse_location(last, frame) || span_is(last, "<null>") ||
                        (strchr("/.", *last.start) && last.start[last.length - 1] != ')'))) {
        *name = span_trim(SPAN(name->start, blank));
        return true;
    }
    return has_place;
}

/* The frames of gdb and eu-stack are much the same, but have a word before their place. */
static bool parse_sure_frame(struct fields *fields)
{
    if (!parse_frame(fields) || strstr(fields->rest, " - /"))
        return false;
    const char *end = fields->frame.name.start + fields->frame.name.length;
    return fields->frame.name.length <= strlen(" from") ||
           !(starts_with(end - 3, " at ") || starts_with(end - 5, " from ") ||
             starts_with(end - 2, " - "));
}

static void take_frame(struct reading *reading)
{
    /* A paste can have lost the first frame. */
    uint64_t number = reading->fields.number;
    if (number < reading->backtrace.next_frame || number == 0 || !reading->builder.open)
        backtrace_begin(reading, 0, (struct span){0});
    backtrace_take_frame(reading);
}

static const struct rule rules[] = {
    {"#*", parse_sure_frame, take_frame, PROVES},
    {"#*", parse_frame, .take = take_frame},
    {"#%d *", .take = reading_leave_out},
    {"*Sanitizer: *", .take = backtrace_end, .evidence = PROVES},
    {"* by *:", .take = backtrace_end}, /* freed by thread T0 here: */
    {"* from:", .take = backtrace_end},
    {.pattern = "*"}, /* the report's text, and the program's own */
    {0}};

const struct reader sanitizer_reader = {
    .name = "a sanitizer",
    .rules = rules,
    .finish = backtrace_finish,
    .lacks = FACT_ORDER,
};
