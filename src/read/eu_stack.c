/* The output of elfutils' eu-stack, with any of its options. */
#include "read/backtrace.h"
#include "read/syntax.h"

struct eu_stack {
    bool is_in_map; /* of the modules, which -l lists before the threads */
};

/* After the address: " - 1 name - module". pt-pmp adds the frame's place, after three blanks. */
static bool parse_frame(struct fields *fields)
{
    struct frame_text *frame = &fields->frame;
    const char *s = fields->rest;
    if (starts_with(s, " in ")) /* gdb's */
        return false;
    if (starts_with(s, " - 1") && (!s[4] || s[4] == ' '))
        s += 4;
    const char *end = s + strlen(s), *place = strstr(skip_blanks(s), "   "), *dash = NULL;
    if (place && (parse_location(SPAN(skip_blanks(place), end), frame) || strchr(place, '/')))
        end = place;
    for (const char *at = s; (at = strstr(at, " - ")) && at + 3 <= end; at++)
        dash = at;
    if (dash && strcspn(dash, ")>") >= (size_t)(end - dash)) {
        frame->module = SPAN(dash + 3, end);
        end = dash;
    }
    s = skip_blanks(s);
    frame->name = SPAN(s, MAX(s, end));
    return true;
}

static bool parse_place(struct fields *fields)
{
    const char *line = fields->rest;
    return !looks_like_log(line) && (*line == '/' || !strchr(line, ' ')) &&
           parse_location(span_of(line), &fields->frame);
}

/* It begins with the path by which eu-stack was run. */
static bool is_complaint(struct fields *fields)
{
    return strcspn(fields->text.start, BLANKS) > fields->text.length;
}

static void take_complaint(struct reading *reading)
{
    if (pattern_scan("*tid %d*", reading->record.text, &reading->fields) &&
        (int32_t)reading->fields.number == reading->builder.context.tid)
        backtrace_truncate(reading);
}

static void take_process(struct reading *reading)
{
    struct eu_stack *own = reading->own;
    reading->backtrace.pid = reading->fields.number;
    own->is_in_map = ends_with(reading->record.text, " module memory map") || own->is_in_map;
}

static void take_thread(struct reading *reading)
{
    ((struct eu_stack *)reading->own)->is_in_map = false;
    backtrace_take_thread(reading);
}

/* A file with no line is all that is known of some assembly. */
static void take_other(struct reading *reading)
{
    const char *line = reading->record.text;
    reading->is_left_out =
        !((struct eu_stack *)reading->own)->is_in_map &&
        !(reading->backtrace.next_frame && strchr(line, '/') && !strchr(line, ' '));
}

static bool is_build_id(struct fields *fields)
{
    return strspn(fields->text.start, HEX_DIGITS) == fields->text.length;
}

static const struct rule rules[] = {{"#%d 0x%x%r", parse_frame, backtrace_take_frame, HINTS},
                                    {"TID %d:*", .take = take_thread, .evidence = PROVES},
                                    {"PID %d - *", .take = take_process, .evidence = PROVES},
                                    {.pattern = "TS *"}, /* pt-pmp's time stamp */
                                    {"[%t]@0x*", .parse = is_build_id},
                                    {"*", parse_place, .take = reading_locate_frame},
                                    {"%teu-stack:*", is_complaint, .take = take_complaint},
                                    {"*", .take = take_other},
                                    {0}};

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    struct fields fields;
    void (*take)(struct reading *) = rule_find(rules, line, &fields)->take;
    if ((take != take_other && take != reading_locate_frame) || looks_like_log(line))
        return false;
    if (rule_find(rules, record, &fields)->take != backtrace_take_frame)
        return cut;
    /* A long name may have been moved to the next line whole. */
    return take == take_other &&
           (cut || has_open_bracket(record) || ends_with(record, " -") || starts_with(line, "- ") ||
            starts_with(line, "const") ||
            (!fields.frame.name.length && !fields.frame.module.length &&
             (strstr(line, "::") || strchr(line, '(') || !strchr(line, ' '))));
}

const struct reader eu_stack_reader = {
    .name = "eu-stack",
    .rules = rules,
    .headings = (const char *const[]){"PID %d - process", "TID %d:", NULL},
    .own_size = sizeof(struct eu_stack),
    .continues = continues,
    .finish = backtrace_finish,
};
