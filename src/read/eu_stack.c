/* The output of elfutils' eu-stack, with any of its options. */
#include "read/backtrace.h"
#include "read/syntax.h"

static bool is_heading(const char *line, const char *word, const char *ending, uint64_t *id)
{
    if (!starts_with(line, word))
        return false;
    line += strlen(word);
    return scan_number(&line, 10, id) && starts_with(line, ending);
}

static bool is_thread(const char *line, uint64_t *tid)
{
    return is_heading(line, "TID ", ":", tid);
}

/* #1  0x00007f1c2e8 - 1 name - module. pt-pmp puts the place on the same line, after three blanks.
 */
static bool parse_frame(const char *line, uint64_t *number, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    const char *s = after_frame_number(line, number);
    if (!s || !starts_with(s, "0x") || !scan_number(&s, 16, &frame->address) ||
        starts_with(s, " in "))
        return false;
    if (starts_with(s, " - 1") && (!s[4] || s[4] == ' '))
        s += 4;
    const char *end = s + strlen(s), *dash = NULL;
    const char *place = strstr(skip_blanks(s), "   ");
    if (place && (parse_location(SPAN(skip_blanks(place), end), &frame->file, &frame->line) ||
                  strchr(place, '/')))
        end = place;
    for (const char *at = s; (at = strstr(at, " - ")) && at + 3 <= end; at++)
        dash = at;
    if (dash && strcspn(dash, ")>") >= (size_t)(end - dash)) {
        frame->module = SPAN(dash + 3, end);
        end = dash;
    }
    s = skip_blanks(s);
    frame->name = SPAN(s, MAX(s, end));
    if (span_is(frame->name, "?\?()") || span_is(frame->name, "??"))
        frame->name.length = 0;
    return true;
}

static bool is_location(const char *line, struct span *file, uint64_t *number)
{
    return !looks_like_log(line) && (*line == '/' || !strchr(line, ' ')) &&
           parse_location(SPAN(line, line + strlen(line)), file, number);
}

static bool is_build_id(const char *line)
{
    return *line == '[' && starts_with(line + 1 + strspn(line + 1, HEX_DIGITS), "]@0x");
}

/* It begins with the path by which eu-stack was run. */
static bool is_complaint(const char *line)
{
    const char *name = strstr(line, "eu-stack:");
    return name && (size_t)(name - line) < strcspn(line, BLANKS);
}

static enum evidence evidence_of(const char *line)
{
    uint64_t number;
    struct frame_text frame;
    if (is_thread(line, &number) || is_heading(line, "PID ", " - ", &number))
        return PROVES;
    return parse_frame(line, &number, &frame) ? HINTS : FOREIGN;
}

static enum evidence recognize(const struct line *line)
{
    return evidence_of(line->text);
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    if (evidence_of(line) || is_build_id(line) || is_complaint(line) || starts_with(line, "TS ") ||
        looks_like_log(line))
        return false;
    uint64_t number;
    struct span file;
    struct frame_text frame;
    if (!parse_frame(record, &number, &frame))
        return cut;
    if (is_location(line, &file, &number))
        return false;
    /* A long name may have been moved to the next line whole. */
    return cut || has_open_bracket(record) || ends_with(record, " -") || starts_with(line, "- ") ||
           starts_with(line, "const") ||
           (!frame.name.length && !frame.module.length &&
            (strstr(line, "::") || strchr(line, '(') || !strchr(line, ' ')));
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    uint64_t number;
    struct frame_text frame;
    bool *is_in_map = reading->own; /* of the modules, which -l lists before the threads */
    if (parse_frame(record, &number, &frame))
        return backtrace_frame(reading, number, builder_frame(&reading->builder, &frame));
    *is_in_map |= ends_with(record, " module memory map");
    if (is_thread(record, &number)) {
        backtrace_thread(reading, number, number, (struct span){0});
        *is_in_map = false;
    } else if (is_location(record, &frame.file, &frame.line)) {
        builder_locate(&reading->builder, frame.file, frame.line);
    } else if (is_complaint(record)) {
        const char *tid = strstr(record, "tid ");
        if (tid && is_heading(tid, "tid ", "", &number) &&
            (int32_t)number == reading->builder.context.tid)
            backtrace_cut(reading);
    } else if (!starts_with(record, "TS ")) {
        /* A file with no line is all that is known of some assembly. */
        return is_heading(record, "PID ", " - ", &reading->pid) || is_build_id(record) ||
               *is_in_map || (reading->next_frame && strchr(record, '/') && !strchr(record, ' '));
    }
    return true;
}

const struct reader eu_stack_reader = {
    .name = "eu-stack",
    .own_size = sizeof(bool),
    .recognize = recognize,
    .continues = continues,
    .take = take,
    .finish = backtrace_finish,
};
