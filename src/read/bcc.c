/* bcc's profile, offcputime, stackcount and their kin: frames, perhaps a process, and a count. */
#include "read/reader.h"
#include "read/syntax.h"

/* "-    name (812)", or stackcount's "name [812]". */
static bool parse_process(const char *line, struct span *name, uint64_t *pid)
{
    bool has_dash = starts_with(line, "- ");
    const char *open = strrchr(line, has_dash ? '(' : '['), *end = open ? open + 1 : "";
    if (!open || open == line || open[-1] != ' ' || !scan_number(&end, 10, pid) ||
        strcmp(end, has_dash ? ")" : "]") != 0)
        return false;
    *name = span_trim(SPAN(line + has_dash, open));
    return true;
}

/* "waker:    name" or "target:    name", with an id from offwaketime and none from wakeuptime. */
static bool parse_party(const char *line, const char *word, struct span *name)
{
    if (!starts_with(line, word))
        return false;
    *name = span_of(skip_blanks(line + strlen(word)));
    const char *last = strrchr(name->start, ' ');
    if (last && is_number(last + 1))
        *name = span_trim(SPAN(name->start, last));
    return true;
}

static bool is_greeting(const char *line)
{
    return (starts_with(line, "Tracing ") && (strstr(line, "Ctrl-C") || strstr(line, " stack"))) ||
           (starts_with(line, "Sampling at ") && strstr(line, " Hertz"));
}

static enum evidence recognize(const struct line *line)
{
    struct span name;
    uint64_t pid;
    /* Its frames can have addresses, and so pass for perf's, a few dozen to each process. */
    if (is_greeting(line->text) || starts_with(line->text, "waker:    ") ||
        (*line->text == '-' && parse_process(line->text, &name, &pid)))
        return SETTLES;
    return FOREIGN;
}

/* Some versions print Python's bytes as they are: b'name'. */
static struct span without_quotes(struct span name)
{
    bool is_quoted =
        name.length > 3 && starts_with(name.start, "b'") && name.start[name.length - 1] == '\'';
    return is_quoted ? (struct span){name.start + 2, name.length - 3} : name;
}

/* #1  0x00007f12 read+0x12 (libc.so.6+0x1234), of which there may be only the name. */
static struct frame_text parse_frame(const char *line)
{
    struct frame_text frame = {0};
    const char *rest = after_frame_number(line, &(uint64_t){0});
    line = rest ? rest : line;
    size_t digits = strspn(line, HEX_DIGITS "x");
    if (digits >= 6 && line[digits] == ' ' && scan_number(&line, 16, &frame.address))
        line = skip_blanks(line);
    struct span name = span_of(line);
    const char *open = find_last_group(name);
    if (open && open > line && open[-1] == ' ' && strstr(open, "+0x")) {
        frame.module = without_offset(SPAN(open + 1, line + name.length - 1));
        name = span_trim(SPAN(line, open));
    }
    frame.name = without_offset(without_quotes(name));
    return frame;
}

/*
 * wakeuptime prints a target, its waker's stack, and the waker. offwaketime prints a waker, its
 * stack, a line of dashes, the target's stack, and the target. So the name after the frames is
 * always that of their thread, and all above the dashes is another thread's.
 */
static bool take_wakeup(struct builder *builder, const char *record)
{
    struct span name;
    if (starts_with(record, "-- ") && strcmp(skip_blanks(record + 2), "--") == 0) {
        builder_end(builder, 0);
        builder_begin(builder, 0, 0, (struct span){0});
        return true;
    }
    if (!parse_party(record, "waker: ", &name) && !parse_party(record, "target: ", &name))
        return false;
    if (builder->open)
        builder->context.name = builder_string(builder, without_quotes(name));
    else
        builder_begin(builder, 0, 0, (struct span){0});
    return true;
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    static const char *const chatter[] = {"^C", "Detaching", "WARNING: ", "libbpf: ", NULL};
    struct builder *builder = &reading->builder;
    struct span name;
    uint64_t number;
    if (is_greeting(record) || starts_with_any(record, chatter)) {
        builder_end(builder, 0);
    } else if (is_number(record) &&
               builder_count(builder, (struct span){record, length}, &number)) {
        bool had_stack = builder->open;
        builder_end(builder, number);
        return had_stack;
    } else if (strcmp(record, "--") != 0 && !take_wakeup(builder, record)) {
        bool is_process = parse_process(record, &name, &number);
        /* Frames are bare names, so a title is told by its indent or its words. */
        if (!is_process && (looks_like_log(record) ||
                            (!reading->inset && looks_like_prose(parse_frame(record).name, '\n') &&
                             !strchr(record, '('))))
            return false;
        if (!builder->open || reading->starts_paragraph || builder->context.pid) {
            builder_end(builder, 0);
            builder_begin(builder, 0, 0, (struct span){0});
        }
        struct frame_text frame = parse_frame(record);
        if (is_process) {
            builder->context.pid = (int32_t)number;
            builder->context.name = builder->context.process =
                builder_string(builder, without_quotes(name));
        } else if (strcmp(record, "[Missed User Stack]") == 0) {
            builder->truncated = true;
        } else {
            builder_push(builder, builder_frame(builder, &frame));
        }
    }
    return true;
}

static char *finish(struct reading *reading)
{
    bool is_unfinished = reading->builder.open;
    builder_end(&reading->builder, 0);
    return is_unfinished ? xstrdup("its last stack has no count, and is left out") : NULL;
}

const struct reader bcc_reader = {
    .name = "bcc",
    .recognize = recognize,
    .take = take,
    .finish = finish,
    .lacks = FACT_ORDER,
};
