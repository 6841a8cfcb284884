/* The stacks that systemd-coredump logs, and that coredumpctl info shows. */
#include "read/backtrace.h"
#include "read/syntax.h"

/* #1  0x000055a2c0 _ZN4Pool4workEi (server + 0x2020) */
static bool parse_frame(const char *line, uint64_t *number, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    const char *s = after_frame_number(line, number);
    if (!s || !starts_with(s, "0x") || !scan_number(&s, 16, &frame->address) ||
        starts_with(s, " in "))
        return false;
    struct span rest = span_of(skip_blanks(s));
    const char *open = find_last_group(rest), *plus = open ? strstr(open, " + 0x") : NULL;
    if (!open || open == rest.start || open[-1] != ' ')
        return false;
    frame->name = span_trim(SPAN(rest.start, open));
    frame->module = SPAN(open + 1, plus ? plus : rest.start + rest.length - 1);
    frame->name.length = span_is(frame->name, "n/a") ? 0 : frame->name.length;
    frame->module.length = span_is(frame->module, "n/a") ? 0 : frame->module.length;
    return true;
}

static bool read_after(const char *line, const char *words, uint64_t *number)
{
    const char *found = strstr(line, words);
    return found && (found += strlen(words), scan_number(&found, 10, number));
}

static enum evidence recognize(const struct line *line)
{
    uint64_t number;
    struct frame_text frame;
    if (starts_with(line->text, "Stack trace of thread "))
        return PROVES;
    return !parse_frame(line->text, &number, &frame) ? FOREIGN
           : strstr(line->text, " + 0x")             ? PROVES
                                                     : HINTS;
}

/* All else is the core's description, whose fields differ from version to version. */
static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    uint64_t number;
    struct frame_text frame;
    if (parse_frame(record, &number, &frame))
        return backtrace_frame(reading, number, builder_frame(&reading->builder, &frame));
    if (read_after(record, "Stack trace of thread ", &number)) {
        backtrace_thread(reading, number, number, (struct span){0});
    } else if (strstr(record, " dumped core") && read_after(record, "Process ", &number)) {
        backtrace_end(reading);
        builder_end_round(&reading->builder);
        reading->pid = number;
    }
    return !after_frame_number(record, &number);
}

const struct reader coredumpctl_reader = {
    .name = "coredumpctl",
    .recognize = recognize,
    .take = take,
    .finish = backtrace_finish,
};
