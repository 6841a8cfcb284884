/* Python's stacks: from py-spy dump, faulthandler and gdb's py-bt, and plain tracebacks. */
#include "read/reader.h"
#include "read/syntax.h"

struct python {
    uint64_t pid;
    bool is_outermost_first;
    bool has_heading; /* the open stack began with a thread's own line */
    bool quotes_code; /* each frame is followed by its line of the script */
};

static void end_stack(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    struct python *own = reading->own;
    if (own->is_outermost_first)
        frames_reverse(builder->stack.items, builder->stack.count);
    /* A thread that has no frames of Python's is no sample, as with the JVM's own threads. */
    builder_end(builder, builder->stack.count > 0);
    *own = (struct python){.pid = own->pid};
}

static void begin_thread(struct reading *reading, uint64_t key, uint64_t tid)
{
    struct python *own = reading->own;
    end_stack(reading);
    builder_meet_thread(&reading->builder, key);
    builder_begin(&reading->builder, own->pid, tid <= INT32_MAX ? tid : 0, reading->fields.text);
    own->has_heading = true;
}

static void take_process(struct reading *reading)
{
    end_stack(reading);
    ((struct python *)reading->own)->pid =
        reading->fields.number <= INT32_MAX ? reading->fields.number : 0;
}

/* The state is idle or active, perhaps with +gil. */
static void take_spied_thread(struct reading *reading)
{
    begin_thread(reading, reading->fields.number, reading->fields.number);
    bool is_idle = starts_with(reading->fields.frame.module.start, "idle");
    reading->builder.context.state = is_idle ? STATE_SLEEPING : STATE_RUNNING;
    reading->builder.lacks &= ~(unsigned)FACT_STATES;
}

static bool has_state(struct fields *fields)
{
    return starts_with(fields->frame.module.start, "idle") ||
           starts_with(fields->frame.module.start, "active");
}

static void take_faulted_thread(struct reading *reading)
{
    pattern_scan("*[%T] (most*", reading->record.text, &reading->fields);
    begin_thread(reading, reading->fields.frame.address, 0);
}

static void take_debugged_thread(struct reading *reading)
{
    uint64_t key = reading->fields.number;
    pattern_scan("*LWP %c*", reading->record.text, &reading->fields);
    pattern_scan("*\"%T\"):", reading->record.text, &reading->fields);
    begin_thread(reading, key, reading->fields.count);
}

static void take_traceback(struct reading *reading)
{
    struct python *own = reading->own;
    if (!own->has_heading || reading->builder.stack.count) {
        end_stack(reading);
        builder_begin_unnamed(&reading->builder);
    }
    own->is_outermost_first = strstr(reading->record.text, "call last") != NULL;
    own->quotes_code = true;
}

static void take_frame(struct reading *reading)
{
    reading->fields.frame.module = span_of(MODULE_OF_SCRIPTS);
    reading->is_left_out = !reading->builder.open;
    reading_add_frame(reading);
}

/* With --native, py-spy also shows C's frames, with a library or a source file. */
static void take_spied_frame(struct reading *reading)
{
    struct frame_text *frame = &reading->fields.frame;
    if (((struct python *)reading->own)->quotes_code)
        return;
    bool is_script =
        memmem(frame->file.start, frame->file.length, ".py", 3) || *frame->file.start == '<';
    if (!frame->line) {
        frame->module = frame->file;
        frame->file.length = 0;
    }
    reading->is_left_out = !reading->builder.open;
    (is_script ? take_frame : reading_add_frame)(reading);
}

static void take_builtin(struct reading *reading)
{
    struct span *name = &reading->fields.frame.name;
    name->length = MIN(name->length, strcspn(name->start, " "));
    reading_add_frame(reading);
}

static void take_elision(struct reading *reading)
{
    reading->builder.truncated =
        reading->builder.open && !((struct python *)reading->own)->quotes_code;
}

/* [Previous line repeated 996 more times] */
static void take_repeat(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    for (uint64_t left = reading->fields.count; left && builder->stack.count && !builder->failed;
         left--)
        builder_push(builder, builder->stack.items[builder->stack.count - 1]);
}

/* serve (shop.py:40), or read (libc.so.6). With --locals, "name: value" is no frame. */
static bool is_spied_frame(struct fields *fields)
{
    const char *line = fields->rest;
    if (!ends_with(line, ")") || strstr(line, ": ") || looks_like_log(line))
        return false;
    if (pattern_scan("%N (%F:%l)", line, fields))
        return true;
    fields->frame.line = 0;
    return pattern_scan("%N (%F)", line, fields) && !strpbrk(fields->frame.file.start, BLANKS);
}

static const struct rule rules[] = {
    {"File \"%F\", line %l in %n", .take = take_frame, .evidence = PROVES},
    {"File \"%F\", line %l, in %n", .take = take_frame, .evidence = PROVES},
    {"File \"%F\", line * in %n", .take = take_frame, .evidence = HINTS},
    {"Thread 0x%x *(most recent call first):", .take = take_faulted_thread, .evidence = PROVES},
    {"Current thread 0x%x *(most recent call first):", .take = take_faulted_thread,
     .evidence = PROVES},
    {"Stack (most recent call first):", .take = take_faulted_thread, .evidence = PROVES},
    {"Traceback (most recent call *):", .take = take_traceback, .evidence = PROVES},
    {"Thread %i (%m): \"%T\"", has_state, take_spied_thread, PROVES},
    {"Thread %i (%m)", has_state, take_spied_thread, PROVES},
    {"Thread %d (*):", .take = take_debugged_thread, .evidence = PROVES},
    {"Process %d: *", .take = take_process, .evidence = HINTS},
    {.pattern = "Python v%d.*", .evidence = HINTS},
    {"<built-in method %n>", .take = take_builtin, .evidence = HINTS},
    {"<built-in function %n>", .take = take_builtin, .evidence = HINTS},
    {"...", .take = take_elision}, /* faulthandler shows a hundred frames */
    {"[Previous line repeated %c more *]", .take = take_repeat},
    {"*", is_spied_frame, .take = take_spied_frame},
    {.pattern = "*"}, /* lines of the script, its variables, and the program's own text */
    {0}};

static void finish(struct reading *reading)
{
    end_stack(reading);
    builder_end_round(&reading->builder);
}

const struct reader python_reader = {
    .name = "Python",
    .rules = rules,
    .headings = (const char *const[]){"Python v%d.*", "Thread 0x* (most recent call first):",
                                      "Current thread 0x*", NULL},
    .own_size = sizeof(struct python),
    .finish = finish,
};
