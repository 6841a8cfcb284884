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

/* 12: name, or 12: 0x55bf9c72c83a - name */
static bool parse_frame(const char *line, uint64_t *number, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    if (!strspn(line, DIGITS) || !scan_number(&line, 10, number) || !starts_with(line, ": "))
        return false;
    line = skip_blanks(line + 1);
    if (starts_with(line, "0x") && scan_number(&line, 16, &frame->address))
        line += starts_with(line, " - ") ? strlen(" - ") : 0;
    frame->name = strcmp(line, "<unknown>") == 0 ? (struct span){0} : span_of(line);
    /* The causes of an error are numbered in the same way. */
    return frame->address || !strchr(line, ' ') || strstr(line, "::");
}

static bool parse_place(const char *line, struct frame_text *frame)
{
    return starts_with(line, "at ") &&
           parse_location(span_of(line + strlen("at ")), &frame->file, &frame->line);
}

static enum evidence recognize(const struct line *line)
{
    uint64_t number;
    struct frame_text frame;
    if (strcasecmp(line->text, "stack backtrace:") == 0 || strstr(line->text, ENTRY "\"") ||
        (parse_place(line->text, &frame) && strstr(line->text, ".rs:")))
        return PROVES;
    return parse_frame(line->text, &number, &frame) && strstr(line->text, "::") ? HINTS : FOREIGN;
}

static void begin(struct reading *reading)
{
    struct rust *own = reading->own;
    backtrace_begin(reading, 0, span_of(profile_string(reading->builder.profile, own->thread)));
    *own = (struct rust){0};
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
static bool take_list(struct reading *reading, const char *line)
{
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
            if (!reading->builder.open)
                return false;
            backtrace_frame(reading, reading->next_frame, builder_frame(&reading->builder, &frame));
        }
    }
    /* A line that was cut or wrapped ends in the middle of an entry. */
    if (!ends_with(line, "},") && !ends_with(line, "}") && !ends_with(line, LIST))
        backtrace_cut(reading);
    return true;
}

/* All else is the panic's message, and the program's own text. */
static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    struct builder *builder = &reading->builder;
    struct rust *own = reading->own;
    uint64_t number;
    struct frame_text frame;
    if (strstr(record, LIST) || strstr(record, ENTRY))
        return take_list(reading, record);
    if (*record == ']')
        backtrace_end(reading);
    if (parse_frame(record, &number, &frame)) {
        /* A paste can have lost the first frame. */
        if (number == 0 || own->is_due || (number < reading->next_frame && strstr(record, "::")))
            begin(reading);
        return backtrace_frame(reading, number, builder_frame(builder, &frame));
    }
    if (parse_place(record, &frame)) {
        builder_locate(builder, frame.file, frame.line);
    } else if (strcasecmp(record, "stack backtrace:") == 0) {
        own->is_due = true;
    } else if (starts_with(record, "thread '") && strstr(record, " panicked at ")) {
        const char *name = record + strlen("thread '");
        own->thread = builder_string(builder, (struct span){name, strcspn(name, "'")});
        backtrace_end(reading);
    } else if (builder->open && !reading->starts_paragraph && reading->inset &&
               !builder->truncated && strstr(record, "::") && !looks_like_log(record)) {
        /* An inlined call's caller has no number of its own. */
        builder_push(builder,
                     builder_frame(builder, &(struct frame_text){
                                                .name = span_of(record + strspn(record, "- "))}));
    }
    return true;
}

const struct reader rust_reader = {
    .name = "Rust",
    .own_size = sizeof(struct rust),
    .recognize = recognize,
    .take = take,
    .finish = backtrace_finish,
    .lacks = FACT_ORDER,
};
