/* gdb's backtraces, in all their forms; gstack's, pt-pmp's and pmp's own among them. */
#include "read/backtrace.h"
#include "read/syntax.h"

struct gdb {
    bool has_greeted; /* since the last thread */
};

static const char *skip_prompts(const char *line)
{
    while (*line == '(' && starts_with(line, "(gdb)"))
        line = skip_blanks(line + strlen("(gdb)"));
    return line;
}

/* Since version 17, gdb can put a sign before a warning or an error. */
static const char *skip_emoji(const char *line)
{
    bool has_one = *line & 0x80 && (starts_with(line, "\u26a0") || starts_with(line, "\u274c"));
    return has_one ? skip_blanks(line + strcspn(line, BLANKS)) : line;
}

/* Thread 3 (Thread 0x7f1c (LWP 812) "purge"): */
static bool starts_thread(const char *line, uint64_t *key)
{
    if (*line != 'T' || !starts_with(line, "Thread "))
        return false;
    line += strlen("Thread ");
    uint64_t within = 0;
    if (!scan_number(&line, 10, key))
        return false;
    if (*line == '.' && (line++, !scan_number(&line, 10, &within)))
        return false;
    *key = *key << 32 ^ within;
    return starts_with(skip_blanks(line), "(");
}

static bool is_thread(const char *line, uint64_t *key)
{
    return starts_thread(line, key) && ends_with(line, "):");
}

static bool parse_thread(struct fields *fields)
{
    fields->rest = skip_prompts(fields->rest);
    return is_thread(fields->rest, &fields->number);
}

static void take_thread(struct reading *reading)
{
    const char *line = reading->fields.rest;
    const char *open = strchr(line, '"'), *close = strrchr(line, '"');
    const char *id = strstr(line, "LWP ");
    if (!id || (open && id > open))
        id = strstr(line, "process ");
    uint64_t tid = 0;
    if (id && (id = strchr(id, ' ')))
        scan_number(&id, 10, &tid);
    backtrace_thread(reading, reading->fields.number, tid,
                     open < close ? SPAN(open + 1, close) : (struct span){0});
    ((struct gdb *)reading->own)->has_greeted = false;
}

/* The blank before the arguments. A name can hold " (" too, but then no "name=" follows. */
static const char *find_arguments(const char *name)
{
    for (const char *at = name; (at = strstr(at, " (")); at++) {
        const char *inside = at + 2, *end = inside + strcspn(inside, " =(),");
        if (*end == '=')
            return at;
        if (*end == ')' && (end == inside || starts_with(inside, "...)")) &&
            (!end[1] || starts_with(end + 1, " at") || starts_with(end + 1, " from") ||
             starts_with(end + 1, "  ")))
            return at;
    }
    return NULL;
}

struct scan {
    bool in_string;
    const char *closed; /* just after the bracket that ended the first group, or NULL */
};

/* Goes through a frame's arguments, whose strings and characters can hold brackets. */
static struct scan scan_values(const char *s)
{
    struct scan scan = {0};
    for (long depth = 0; !scan.closed && (s = strpbrk(s, scan.in_string ? "\"\\" : "\"'()")); s++) {
        if (*s == '\\')
            s += s[1] != '\0';
        else if (*s == '"')
            scan.in_string = !scan.in_string;
        else if (*s == '\'') /* a character, such as '"' or '\"' */
            s += s[1] && s[2] == '\'' ? 2 : s[1] == '\\' && s[2] && s[3] == '\'' ? 3 : 0;
        else if ((depth += *s == '(' ? 1 : -1) == 0)
            scan.closed = s + 1;
    }
    return scan;
}

/* pt-pmp's resolver writes no arguments: f(int) at a.cc:3:5, or f from /lib/a.so. */
static bool parse_resolved(const char *name, struct frame_text *frame)
{
    const char *end = name + strlen(name), *at = find_last(name, " at "),
               *from = strstr(name, " from /");
    if (from)
        frame->module = SPAN(from + strlen(" from "), end);
    else if (!at || !parse_location(SPAN(at + strlen(" at "), end), frame))
        return false;
    frame->name = SPAN(name, from ? from : at);
    return true;
}

/* Reads what follows a frame's number. Returns false if not even its name is whole. */
static bool parse_frame(const char *s, struct frame_text *frame, bool *complete)
{
    *frame = (struct frame_text){0};
    *complete = false;
    if (starts_with(s, "0x")) {
        if (!scan_number(&s, 16, &frame->address) || !starts_with(s = skip_blanks(s), "in "))
            return false;
        s = skip_blanks(s + strlen("in "));
    }
    const char *arguments = find_arguments(s);
    if (!arguments && frame->address && parse_resolved(s, frame))
        return *complete = true;
    if (!arguments) { /* <signal handler called> */
        frame->name = SPAN(s, s + strlen(s));
        return *complete = *s == '<' && !frame->address && ends_with(s, ">");
    }
    while (arguments > s && arguments[-1] == ' ')
        arguments--;
    frame->name = SPAN(s, arguments);

    const char *place = scan_values(arguments).closed;
    if (!place)
        return true;
    place = skip_blanks(place);
    const char *end = place + strlen(place);
    if (starts_with(place, "from "))
        frame->module = SPAN(skip_blanks(place + strlen("from ")), end);
    else if (starts_with(place, "at "))
        parse_location(SPAN(skip_blanks(place + strlen("at ")), end), frame);
    *complete = !*place || frame->module.length || frame->file.length;
    return true;
}

/* A line of `bt full`. */
static bool is_variable(const char *line)
{
    size_t name = strcspn(line, " ");
    return name > 0 && (starts_with(line + name, " = ") || strcmp(line + name, " =") == 0);
}

static bool is_end_of_stack(const char *line)
{
    static const char *const ends[] = {"(More stack frames follow", "Backtrace stopped", NULL};
    return starts_with_any(line, ends) || strcmp(line, "Quit") == 0;
}

/* What gdb and its wrappers say around the stacks. */
static bool is_remark(const char *line)
{
    static const char *const openings[] = {"[New ",
                                           "[Thread ",
                                           "[Inferior ",
                                           "[Switching ",
                                           "[Current thread",
                                           "[Detaching",
                                           "Using host libthread_db",
                                           "Reading symbols",
                                           "Loaded symbols",
                                           "(No debugging symbols",
                                           "(no debugging symbols",
                                           "Attaching to ",
                                           "Detaching from ",
                                           "Missing separate debug",
                                           "Downloading ",
                                           "warning: ",
                                           "No locals.",
                                           "No symbol table info",
                                           "Core was generated",
                                           "Program terminated",
                                           "Program received",
                                           "GNU gdb",
                                           "Copyright (C)",
                                           "License GPL",
                                           "This is free software",
                                           "There is NO WARRANTY",
                                           "This GDB was configured",
                                           "Type \"",
                                           "For bug reporting",
                                           "Find the GDB manual",
                                           "For help, type",
                                           "<http",
                                           "TS ",
                                           "Missing rpms",
                                           "Use `info auto-load",
                                           "Continuing.",
                                           "Starting program",
                                           "Run till exit",
                                           "Breakpoint ",
                                           "Program stopped",
                                           "A debugging session",
                                           "Inferior ",
                                           "Quit anyway",
                                           "Python Exception",
                                           "Cannot access memory",
                                           "Couldn't get registers",
                                           "No stack.",
                                           NULL};
    size_t digits = strspn(line, DIGITS);
    return starts_with_any(skip_emoji(line), openings) || (digits && line[digits] == '\t') ||
           (starts_with(line, "0x") && strstr(line, " in "));
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    uint64_t own = 0, number = 0, key;
    if (is_thread(line, &key))
        return false;
    /* These two come once for each thread, and are told quickly. */
    if (!cut && ((*record == '[' && starts_with(record, "[New ") && *line == '[') ||
                 (*record == 'T' && starts_with(line, "#0 "))))
        return false;
    record = skip_prompts(record);
    const char *rest = after_frame_number(record, &own);
    bool is_frame = after_frame_number(skip_prompts(line), &number) != NULL;
    uint64_t expected = rest                      ? own + 1
                        : is_thread(record, &key) ? 0
                                                  : reading->backtrace.next_frame;
    if (is_frame && number == expected)
        return false;

    /* Only inside a string can what looks like a frame be none. */
    const char *values = rest ? find_arguments(rest) : is_variable(record) ? record : NULL;
    if (values && scan_values(values).in_string)
        return true;
    if (is_frame || starts_thread(line, &key) || starts_with(line, "(gdb)") ||
        is_end_of_stack(line))
        return false;
    if (starts_thread(record, &key))
        return !ends_with(record, "):");

    struct frame_text frame;
    bool complete = true;
    if (rest)
        parse_frame(rest, &frame, &complete);
    if (!complete)
        return !is_remark(line) || starts_with(line, "0x");
    if (rest && ends_with(record, ")") &&
        (starts_with(line, "at ") || starts_with(line, "from ") || strcmp(line, "at") == 0 ||
         strcmp(line, "from") == 0))
        return !is_variable(line);
    return cut && !is_remark(line) && !is_variable(line) && !looks_like_log(line);
}

static bool parse_number(struct fields *fields)
{
    fields->rest = after_frame_number(skip_prompts(fields->rest), &fields->number);
    return fields->rest != NULL;
}

static bool parse_numbered_frame(struct fields *fields)
{
    return parse_number(fields) && parse_frame(fields->rest, &fields->frame, &(bool){0});
}

/* With the C library's symbols, a waiter's frames have its mutex: (mutex=0x4040 <table_lock>). */
static bool note_mutex(struct reading *reading)
{
    struct fields found = {0};
    const char *line = reading->record.text, *argument = strstr(line, "mutex=");
    if (!argument || !strstr(line, "pthread_mutex_") ||
        !(pattern_scan("mutex=mutex@entry=0x%x%r", argument, &found) ||
          pattern_scan("mutex=0x%x%r", argument, &found)))
        return false;
    pattern_scan(" <%t>*", found.rest, &found);
    struct wait wait = {{found.frame.address, .kind = WAIT_MUTEX,
                         .name = builder_string(&reading->builder, found.text)},
                        .holder.node = NO_NODE};
    reading->builder.context.wait = profile_add_wait(reading->builder.profile, &wait);
    return true;
}

static void take_frame(struct reading *reading)
{
    uint32_t frame = backtrace_make_frame(reading);
    uint64_t number = reading->fields.number;
    reading->is_left_out = !backtrace_add_frame(reading, number, frame);
    if (!number || !note_mutex(reading))
        line_cache_add(&reading->cache, &reading->record, number, frame);
}

static void take_broken_frame(struct reading *reading)
{
    if (reading->fields.number >= reading->backtrace.next_frame)
        backtrace_truncate(reading);
    reading->is_left_out = true;
}

/* Between its greeting and the first stack, gdb says much, and each version has its own words. */
static bool is_in_greeting(struct reading *reading, const char *line)
{
    static const char *const greetings[] = {
        "[New ",         "[Thread debugging", "GNU gdb",   "Reading symbols",
        "Attaching to ", "Using host ",       "warning: ", NULL};
    struct gdb *own = reading->own;
    own->has_greeted = own->has_greeted || starts_with_any(skip_emoji(line), greetings);
    return own->has_greeted && !reading->backtrace.has_heading && !reading->backtrace.next_frame &&
           !looks_like_log(line);
}

static void take_other(struct reading *reading)
{
    static const char *const round_ends[] = {"TS ", "[Inferior ", "Continuing.", NULL};
    const char *record = reading->record.text, *line = skip_prompts(record);
    if (starts_with_any(line, round_ends))
        backtrace_end(reading);
    /* Without the command, the stack before might be another thread's that has lost its heading. */
    if (line != record && (starts_with(line, "thread apply all ") || starts_with(line, "t a a ")))
        backtrace_hold(reading);
    if (is_end_of_stack(line)) {
        backtrace_truncate(reading);
        return;
    }
    if (is_in_greeting(reading, line) || line != record || is_remark(line) || is_variable(line))
        return;
    struct frame_text frame;
    bool complete;
    bool is_where_it_stopped = parse_frame(line, &frame, &complete) && complete &&
                               (frame.file.length || frame.module.length);
    bool is_in_structure =
        reading->backtrace.next_frame && (strchr("{}<\"'", *line) || strstr(line, " = ") ||
                                          strchr("},", record[reading->record.length - 1]));
    reading->is_left_out = !is_where_it_stopped && !is_in_structure;
}

static const struct rule rules[] = {{"*", parse_numbered_frame, take_frame, PROVES},
                                    {"*", parse_thread, take_thread, PROVES},
                                    {"#%d 0x* in *", .take = take_broken_frame, .evidence = HINTS},
                                    {"*", parse_number, .take = take_broken_frame},
                                    {"*", .take = take_other},
                                    {0}};

const struct reader gdb_reader = {
    .name = "gdb",
    .rules = rules,
    .headings = (const char *const[]){"Thread %d (*):", "Thread %d.%d (*):", NULL},
    .own_size = sizeof(struct gdb),
    .continues = continues,
    .finish = backtrace_finish,
};
