/* lldb's bt, bt all and thread backtrace unique. */
#include "read/backtrace.h"
#include "read/syntax.h"

#include <ctype.h>

struct lldb {
    /* When a process stops, lldb shows each thread's innermost frame. That is no backtrace. */
    bool is_in_notice;
};

static void begin_notice(struct reading *reading)
{
    ((struct lldb *)reading->own)->is_in_notice = true;
}

static void end_notice(struct reading *reading)
{
    ((struct lldb *)reading->own)->is_in_notice = false;
    backtrace_end(reading);
}

/* Where (this=0x1, n=2) begins. A list of types has no = in it, and stays. */
static const char *find_values(struct span name)
{
    const char *end = name.start + name.length;
    for (const char *open = name.start; (open = memchr(open, '(', (size_t)(end - open))); open++) {
        const char *s = open + 1 + (starts_with(open, "((null)") ? strlen("(null)") : 0);
        while (isalnum((unsigned char)*s) || *s == '_' || *s == '$' || *s == '#')
            s++;
        if (*s == '=' && s > open + 1 && s < end)
            return open;
    }
    return end;
}

/* 0x00007f1c2e8 server`Pool::work(this=0x1) at pool.cc:12:3 [opt] */
static bool parse_frame(const char *s, struct frame_text *frame)
{
    if (starts_with(skip_blanks(s), "0x"))
        scan_number(&s, 16, &frame->address);
    const char *tick = strchr(s, '`'), *end = s + strlen(s);
    if (!tick) {
        const char *place = strstr(s, " at ");
        frame->module = span_trim(SPAN(s, place ? place : end));
        if (place)
            parse_location(SPAN(place + strlen(" at "), end), frame);
        return frame->address != 0;
    }
    frame->module = span_trim(SPAN(s, tick));
    for (const char *mark;
         end[-1] == ']' && (mark = memrchr(tick, '[', (size_t)(end - tick))) && mark[-1] == ' ';)
        end = mark - 1;
    const char *at = find_last(tick, " at "), *plus = find_last(tick, " + "), *name = tick + 1;
    if (at && at + strlen(" at ") < end) {
        parse_location(SPAN(at + strlen(" at "), end), frame);
        end = frame->file.length || !strchr(at, ')') ? at : end;
    }
    if (plus && plus < end && plus + strlen(" + ") + strspn(plus + strlen(" + "), DIGITS) == end)
        end = plus;
    /* Up to version 19, an inlined function comes after the one that it is in. */
    const char *inlined = strstr(name, " [inlined] ");
    name =
        inlined && inlined + strlen(" [inlined] ") < end ? inlined + strlen(" [inlined] ") : name;
    name += starts_with(name, "::") && name + 2 < end ? 2 : 0;
    if (name < end && !starts_with(name, "___lldb_unnamed_symbol"))
        frame->name = SPAN(name, find_values(SPAN(name, end)));
    return true;
}

static void take_frame(struct reading *reading)
{
    struct frame_text *frame = &reading->fields.frame;
    if (((struct lldb *)reading->own)->is_in_notice ||
        (reading->is_left_out = !parse_frame(reading->fields.rest, frame)))
        return;
    /* lldb puts the values into the first brackets, even those of operator(). */
    AUTO_FREE char *name =
        frame->name.length ? xasprintf("%.*s()", (int)frame->name.length, frame->name.start) : NULL;
    if (name && (strcmp(name, "operator()") == 0 || ends_with(name, "::operator()")))
        frame->name = span_of(name);
    backtrace_take_frame(reading);
}

/* After its number: ", tid = 812, name = 'worker', stop reason = ...". Each part is optional. */
static void take_thread(struct reading *reading)
{
    const char *rest = reading->fields.rest;
    struct fields id = {0}, name = {0};
    if (((struct lldb *)reading->own)->is_in_notice)
        return;
    if (!pattern_scan("*name = '%t', *", rest, &name))
        pattern_scan("*name = '%T'*", rest, &name);
    if (!pattern_matches("*name = '*tid = *", rest))
        pattern_scan("*tid = %i*", rest, &id);
    backtrace_thread(reading, reading->fields.number, id.number, name.text);
    reading->backtrace.other_threads = MIN(MAX(reading->fields.count, 1) - 1, BUILDER_MOST_SAMPLES);
}

/* A star marks the present thread and frame. */
static const struct rule rules[] = {{"frame #%d:%r", .take = take_frame, .evidence = PROVES},
                                    {"%* frame #%d:%r", .take = take_frame, .evidence = PROVES},
                                    {"frame #%d*", .take = reading_leave_out},
                                    {"thread #%d%r", .take = take_thread, .evidence = PROVES},
                                    {"%* thread #%d%r", .take = take_thread, .evidence = PROVES},
                                    {"%c thread(s) #%d%r", .take = take_thread},
                                    {"Process * stopped", .take = begin_notice},
                                    {"(lldb)*", .take = end_notice},
                                    {"Executable *", .take = end_notice},
                                    {"Target *", .take = end_notice},
                                    {.pattern = "*"},
                                    {0}};

const struct reader lldb_reader = {
    .name = "lldb",
    .rules = rules,
    .own_size = sizeof(struct lldb),
    .finish = backtrace_finish,
};
