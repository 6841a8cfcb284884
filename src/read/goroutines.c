/* Go's dump of goroutines: from a panic, SIGQUIT, runtime.Stack or pprof's debug=2. Each is a
 * thread. */
#include "read/goroutines.h"

#include "read/reader.h"
#include "read/syntax.h"

#include <stdlib.h>

struct goroutines {
    struct text call;   /* the line before, which is a frame if a place follows */
    bool is_sure;       /* that line is a frame even if a paste has lost its place */
    bool has_ended;     /* a blank line has come since the goroutine's heading */
    struct object lock; /* that the goroutine waits for, if any */
};

/* goroutine 7 gp=0xc0 m=nil [chan receive, 5 minutes]: Returns what follows the [, or NULL. */
static const char *parse_heading(const char *line, uint64_t *id)
{
    if (!starts_with(line, "goroutine ") || !ends_with(line, ":"))
        return NULL;
    line += strlen("goroutine ");
    const char *open = scan_number(&line, 10, id) ? strchr(line, '[') : NULL;
    return open ? open + 1 : NULL;
}

/* /src/main.go:11 +0x17 fp=0xc0 */
static bool parse_place(const char *line, struct frame_text *frame)
{
    const char *end = line + strlen(line);
    static const char *const tails[] = {" +0x", " fp=0x", " pc=0x"};
    for (size_t i = 0; i < COUNT_OF(tails); i++)
        end = strstr(line, tails[i]) ? MIN(end, strstr(line, tails[i])) : end;
    return parse_location(SPAN(line, end), &frame->file, &frame->line) &&
           (*line == '/' || strcspn(line, BLANKS) >= (size_t)(end - line) || line[1] == ':');
}

/* main.(*T).f(0xc000, {0x1?, ...}) */
static bool is_call(struct span line)
{
    const char *open = find_last_group(line);
    return open && strcspn(line.start, BLANKS) > (size_t)(open - line.start) &&
           memchr(line.start, '.', (size_t)(open - line.start)) &&
           open[1 + strspn(open + 1, HEX_DIGITS "x{}?_., ")] == ')';
}

static enum evidence recognize(const struct line *line)
{
    uint64_t id;
    struct frame_text frame;
    if (parse_heading(line->text, &id))
        return PROVES;
    return strstr(line->text, ".go:") && parse_place(line->text, &frame) ? HINTS : FOREIGN;
}

static void end_goroutine(struct reading *reading)
{
    struct goroutines *own = reading->own;
    struct builder *builder = &reading->builder;
    if (builder->open && own->lock.kind && builder->context.state == STATE_SLEEPING)
        builder->context.wait =
            profile_add_wait(builder->profile, &(struct wait){own->lock, .holder.node = NO_NODE});
    builder_end(builder, 1);
    own->lock = (struct object){0};
}

static void take_heading(struct reading *reading, uint64_t id, const char *reason)
{
    struct builder *builder = &reading->builder;
    struct goroutines *own = reading->own;
    builder_meet_thread(builder, id);
    builder_begin(builder, 0, id, (struct span){0});
    bool is_queued = starts_with(reason, "runnable") || starts_with(reason, "preempted");
    bool runs = is_queued || starts_with(reason, "running");
    builder->context.state = runs ? STATE_RUNNING : STATE_SLEEPING;
    builder->context.activity = is_queued ? ACTIVITY_QUEUED
                                : runs    ? ACTIVITY_CPU
                                          : ACTIVITY_UNKNOWN;
    if (starts_with(reason, "chan ") || starts_with(reason, "select") ||
        starts_with(reason, "sync.Cond"))
        own->lock.kind = WAIT_CONDITION;
}

/* Before Go 1.20, all of these wait in "semacquire". The receiver is the lock, unless it has a ?.
 */
void goroutines_note_lock(struct object *lock, struct span name, const char *arguments)
{
    static const struct {
        const char *name;
        enum wait_kind kind;
    } locks[] = {
        {"sync.(*Mutex).lockSlow", WAIT_MUTEX}, {"internal/sync.(*Mutex).lockSlow", WAIT_MUTEX},
        {"sync.(*Mutex).Lock", WAIT_MUTEX},     {"sync.(*RWMutex).Lock", WAIT_RWLOCK},
        {"sync.(*RWMutex).RLock", WAIT_RWLOCK}, {"sync.(*WaitGroup).Wait", WAIT_SEMAPHORE}};
    for (size_t i = 0; i < COUNT_OF(locks) && !lock->kind; i++) {
        if (!span_is(name, locks[i].name))
            continue;
        lock->kind = locks[i].kind;
        if (!starts_with(arguments, "0x") || !scan_number(&arguments, 16, &lock->address) ||
            *arguments == '?')
            lock->address = 0;
    }
}

static void take_frame(struct reading *reading, struct frame_text frame)
{
    struct goroutines *own = reading->own;
    struct span call = {own->call.data, own->call.length};
    const char *open = find_last_group(call);
    frame.name = open && open > call.start ? SPAN(call.start, open) : call;
    goroutines_note_lock(&own->lock, frame.name, open ? open + 1 : "");
    builder_push(&reading->builder, builder_frame(&reading->builder, &frame));
    text_cut(&own->call, 0);
    own->is_sure = false;
}

static void take_call_without_place(struct reading *reading)
{
    const struct goroutines *own = reading->own;
    if (own->is_sure)
        take_frame(reading, (struct frame_text){0});
}

/* All else is a panic's message, the registers, and the program's own text. */
static bool take(struct reading *reading, const char *record, size_t length)
{
    struct goroutines *own = reading->own;
    struct builder *builder = &reading->builder;
    struct frame_text frame = {0};
    uint64_t id;
    const char *reason = parse_heading(record, &id);
    bool ends =
             reason || starts_with(record, "created by ") || starts_with(record, "runtime stack:"),
         is_elision = starts_with(record, "...") && strstr(record, " elided"),
         is_a_call = is_call((struct span){record, length});
    if (ends || is_elision || is_a_call)
        take_call_without_place(reading);
    if (ends) {
        end_goroutine(reading);
        text_cut(&own->call, 0);
    }
    if (reason && id) /* goroutine 0 is a thread's own stack */
        take_heading(reading, id, reason);
    own->has_ended = !reason && (own->has_ended || reading->starts_paragraph);
    builder->truncated |= is_elision && builder->open;
    if (ends || !builder->open || builder->truncated)
        return true;
    if (!is_a_call && parse_place(record, &frame)) {
        if (own->call.length || (!own->has_ended && strstr(record, ".go:")))
            take_frame(reading, frame);
    } else if (!looks_like_log(record) && !own->is_sure) {
        text_cut(&own->call, 0);
        text_append(&own->call, record, length);
        own->is_sure = is_a_call && !own->has_ended;
    }
    return true;
}

static char *finish(struct reading *reading)
{
    take_call_without_place(reading);
    end_goroutine(reading);
    builder_end_round(&reading->builder);
    free(((struct goroutines *)reading->own)->call.data);
    return NULL;
}

const struct reader goroutines_reader = {
    .name = "Go",
    .own_size = sizeof(struct goroutines),
    .recognize = recognize,
    .take = take,
    .finish = finish,
    .has = FACT_STATES | FACT_WAITS,
};
