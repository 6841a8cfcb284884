/* Rust's backtraces, short or full, from a panic or from std::backtrace. Each is one sample. */
#include "read/backtrace.h"
#include "read/syntax.h"

/* How {:?} begins a backtrace, and each of its frames. */
#define LIST "Backtrace ["
#define ENTRY "{ fn: "

struct rust {
    uint32_t thread; /* the name of the one that has just panicked */
    bool is_due;     /* a line has announced a backtrace, and no frame has come yet */
};

static void begin(struct reading *reading)
{
    struct rust *own = reading->own;
    backtrace_begin(reading, 0, span_of(profile_string(reading->builder.profile, own->thread)));
    *own = (struct rust){0};
}

static void take_panic(struct reading *reading)
{
    ((struct rust *)reading->own)->thread = builder_string(&reading->builder, reading->fields.text);
    backtrace_end(reading);
}

static void expect_frames(struct reading *reading)
{
    ((struct rust *)reading->own)->is_due = true;
}

/* "name", or "0x55bf9c72c83a - name". The causes of an error are numbered like frames. */
static bool parse_frame(struct fields *fields)
{
    const char *s = fields->rest;
    if (starts_with(s, "0x") && scan_number(&s, 16, &fields->frame.address))
        s += starts_with(s, " - ") ? strlen(" - ") : 0;
    fields->frame.name = span_of(s);
    return fields->frame.address || !strchr(s, ' ') || strstr(s, "::");
}

static bool parse_frame_with_path(struct fields *fields)
{
    return strstr(fields->rest, "::") && parse_frame(fields);
}

static void take_frame(struct reading *reading)
{
    /* A paste can have lost the first frame. */
    uint64_t number = reading->fields.number;
    if (number == 0 || ((struct rust *)reading->own)->is_due ||
        (number < reading->backtrace.next_frame && strstr(reading->record.text, "::")))
        begin(reading);
    backtrace_take_frame(reading);
}

static bool parse_place(struct fields *fields)
{
    return parse_location(span_of(fields->rest), &fields->frame);
}

static bool parse_place_in_rust(struct fields *fields)
{
    return strstr(fields->rest, ".rs:") && parse_place(fields);
}

/* The caller of an inlined function has no number of its own. */
static void take_unnumbered_frame(struct reading *reading)
{
    const char *line = reading->record.text;
    reading->fields.frame.name = span_of(line + strspn(line, "- "));
    if (!reading->starts_paragraph && reading->record.inset && !reading->builder.truncated &&
        !looks_like_log(line))
        reading_add_frame(reading);
}

/* Reads `key` and the quoted text after it, if both are next. */
static bool scan_quoted(const char **cursor, const char *key, struct span *text)
{
    const char *end = starts_with(*cursor, key) ? strchr(*cursor + strlen(key), '"') : NULL;
    if (!end)
        return false;
    *text = SPAN(*cursor + strlen(key), end);
    *cursor = end + 1;
    return true;
}

/* Backtrace [{ fn: "a::f", file: "a.rs", line: 1 }, { fn: <unknown> }], on one line or on many. */
static void take_list(struct reading *reading)
{
    const char *line = reading->record.text;
    for (const char *s = line; *s && !reading->builder.failed; s += *s != '\0') {
        struct frame_text frame = {0};
        if (starts_with(s, LIST)) {
            begin(reading);
        } else if (*s == ']') {
            backtrace_end(reading);
        } else if (scan_quoted(&s, ENTRY "\"", &frame.name) || starts_with(s, ENTRY "<unknown>")) {
            if (scan_quoted(&s, ", file: \"", &frame.file) && starts_with(s, ", line: ")) {
                s += strlen(", line: ");
                scan_number(&s, 10, &frame.line);
            }
            if ((reading->is_left_out = !reading->builder.open))
                return;
            backtrace_add_frame(reading, reading->backtrace.next_frame,
                                builder_frame(&reading->builder, &frame));
        }
    }
    /* A line that was cut or wrapped ends in the middle of an entry. */
    if (!ends_with(line, "},") && !ends_with(line, "}") && !ends_with(line, LIST))
        backtrace_truncate(reading);
}

static const struct rule rules[] = {
    {"*" ENTRY "\"*", .take = take_list, .evidence = PROVES},
    {"*" ENTRY "*", .take = take_list},
    {"*" LIST "*", .take = take_list},
    {"]*", .take = backtrace_end},
    {"%d: %r", parse_frame_with_path, take_frame, HINTS},
    {"%d: %r", parse_frame, .take = take_frame},
    {"at %r", parse_place_in_rust, reading_locate_frame, PROVES},
    {"at %r", parse_place, .take = reading_locate_frame},
    {"stack backtrace:", .take = expect_frames, .evidence = PROVES},
    {"Stack backtrace:", .take = expect_frames, .evidence = PROVES},
    {"thread '%t'* panicked at *", .take = take_panic},
    {"*::*", .take = take_unnumbered_frame},
    {.pattern = "*"}, /* the panic's message, and the program's own text */
    {0}};

const struct reader rust_reader = {
    .name = "Rust",
    .rules = rules,
    .own_size = sizeof(struct rust),
    .finish = backtrace_finish,
    .lacks = FACT_ORDER,
};
