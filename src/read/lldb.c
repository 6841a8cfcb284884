/* lldb's bt, bt all and thread backtrace unique. */
#include "read/backtrace.h"
#include "read/syntax.h"

#include <ctype.h>

/* Returns what follows "frame #12" or "thread #12", with or without the star of the present one. */
static const char *after_number(const char *line, const char *word, uint64_t *number)
{
    line = skip_blanks(line + (*line == '*'));
    if (!starts_with(line, word))
        return NULL;
    line += strlen(word);
    return scan_number(&line, 10, number) ? line : NULL;
}

/* 3 thread(s) #2 #3 #4 */
static bool parse_group(const char *line, uint64_t *count, uint64_t *first)
{
    return scan_number(&line, 10, count) && *count && *count <= BUILDER_MOST_SAMPLES &&
           after_number(line, "thread(s) #", first);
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

/* : 0x00007f1c2e8 server`Pool::work(this=0x1) at pool.cc:12:3 [opt] */
static bool parse_frame(const char *s, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    if (*s++ != ':')
        return false;
    if (starts_with(skip_blanks(s), "0x"))
        scan_number(&s, 16, &frame->address);
    const char *tick = strchr(s, '`'), *end = s + strlen(s);
    if (!tick) {
        const char *place = strstr(s, " at ");
        frame->module = span_trim(SPAN(s, place ? place : end));
        if (place)
            parse_location(SPAN(place + strlen(" at "), end), &frame->file, &frame->line);
        return frame->address != 0;
    }
    frame->module = span_trim(SPAN(s, tick));
    for (const char *mark;
         end[-1] == ']' && (mark = memrchr(tick, '[', (size_t)(end - tick))) && mark[-1] == ' ';)
        end = mark - 1;
    const char *at = find_last(tick, " at "), *plus = find_last(tick, " + "), *name = tick + 1;
    if (at && at + strlen(" at ") < end) {
        parse_location(SPAN(at + strlen(" at "), end), &frame->file, &frame->line);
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

static enum evidence recognize(const struct line *line)
{
    uint64_t number;
    const char *rest = after_number(line->text, "frame #", &number);
    return (rest && *rest == ':') || after_number(line->text, "thread #", &number) ? PROVES
                                                                                   : FOREIGN;
}

static void take_thread(struct reading *reading, uint64_t number, const char *rest)
{
    const char *id = strstr(rest, "tid = "), *name = strstr(rest, "name = '");
    uint64_t tid = 0;
    if (id && (!name || id < name) && (id += strlen("tid = ")))
        scan_number(&id, starts_with(id, "0x") ? 16 : 10, &tid);
    name = name ? name + strlen("name = '") : NULL;
    const char *end = !name                 ? NULL
                      : strstr(name, "', ") ? strstr(name, "', ")
                                            : strrchr(name, '\'');
    backtrace_thread(reading, number, tid, end ? SPAN(name, end) : (struct span){0});
}

/* lldb puts the values into the first brackets, even those of operator(). */
static uint32_t add_frame(struct builder *builder, struct frame_text frame)
{
    AUTO_FREE char *name =
        frame.name.length ? xasprintf("%.*s()", (int)frame.name.length, frame.name.start) : NULL;
    if (name && (strcmp(name, "operator()") == 0 || ends_with(name, "::operator()")))
        frame.name = span_of(name);
    return builder_frame(builder, &frame);
}

/* When a process stops, lldb shows each thread's innermost frame. That is no backtrace. */
static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    bool *is_in_notice = reading->own;
    uint64_t number, count;
    struct frame_text frame;
    const char *rest;
    if (starts_with(record, "(lldb)") || starts_with(record, "Executable ") ||
        starts_with(record, "Target ")) {
        backtrace_end(reading);
        *is_in_notice = false;
    } else if (starts_with(record, "Process ") && ends_with(record, " stopped")) {
        *is_in_notice = true;
    } else if (*is_in_notice) {
        return true;
    } else if ((rest = after_number(record, "thread #", &number))) {
        take_thread(reading, number, rest);
    } else if (parse_group(record, &count, &number)) {
        backtrace_thread(reading, number, 0, (struct span){0});
        reading->twins = count - 1;
    } else if ((rest = after_number(record, "frame #", &number))) {
        return parse_frame(rest, &frame) &&
               backtrace_frame(reading, number, add_frame(&reading->builder, frame));
    }
    return true;
}

const struct reader lldb_reader = {
    .name = "lldb",
    .own_size = sizeof(bool),
    .recognize = recognize,
    .take = take,
    .finish = backtrace_finish,
};
