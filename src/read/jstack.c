/*
 * A JVM's dump of its threads: from jstack, jcmd's Thread.print or Thread.dump_to_file, SIGQUIT,
 * ThreadMXBean, VisualVM or OpenJ9's javacore. The threads are held until the dump ends, as only
 * then is it known who has the locks that they wait for.
 */
#include "activity/sleep.h"
#include "read/reader.h"
#include "read/syntax.h"

#include <ctype.h>
#include <stdlib.h>

/* A longer name is taken for a stray quote, and a longer circle of waits is not looked for. */
enum { LONGEST_NAME = 200, LONGEST_CIRCLE = 64 };

#define CLASS_LOCK "class initialization"

struct java_thread {
    struct context context;
    uint32_t node;
    struct object awaits;
    bool has_timeout, is_in_wait;
    bool has_bare_frames; /* they do not begin with "at" */
    uint64_t key;         /* tells it from the others */
    uint64_t holder;      /* the key of the one that has its lock, if the dump says that outright */
    uint64_t released;    /* the monitor that it waits on, which is still listed as locked */
};

struct jstack {
    VEC(struct java_thread) threads;
    struct intern by_key, by_lock; /* to a thread's place among those, plus one; or 0 */
    struct java_thread thread;     /* that is being read, while the builder is open */
    struct intern held_by; /* from a thread's name to its blocker's, by the JVM's own account */
    uint32_t accounted;    /* the name of the thread that this account is of just now */
    bool has_headings;
};

static size_t *place_slot(struct intern *table, uint64_t key)
{
    if (!table->count)
        intern_init(table, sizeof(size_t));
    return intern_slot(table, &key, sizeof(key), NULL);
}

static const struct java_thread *holder_for(struct jstack *own, const struct java_thread *waiter)
{
    size_t place = waiter->awaits.kind != WAIT_LOCK && waiter->awaits.kind != WAIT_SERVER_LOCK ? 0
                   : waiter->holder ? *place_slot(&own->by_key, waiter->holder)
                                    : *place_slot(&own->by_lock, waiter->awaits.address);
    size_t name = place || waiter->awaits.kind != WAIT_LOCK
                      ? 0
                      : *place_slot(&own->held_by, waiter->context.name);
    VEC_FOR (thread, own->threads)
        if (name && thread->context.name == name && thread->awaits.kind == WAIT_LOCK)
            return thread;
    return place && place <= own->threads.count ? &own->threads.items[place - 1] : NULL;
}

/* A thread that waits with a timeout will break the circle. */
static bool is_deadlocked(struct jstack *own, const struct java_thread *waiter)
{
    const struct java_thread *next = waiter;
    for (size_t i = 0; i < LONGEST_CIRCLE && !next->has_timeout && (next = holder_for(own, next));
         i++)
        if (next == waiter)
            return true;
    return false;
}

/* The JVM's own threads have no Java frames, and are no samples. */
static void end_thread(struct reading *reading)
{
    struct jstack *own = reading->own;
    struct builder *builder = &reading->builder;
    struct java_thread *thread = &own->thread;
    if (builder->stack.count) {
        /* Java calls a thread runnable even while it sleeps in a native call. */
        if (thread->context.state == STATE_RUNNING &&
            sleep_is_named_by(profile_frame_name(builder->profile, builder->stack.items[0])))
            thread->context.state = STATE_SLEEPING;
        thread->node = builder_stack(builder);
        VEC_PUSH(own->threads, *thread);
        *place_slot(&own->by_key, thread->key) = own->threads.count;
    }
    builder_end(builder, 0);
}

/* Counts all its threads as one round. */
static void end_dump(struct reading *reading)
{
    struct jstack *own = reading->own;
    struct builder *builder = &reading->builder;
    end_thread(reading);
    VEC_FOR (thread, own->threads) {
        const struct java_thread *holder = holder_for(own, thread);
        struct wait wait = {thread->awaits, .holder.node = NO_NODE};
        if (holder)
            wait.holder = (struct holder){.tid = holder->context.tid,
                                          .name = holder->context.name,
                                          .node = holder->node,
                                          .state = holder->context.state,
                                          .deadlocked = is_deadlocked(own, thread),
                                          .awaits = holder->awaits};
        thread->context.wait = profile_add_wait(builder->profile, &wait);
        builder_meet_thread(builder, thread->key);
        builder_add(builder, (struct tally){thread->context, thread->node}, 1);
    }
    builder_end_round(builder);
    free(own->threads.items);
    intern_deinit(&own->by_key);
    intern_deinit(&own->by_lock);
    intern_deinit(&own->held_by);
    *own = (struct jstack){.has_headings = own->has_headings};
}

static void take_state(struct reading *reading)
{
    struct java_thread *thread = &((struct jstack *)reading->own)->thread;
    const char *words = reading->fields.rest;
    thread->has_timeout = strstr(words, "TIMED_WAITING") != NULL;
    /* Before JDK 13, only this contradiction shows a wait for a class's initializer. */
    if (starts_with(words, "RUNNABLE") && thread->is_in_wait) {
        thread->awaits =
            (struct object){.kind = WAIT_SERVER_LOCK,
                            .name = builder_string(&reading->builder, span_of(CLASS_LOCK))};
        return;
    }
    thread->is_in_wait = strstr(words, " in Object.wait()") != NULL;
    thread->context.state =
        strstr(words, "RUNNABLE") || strstr(words, " runnable") ? STATE_RUNNING : STATE_SLEEPING;
}

/* "main" #1 prio=5 tid=0x7f nid=0x1f5 runnable. ThreadMXBean may go on to name a holder. */
static bool parse_heading(struct fields *fields)
{
    const char *name = fields->rest;
    const char *close = strstr(name, " owned by \"") ? strstr(name, "\" ") : find_last(name, "\" ");
    if (!close)
        return false;
    fields->text = SPAN(name, close);
    fields->rest = close;
    return pattern_scan("*nid=%i*", close, fields) || pattern_scan("*Id=%i*", close, fields) ||
           pattern_scan("\" - Thread t@%d", close, fields) ||
           pattern_scan("*id=%i*", close, fields) || strstr(close, "prio=") || strstr(close, "id=");
}

static void begin_thread(struct reading *reading)
{
    struct jstack *own = reading->own;
    struct span name = reading->fields.text;
    uint64_t id = reading->fields.number, key = id ? id : intern_hash(name.start, name.length);
    end_thread(reading);
    if (intern_find(&own->by_key, &key, sizeof(key)) != INTERN_NONE)
        end_dump(reading);
    place_slot(&own->by_key, key);
    builder_begin(&reading->builder, 0, id <= INT32_MAX ? id : 0, name);
    struct fields holder = {0};
    pattern_scan("* owned by %T Id=%d*", reading->fields.rest, &holder);
    own->thread =
        (struct java_thread){reading->builder.context, .key = key, .holder = holder.number};
    take_state(reading);
}

static void take_heading(struct reading *reading)
{
    ((struct jstack *)reading->own)->has_headings = true;
    begin_thread(reading);
}

/* #31 "" virtual. Newer versions go on with the state. */
static void take_numbered_heading(struct reading *reading)
{
    struct java_thread *thread = &((struct jstack *)reading->own)->thread;
    const char *words = reading->fields.rest;
    take_heading(reading);
    thread->has_bare_frames = true;
    if (!strstr(words, "RUNNABLE") && !strstr(words, "WAITING") && !strstr(words, "BLOCKED"))
        thread->context.state = STATE_UNKNOWN;
}

/* A javacore names a thread by its J9VMThread, and may show the current one twice. */
static void take_javacore_heading(struct reading *reading)
{
    struct jstack *own = reading->own;
    end_thread(reading);
    reading->fields.number = reading->fields.frame.address;
    if (intern_find(&own->by_key, &reading->fields.number, sizeof(uint64_t)) != INTERN_NONE)
        return;
    take_heading(reading);
    own->thread.context.state =
        strstr(reading->fields.rest, "state:R") ? STATE_RUNNING : STATE_SLEEPING;
}

static void take_native_id(struct reading *reading)
{
    if (reading->builder.open && reading->fields.number <= INT32_MAX)
        ((struct jstack *)reading->own)->thread.context.tid = (int32_t)reading->fields.number;
}

/* Blocked on: java/lang/Object@0xFFF0 Owned by: "main" (J9VMThread:0x15E0, ...) */
static void take_javacore_lock(struct reading *reading)
{
    struct java_thread *thread = &((struct jstack *)reading->own)->thread;
    struct fields owner = {0};
    bool is_owned = pattern_scan("*(J9VMThread:0x%x,*", reading->record.text, &owner) &&
                    !strstr(reading->record.text, " Waiting on: ");
    if (!reading->builder.open)
        return;
    thread->holder = is_owned ? owner.frame.address : 0;
    thread->awaits = (struct object){
        reading->fields.frame.address, .kind = is_owned ? WAIT_LOCK : WAIT_CONDITION,
        .name = builder_string(&reading->builder, reading->fields.text)};
}

/* The account of a deadlock has only names, and counts if it was sent without the dump. */
static void take_bare_name(struct reading *reading)
{
    ((struct jstack *)reading->own)->accounted =
        builder_string(&reading->builder, reading->fields.text);
    reading->fields.rest = "";
    (((struct jstack *)reading->own)->has_headings ? end_thread : begin_thread)(reading);
}

static bool parse_frame(struct fields *fields)
{
    return parse_java_frame(fields->rest, &fields->frame);
}

static bool parse_bare_frame(struct fields *fields)
{
    return strcspn(fields->rest, BLANKS) > strcspn(fields->rest, "(") && parse_frame(fields);
}

/*
 * "waiting to lock", "locked" or the like, and a lock: <0x69ec194f8> (a java.lang.Object), or
 * ThreadMXBean's java.lang.Object@4a574795. A lock that stands alone is held.
 */
static void take_lock(struct reading *reading)
{
    struct jstack *own = reading->own;
    const char *words = reading->fields.rest;
    struct fields found = {0};
    if (!pattern_scan("*<0x%x*(a %t)*", words, &found) && !pattern_scan("*<0x%x*", words, &found) &&
        !pattern_scan("*<%x> (a %t)*", words, &found) &&
        !pattern_scan("*<%t@%x>*", words, &found) && !pattern_scan("%N %T@%x*", words, &found) &&
        !pattern_scan("%T@%x*", words, &found))
        return;
    struct object lock = {.address = found.frame.address};
    if (starts_with(words, "locked") || *words == '<' || found.text.start == words) {
        if (lock.address != own->thread.released && reading->builder.stack.count)
            *place_slot(&own->by_lock, lock.address) = own->threads.count + 1;
        return;
    }
    bool is_blocked = starts_with(words, "blocked on") || starts_with(words, "waiting to "),
         is_parked = starts_with(words, "parking");
    if (own->thread.awaits.kind || !(is_blocked || is_parked || starts_with(words, "waiting")))
        return;
    own->thread.released = is_parked ? 0 : lock.address;
    /* ThreadMXBean says "waiting on" of a parked thread too. */
    bool is_lock = (is_parked || strchr(words, '@')) &&
                   (strstr(words, "Lock$") || strstr(words, "StampedLock"));
    lock.kind = is_blocked || is_lock ? WAIT_LOCK : WAIT_CONDITION;
    lock.name = builder_string(&reading->builder, found.text);
    own->thread.awaits = lock;
}

/* The account goes on with the threads' stacks, which begin anew if it came without the dump. */
static void begin_account(struct reading *reading)
{
    struct jstack *own = reading->own;
    end_thread(reading);
    if (!own->has_headings)
        intern_deinit(&own->by_key);
}

static void take_blocker(struct reading *reading)
{
    struct jstack *own = reading->own;
    *place_slot(&own->held_by, own->accounted) =
        builder_string(&reading->builder, reading->fields.text);
}

/* A class has no address in a dump, so its name stands for one. */
static uint64_t class_key(struct span name)
{
    return UINT64_C(1) << 63 | intern_hash(name.start, name.length);
}

static void take_class_wait(struct reading *reading)
{
    struct java_thread *thread = &((struct jstack *)reading->own)->thread;
    struct span class = reading->fields.text;
    AUTO_FREE char *name =
        xasprintf(CLASS_LOCK LOCK_SUBJECT "%.*s", (int)class.length, class.start);
    thread->context.state = STATE_SLEEPING;
    thread->awaits = (struct object){.address = class_key(class),
                                     .kind = WAIT_SERVER_LOCK,
                                     .name = builder_string(&reading->builder, span_of(name))};
}

static void take_frame(struct reading *reading)
{
    static const char initializer[] = ".<clinit>";
    struct jstack *own = reading->own;
    struct span name = reading->fields.frame.name;
    size_t length = name.length - MIN(name.length, strlen(initializer));
    if (reading->builder.open &&
        span_is((struct span){name.start + length, name.length - length}, initializer))
        *place_slot(&own->by_lock, class_key((struct span){name.start, length})) =
            own->threads.count + 1;
    reading_add_frame(reading);
}

static void take_bare_frame(struct reading *reading)
{
    if (((struct jstack *)reading->own)->thread.has_bare_frames && !reading->starts_paragraph)
        take_frame(reading);
}

/* A javacore has slashes in the names of packages. */
static void take_javacore_frame(struct reading *reading)
{
    AUTO_FREE char *text = xstrdup(reading->fields.rest);
    for (char *c = text; *c && *c != '('; c++)
        *c = (char)(*c == '/' && !isdigit((unsigned char)c[1]) ? '.' : *c);
    if (parse_java_frame(text, &reading->fields.frame))
        take_frame(reading);
}

static void take_elision(struct reading *reading)
{
    if (reading->builder.open)
        builder_push(&reading->builder,
                     profile_add_label(reading->builder.profile, LABEL_TRUNCATED));
}

static const struct rule rules[] = {
    {"at %r", parse_frame, take_frame, HINTS},
    {"#%d \"%T\"%r", .take = take_numbered_heading, .evidence = PROVES},
    {"0SECTION TITLE *", .take = end_dump, .evidence = SETTLES},
    {"3XMTHREADINFO \"%T\" J9VMThread:0x%x%r", .take = take_javacore_heading, .evidence = PROVES},
    {"3XMTHREADINFO *", .take = end_thread},
    {"3XMTHREADINFO1 (native thread ID:%i*", .take = take_native_id},
    {"3XMTHREADBLOCK * on: %t@0x%x*", .take = take_javacore_lock},
    {"4XESTACKTRACE at %r", .take = take_javacore_frame, .evidence = PROVES},
    {"\"%r", parse_heading, take_heading, PROVES},
    {"\"%t\":", .take = take_bare_name},
    {"java.lang.Thread.State: %r", .take = take_state, .evidence = PROVES},
    {"- waiting on the Class initialization monitor for %t", .take = take_class_wait},
    {"*which is held by \"%T\"", .take = take_blocker},
    {"- %r", .take = take_lock},
    {"...", .take = take_elision}, /* ThreadMXBean shows eight frames */
    {"Full thread dump*", .take = end_dump},
    {"Found one Java-level*", .take = end_thread},
    {"Java stack information*", .take = begin_account},
    {"*", parse_bare_frame, .take = take_bare_frame},
    {"*Exception*", .take = end_thread}, /* the frames that follow are not this thread's */
    {"\"*", .take = end_thread},
    {.pattern = "*"}, /* the JVM's account of itself, and the program's own text */
    {0}};

/* A thread's name can have line ends in it. */
static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    (void)cut;
    return *record == '"' && !strchr(record + 1, '"') && strlen(record) < LONGEST_NAME &&
           !rule_evidence(rules, line) && !starts_with(line, "- ");
}

const struct reader jstack_reader = {
    .name = "jstack",
    .rules = rules,
    .headings =
        (const char *const[]){"Full thread dump *", "\"*\" * prio=%d *", "#%d \"*\"*", NULL},
    .own_size = sizeof(struct jstack),
    .continues = continues,
    .finish = end_dump,
    .has = FACT_STATES | FACT_WAITS,
};
