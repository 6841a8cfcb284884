/*
 * bcc's profile, offcputime, stackcount and their kin: frames, perhaps a process, and a count.
 *
 * wakeuptime prints a target, its waker's stack, and the waker. offwaketime prints a waker, its
 * stack, a line of dashes, the target's stack, and the target. So the name after the frames is
 * always that of their thread, and all above the dashes is another thread's.
 */
#include "read/reader.h"
#include "read/syntax.h"

/* Some versions print Python's bytes as they are: b'name'. */
static struct span without_quotes(struct span name)
{
    bool is_quoted =
        name.length > 3 && starts_with(name.start, "b'") && name.start[name.length - 1] == '\'';
    return is_quoted ? (struct span){name.start + 2, name.length - 3} : name;
}

static void drop_stack(struct reading *reading)
{
    builder_end(&reading->builder, 0);
}

static void restart_stack(struct reading *reading)
{
    drop_stack(reading);
    builder_begin_unnamed(&reading->builder);
}

/* A stack that has had its process, or a blank line, should have had its count too. */
static struct builder *present_stack(struct reading *reading)
{
    if (!reading->builder.open || reading->starts_paragraph || reading->builder.context.pid)
        restart_stack(reading);
    return &reading->builder;
}

static void take_count(struct reading *reading)
{
    reading->is_left_out = !reading->builder.open;
    builder_end(&reading->builder, builder_count(&reading->builder, reading->record.text));
}

static void take_process(struct reading *reading)
{
    struct builder *builder = present_stack(reading);
    builder->context.pid = (int32_t)reading->fields.number;
    builder->context.name = builder->context.process =
        builder_string(builder, without_quotes(reading->fields.text));
}

/* offwaketime has an id after the name, and wakeuptime has none. */
static void take_waker_or_target(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    struct fields name = {.text = span_of(reading->fields.rest)};
    pattern_scan("%t %d", reading->fields.rest, &name);
    if (builder->open)
        builder->context.name = builder_string(builder, without_quotes(name.text));
    else
        builder_begin_unnamed(builder);
}

static void truncate_stack(struct reading *reading)
{
    present_stack(reading)->truncated = true;
}

/* #1  0x00007f12 read+0x12 (libc.so.6+0x1234), of which there may be only the name. */
static void take_frame(struct reading *reading)
{
    const char *line = reading->record.text, *s = after_frame_number(line, &(uint64_t){0});
    s = s ? s : line;
    struct frame_text frame = {0};
    size_t digits = strspn(s, HEX_DIGITS "x");
    if (digits >= 6 && s[digits] == ' ' && scan_number(&s, 16, &frame.address))
        s = skip_blanks(s);
    frame.name = span_of(s);
    frame.module = without_offset(pop_group(&frame.name, "+0x"));
    frame.name = without_offset(without_quotes(frame.name));
    /* Frames are bare names, so a title is told by its indent or its words. */
    reading->is_left_out =
        looks_like_log(line) ||
        (!reading->record.inset && looks_like_prose(frame.name, '\n') && !strchr(line, '('));
    if (!reading->is_left_out)
        builder_push_text(present_stack(reading), &frame);
}

/* The frames can have addresses, and so pass for perf's, a few dozen to each process. */
static const struct rule rules[] = {
    {"Tracing *Ctrl-C*", .take = drop_stack, .evidence = SETTLES},
    {"Tracing * stack*", .take = drop_stack, .evidence = SETTLES},
    {"Sampling at * Hertz*", .take = drop_stack, .evidence = SETTLES},
    {"^C*", .take = drop_stack},
    {"Detaching*", .take = drop_stack},
    {"WARNING: *", .take = drop_stack},
    {"libbpf: *", .take = drop_stack},
    {"*", is_count_line, .take = take_count},
    {.pattern = "--"}, /* between the kernel's frames and the user's */
    {"-- --", .take = restart_stack},
    {"waker:    %r", .take = take_waker_or_target, .evidence = SETTLES},
    {"waker: %r", .take = take_waker_or_target},
    {"target: %r", .take = take_waker_or_target},
    {"- %t (%d)", .take = take_process, .evidence = SETTLES},
    {"%t [%d]", .take = take_process}, /* stackcount's */
    {"[Missed User Stack]", .take = truncate_stack},
    {"*", .take = take_frame},
    {0}};

const struct reader bcc_reader = {
    .name = "bcc",
    .rules = rules,
    .finish = reading_drop_uncounted,
    .lacks = FACT_ORDER,
};
