/* The output of perf script. An event is one sample, whatever its period. */
#include "read/reader.h"
#include "read/syntax.h"

#include <inttypes.h>

struct heading {
    struct span command, event;
    uint64_t pid, tid;
    const char *rest;
};

static bool is_made_of(struct span word, const char *characters)
{
    return word.length && strspn(word.start, characters) >= word.length;
}

static bool is_time(struct span word)
{
    return word.length > 3 &&
           is_made_of(SPAN(word.start, word.start + word.length - 1), DIGITS ".") &&
           memchr(word.start, '.', word.length);
}

static struct span word_at(const char *s)
{
    s = skip_blanks(s);
    return (struct span){s, strcspn(s, BLANKS)};
}

static struct span word_after(struct span word)
{
    return word_at(word.start + word.length);
}

static bool ends_in_colon(struct span word)
{
    return word.length > 1 && word.start[word.length - 1] == ':';
}

/* What follows the command: pid/tid [cpu] time: period event: */
static bool parse_fields(struct span word, struct heading *heading)
{
    if (!is_made_of(word, DIGITS "/-"))
        return false;
    const char *ids = word.start;
    heading->pid = heading->tid = 0;
    if (scan_number(&ids, 10, &heading->tid) && *ids++ == '/') {
        heading->pid = heading->tid;
        scan_number(&ids, 10, &heading->tid);
    }
    word = word_after(word);
    if (is_made_of(word, "[]-" DIGITS) && *word.start == '[')
        word = word_after(word);
    bool timed = ends_in_colon(word) && is_time(word);
    if (timed)
        word = word_after(word);
    heading->rest = word.start;
    /* Without a time before it, a number here is more likely the id, after a name like "pool 2". */
    if (is_made_of(word, DIGITS) && (timed || heading->pid))
        word = word_after(word);
    bool named = ends_in_colon(word) && !is_time(word);
    heading->event = named ? word : (struct span){"", 0};
    if (named || !word.length)
        heading->rest = word_after(word).start;
    return timed || named;
}

static bool parse_heading(const char *line, struct heading *heading)
{
    enum { LONGEST_COMMAND = 64 };
    if (!strchr(line, ':') || looks_like_log(line))
        return false;
    for (struct span word = word_at(line); word.length && word.start - line < LONGEST_COMMAND;
         word = word_after(word)) {
        heading->command = SPAN(line, word.start + word.length);
        if (parse_fields(word_after(word), heading))
            return true;
    }
    return false;
}

/* 4005b1 main+0x11 (/usr/bin/app) */
static bool parse_frame(const char *line, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    if (!scan_number(&line, 16, &frame->address) || (*line && *line != ' ' && *line != '\t'))
        return false;
    const char *name = skip_blanks(line), *end = name + strlen(name), *open = end;
    /* The module is in the last brackets, which can hold more: (/lib/a.so (deleted)). */
    for (int depth = 0; open > name && end[-1] == ')' && (depth || open == end);) {
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    if (*open == '(' && (open[-1] == ' ' || open[-1] == '\t')) {
        frame->module = SPAN(open + 1, end - 1);
        for (end = open; end > name && end[-1] == ' ';)
            end--;
    }
    frame->name = without_offset(SPAN(name, end));
    if (span_is(frame->module, "inlined"))
        frame->module.length = 0;
    if (span_is(frame->name, "[unknown]") && frame->module.length)
        frame->name.length = 0;
    return true;
}

static bool is_whole_frame(const char *line)
{
    struct frame_text frame;
    return parse_frame(line, &frame) && (frame.module.length || ends_with(line, "(inlined)"));
}

/* file.c:12, or libc.so.6[891f0] where there is no line; either perhaps marked (inlined). */
static bool parse_source(const char *line, struct frame_text *frame)
{
    struct span word = word_at(line);
    *frame = (struct frame_text){0};
    return (!line[word.length] || span_is(word_after(word), "(inlined)")) &&
           (parse_location(word, &frame->file, &frame->line) || line[word.length - 1] == ']' ||
            span_is(word, ":0") || ends_with(line, ":?"));
}

static enum evidence recognize(const char *line)
{
    struct heading heading;
    if (parse_heading(line, &heading))
        return heading.event.length && !*heading.rest ? PROVES : HINTS;
    return is_whole_frame(line) ? PROVES : FOREIGN;
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    struct frame_text frame;
    struct heading heading;
    if (*line == '#' || is_whole_frame(record) || parse_heading(line, &heading) ||
        looks_like_log(line))
        return false;
    if (parse_heading(record, &heading))
        return (cut || !heading.event.length) &&
               (!parse_frame(line, &frame) || ends_with(line, ":"));
    if (!parse_frame(record, &frame))
        return cut && !is_whole_frame(line);
    return cut || has_open_bracket(record) || !parse_frame(line, &frame);
}

/* Others, such as sched:sched_switch, may stand for time that was spent asleep. */
static bool counts_cpu_time(const char *event)
{
    return strstr(event, "cycles") || strstr(event, "-clock") || strstr(event, "instructions");
}

static void take_heading(struct reading *reading, const struct heading *heading)
{
    struct builder *builder = &reading->builder;
    builder_end(builder, 1);
    if (!reading->event)
        reading->event = xasprintf("%.*s", (int)heading->event.length, heading->event.start);
    reading->skipping = !span_is(heading->event, reading->event);
    reading->other_events += reading->skipping;
    if (reading->skipping)
        return;
    builder_begin(builder, heading->pid, heading->tid, heading->command);
    if (counts_cpu_time(reading->event))
        builder->context.activity = ACTIVITY_CPU;

    /* Recorded without -g, the one frame is on the same line, perhaps after the period. */
    struct frame_text frame;
    const char *rest = heading->rest;
    if (!heading->event.length && is_whole_frame(word_after(word_at(rest)).start))
        rest = word_after(word_at(rest)).start;
    if (*rest && parse_frame(rest, &frame) && (frame.module.length || frame.name.length))
        builder_push(builder, builder_frame(builder, &frame));
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    struct builder *builder = &reading->builder;
    struct heading heading;
    struct frame_text frame;
    if (*record == '#' || strstr(record, " PERF_RECORD_"))
        return true;
    if (parse_heading(record, &heading)) {
        take_heading(reading, &heading);
    } else if (parse_frame(record, &frame)) {
        /* "Added 3 files" would pass for a frame, unless frames here have no modules. */
        reading->has_modules |= frame.module.length > 0;
        if ((!builder->open && !reading->skipping) ||
            (reading->has_modules && !is_whole_frame(record) && !strstr(record, " (/")))
            return false;
        if (builder->open)
            builder_push(builder, builder_frame(builder, &frame));
    } else if (parse_source(record, &frame)) {
        builder_locate(builder, frame.file, frame.line);
    } else {
        return false;
    }
    return true;
}

static char *finish(struct reading *reading)
{
    builder_end(&reading->builder, 1);
    if (!reading->other_events)
        return NULL;
    return xasprintf("only its first event, %.*s, is counted, and not the %" PRIu64
                     " sample%s of others",
                     (int)MAX(strlen(reading->event), 1) - 1, reading->event, reading->other_events,
                     plural(reading->other_events));
}

const struct reader perf_reader = {
    .name = "perf script",
    .recognize = recognize,
    .continues = continues,
    .take = take,
    .finish = finish,
};
