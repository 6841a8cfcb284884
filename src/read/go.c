/*
 * Go's two dumps of goroutines. That of a panic, SIGQUIT, runtime.Stack or pprof's debug=2 shows
 * each goroutine as a thread. That of pprof's debug=1 shows each stack once, with its count.
 */
#include "read/reader.h"
#include "read/syntax.h"
#include "util/clock.h"

#include <stdlib.h>

enum { MOST_MINUTES = 100000000 };

/*
 * Fills in `lock` if it has no kind yet and the function takes one. Before Go 1.20, the heading
 * says "semacquire" for all of these. The first argument is the lock, unless a ? marks it as
 * unsure.
 */
static void note_lock(struct object *lock, struct span name, const char *arguments)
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

/* In the dump of each goroutine, a frame has two lines: the call, and then its place. */
struct goroutines {
    struct text call;   /* the line before, which is a frame if a place follows */
    bool is_sure;       /* that line is a frame even if a paste has lost its place */
    uint64_t paragraph; /* that of the goroutine's heading */
    struct object lock; /* that the goroutine waits for, if any */
};

/* /src/main.go:11 +0x17 fp=0xc0 */
static bool parse_place(struct fields *fields)
{
    const char *line = fields->rest, *end = line + strlen(line);
    static const char *const tails[] = {" +0x", " fp=0x", " pc=0x"};
    for (size_t i = 0; i < COUNT_OF(tails); i++)
        end = strstr(line, tails[i]) ? MIN(end, strstr(line, tails[i])) : end;
    return parse_location(SPAN(line, end), &fields->frame) &&
           (*line == '/' || strcspn(line, BLANKS) >= (size_t)(end - line) || line[1] == ':');
}

/* main.(*T).f(0xc000, {0x1?, ...}) */
static bool is_call(struct fields *fields)
{
    const char *line = fields->rest, *open = find_last_group(span_of(line));
    return open && strcspn(line, BLANKS) > (size_t)(open - line) &&
           memchr(line, '.', (size_t)(open - line)) &&
           open[1 + strspn(open + 1, HEX_DIGITS "x{}?_., ")] == ')';
}

/* Makes a frame of the waiting call, if `is_frame`, and forgets that call. */
static void end_call(struct reading *reading, bool is_frame, struct frame_text frame)
{
    struct goroutines *own = reading->own;
    if (is_frame && reading->builder.open && !reading->builder.truncated) {
        struct span call = {own->call.data, own->call.length};
        const char *open = find_last_group(call);
        frame.name = open && open > call.start ? SPAN(call.start, open) : call;
        note_lock(&own->lock, frame.name, open ? open + 1 : "");
        builder_push_text(&reading->builder, &frame);
    }
    text_cut(&own->call, 0);
    own->is_sure = false;
}

static void end_call_without_place(struct reading *reading)
{
    end_call(reading, ((struct goroutines *)reading->own)->is_sure, (struct frame_text){0});
}

static void take_place(struct reading *reading)
{
    const struct goroutines *own = reading->own;
    bool is_surely_go =
        own->paragraph == reading->paragraph && strstr(reading->record.text, ".go:");
    end_call(reading, own->call.length || is_surely_go, reading->fields.frame);
}

/* This is a call of an unusual form; or a panic's message, a register, or the program's own text.
 */
static void take_other(struct reading *reading)
{
    struct goroutines *own = reading->own;
    if (own->is_sure || looks_like_log(reading->record.text))
        return;
    text_cut(&own->call, 0);
    text_add(&own->call, reading->record.text);
}

static void take_call(struct reading *reading)
{
    struct goroutines *own = reading->own;
    end_call_without_place(reading);
    take_other(reading);
    own->is_sure = own->call.length && own->paragraph == reading->paragraph;
}

static void take_elision(struct reading *reading)
{
    end_call_without_place(reading);
    reading->builder.truncated = reading->builder.open;
}

static void end_goroutine(struct reading *reading)
{
    struct goroutines *own = reading->own;
    struct builder *builder = &reading->builder;
    end_call_without_place(reading);
    if (builder->open && own->lock.kind && builder->context.state == STATE_SLEEPING)
        builder->context.wait =
            profile_add_wait(builder->profile, &(struct wait){own->lock, .holder.node = NO_NODE});
    builder_end(builder, 1);
    own->lock = (struct object){0};
}

static void take_goroutine(struct reading *reading)
{
    static const char *const conditions[] = {"chan ", "select", "sync.Cond", NULL};
    struct builder *builder = &reading->builder;
    struct goroutines *own = reading->own;
    const char *reason = reading->fields.text.start;
    end_goroutine(reading);
    if (!reading->fields.number) /* goroutine 0 is a thread's own stack */
        return;
    builder_meet_thread(builder, reading->fields.number);
    builder_begin(builder, 0, reading->fields.number, (struct span){0});
    bool is_queued = starts_with(reason, "runnable") || starts_with(reason, "preempted");
    bool runs = is_queued || starts_with(reason, "running");
    builder->context.state = runs ? STATE_RUNNING : STATE_SLEEPING;
    builder->context.activity = is_queued ? ACTIVITY_QUEUED
                                : runs    ? ACTIVITY_CPU
                                          : ACTIVITY_UNKNOWN;
    if (starts_with_any(reason, conditions))
        own->lock.kind = WAIT_CONDITION;
    own->paragraph = reading->paragraph;
    struct fields found = {0};
    if (!pattern_scan("%t, %d minutes*", reason, &found) || found.number > MOST_MINUTES)
        return;
    struct session session = {
        .title = builder_string(builder, (struct span){reason, strcspn(reason, "]")}),
        .event = builder_string(builder, found.text)};
    builder->context.session = profile_add_session(builder->profile, &session);
    profile_note_age(builder->profile, builder->context.session,
                     (struct age){(int64_t)found.number * 60 * SECOND, 0});
}

static void finish_goroutines(struct reading *reading)
{
    end_goroutine(reading);
    builder_end_round(&reading->builder);
    free(((struct goroutines *)reading->own)->call.data);
}

static const struct rule goroutine_rules[] = {
    {"goroutine %d*[%t:", .take = take_goroutine, .evidence = PROVES},
    {"created by *", .take = end_goroutine},
    {"runtime stack:*", .take = end_goroutine},
    {"...* elided*", .take = take_elision},
    {"*", is_call, .take = take_call},
    {"*.go:*", parse_place, take_place, HINTS},
    {"*", parse_place, .take = take_place},
    {"*", .take = take_other},
    {0}};

const struct reader goroutines_reader = {
    .name = "Go",
    .rules = goroutine_rules,
    .headings = (const char *const[]){"goroutine %d *]:", NULL},
    .own_size = sizeof(struct goroutines),
    .finish = finish_goroutines,
    .has = FACT_STATES | FACT_WAITS,
};

/* In pprof's debug=1, the goroutines that have one stack. */
struct group {
    uint64_t count, innermost; /* the latter is the first address of its heading */
    uint32_t node;
    bool is_in_runtime; /* its innermost frames are not shown */
    struct object lock;
};

/*
 * This format has no states, and hides the runtime's innermost frames, so a goroutine that waits
 * for a channel looks as if it ran. But all that wait have one innermost address, in
 * runtime.gopark. The groups are held until one that surely waits has given that address away. If
 * none does, all that are in the runtime are taken to wait.
 */
struct go_profile {
    struct group group; /* that is being read */
    VEC(struct group) groups;
    uint64_t parked_at;
};

static void end_group(struct reading *reading)
{
    struct go_profile *own = reading->own;
    struct builder *builder = &reading->builder;
    own->group.node = builder_stack(builder);
    if (builder->stack.count)
        VEC_PUSH(own->groups, own->group);
    builder_end(builder, builder->stack.count ? 0 : own->group.count);
}

static void take_group(struct reading *reading)
{
    end_group(reading);
    ((struct go_profile *)reading->own)->group =
        (struct group){builder_count(&reading->builder, reading->record.text),
                       .innermost = reading->fields.frame.address};
    builder_begin_unnamed(&reading->builder);
}

static void take_group_frame(struct reading *reading)
{
    static const char *const parking[] = {"sync.runtime_", "internal/sync.runtime_", "time.Sleep",
                                          "internal/poll.runtime_pollWait", NULL};
    struct go_profile *own = reading->own;
    struct frame_text *frame = &reading->fields.frame;
    if (!reading->builder.open)
        return;
    frame->name =
        without_offset((struct span){frame->name.start, strcspn(frame->name.start, BLANKS)});
    if (!reading->builder.stack.count && frame->address + 1 != own->group.innermost) {
        own->group.is_in_runtime = !starts_with(frame->name.start, "runtime/pprof.");
        if (starts_with_any(frame->name.start, parking))
            own->parked_at = own->group.innermost;
    }
    note_lock(&own->group.lock, frame->name, "");
    reading_add_frame(reading);
}

static void end_profile(struct reading *reading)
{
    struct go_profile *own = reading->own;
    struct builder *builder = &reading->builder;
    end_group(reading);
    VEC_FOR (group, own->groups) {
        struct tally tally = {.node = group->node};
        if (own->parked_at ? group->innermost == own->parked_at : group->is_in_runtime) {
            tally.context.state = STATE_SLEEPING;
            tally.context.wait = profile_add_wait(
                builder->profile, &(struct wait){group->lock, .holder.node = NO_NODE});
        }
        if (group->count && !builder->failed)
            builder_add(builder, tally, group->count);
    }
    free(own->groups.items);
    *own = (struct go_profile){0};
}

static const struct rule profile_rules[] = {
    {"%c @ 0x%x*", .take = take_group, .evidence = PROVES},
    {"# 0x%x %n %f:%l", .take = take_group_frame, .evidence = PROVES},
    {"# 0x%x %n", .take = take_group_frame},
    {"# 0x%x%n", .take = take_group_frame},
    {"* profile: total *", .take = end_profile},
    {.pattern = "#*"},
    {0}};

const struct reader go_profile_reader = {
    .name = "Go's pprof",
    .rules = profile_rules,
    .headings = (const char *const[]){"goroutine profile: total %d", NULL},
    .own_size = sizeof(struct go_profile),
    .finish = end_profile,
    .lacks = FACT_ORDER,
};
