/* A JVM's dump of its threads: from jstack, jcmd Thread.print or SIGQUIT. */
#include "activity/sleep.h"
#include "read/java_round.h"
#include "read/reader.h"
#include "read/syntax.h"

#include <ctype.h>

struct jstack {
    struct java_round round;
    struct intern keys;        /* of its threads */
    struct java_thread thread; /* that is being read, while the builder is open */
    uint64_t released;         /* the monitor that it waits on, which is still listed as locked */
};

/* "main" #1 prio=5 tid=0x7f nid=0x1f5 runnable. Returns the quote that ends the name, or NULL. */
static const char *parse_heading(const char *line)
{
    const char *close = *line == '"' ? find_last(line + 1, "\" ") : NULL;
    const char *owner = close ? strstr(line, " owned by \"") : NULL;
    if (owner)
        close = strstr(line + 1, "\" ");
    return close && (strstr(close, "prio=") || strstr(close, "id=") || strstr(close, "Id=")) ? close
                                                                                             : NULL;
}

/* at app//java.lang.Thread.run(java.base@17/Thread.java:840) */
static bool parse_frame(const char *line, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    const char *name = line + strlen("at "),
               *open = starts_with(line, "at ") ? strchr(name, '(') : NULL;
    const char *close = open ? strchr(open, ')') : NULL;
    if (!close || open == name || open[-1] == ' ')
        return false;
    /* A hidden class has its number after a slash too. */
    for (const char *s = name; s < open; s++)
        name = *s == '/' && !isdigit((unsigned char)s[1]) ? s + 1 : name;
    frame->name = SPAN(name, open);
    const char *slash = memrchr(open, '/', (size_t)(close - open));
    parse_location(SPAN((slash ? slash : open) + 1, close), &frame->file, &frame->line);
    return true;
}

static enum evidence recognize(const struct line *line)
{
    struct frame_text frame;
    if (parse_heading(line->text) || starts_with(line->text, "java.lang.Thread.State: "))
        return PROVES;
    return parse_frame(line->text, &frame) ? HINTS : FOREIGN;
}

/* The JVM's own threads have no Java frames, and are no samples. */
static void end_thread(struct reading *reading)
{
    struct jstack *own = reading->own;
    struct builder *builder = &reading->builder;
    if (builder->open && builder->stack.count) {
        struct java_thread *thread = &own->thread;
        /* Java calls a thread runnable even while it sleeps in a native call. */
        if (thread->context.state == STATE_RUNNING &&
            sleep_is_named_by(profile_frame_name(builder->profile, builder->stack.items[0])))
            thread->context.state = STATE_SLEEPING;
        thread->node = builder_stack(builder);
        VEC_PUSH(own->round.threads, *thread);
    }
    builder_end(builder, 0);
}

static void end_dump(struct reading *reading)
{
    struct jstack *own = reading->own;
    end_thread(reading);
    java_round_finish(&own->round, &reading->builder);
    intern_deinit(&own->keys);
}

static void take_state(struct java_thread *thread, const char *words)
{
    thread->has_timeout = strstr(words, "TIMED_WAITING") != NULL;
    thread->context.state =
        strstr(words, "RUNNABLE") || strstr(words, " runnable") ? STATE_RUNNING : STATE_SLEEPING;
}

static void take_heading(struct reading *reading, const char *line, const char *close)
{
    struct jstack *own = reading->own;
    const char *nid = strstr(close, "nid="),
               *other = strstr(close, "Id=") ? strstr(close, "Id=") : strstr(close, "id=");
    const char *id = nid ? nid + strlen("nid=") : other ? other + strlen("id=") : "";
    uint64_t number = 0;
    scan_number(&id, starts_with(id, "0x") ? 16 : 10, &number);
    uint64_t key = number ? number : intern_hash(line, (size_t)(close - line));
    end_thread(reading);
    if (intern_find(&own->keys, &key, sizeof(key)) != INTERN_NONE)
        end_dump(reading);
    intern_add(&own->keys, &key, sizeof(key));
    builder_begin(&reading->builder, 0, number <= INT32_MAX ? number : 0, SPAN(line + 1, close));
    own->thread = (struct java_thread){.context = reading->builder.context, .key = key};
    own->released = 0;
    take_state(&own->thread, close);
}

/* - waiting to lock <0x69ec194f8> (a java.lang.Object) */
static void take_lock(struct reading *reading, const char *words)
{
    struct jstack *own = reading->own;
    const char *s = strstr(words, "<0x"), *class = strstr(words, "(a ");
    struct object lock = {0};
    if (!s || (s++, !scan_number(&s, 16, &lock.address)))
        return;
    if (starts_with(words, "locked") || *words == '<') {
        if (lock.address != own->released && reading->builder.stack.count)
            java_round_note_lock(&own->round, lock.address);
        return;
    }
    bool is_parked = starts_with(words, "parking"),
         was_notified = starts_with(words, "waiting to re-lock");
    if (own->thread.awaits.kind || !(is_parked || starts_with(words, "waiting")))
        return;
    own->released = is_parked ? 0 : lock.address;
    bool wants_lock = is_parked ? strstr(words, "Lock$") || strstr(words, "StampedLock")
                                : was_notified || starts_with(words, "waiting to lock");
    lock.kind = wants_lock ? WAIT_LOCK : WAIT_CONDITION;
    if (class)
        lock.name =
            builder_string(&reading->builder, (struct span){class + strlen("(a "),
                                                            strcspn(class + strlen("(a "), ")")});
    own->thread.awaits = lock;
}

/* All else is the JVM's account of itself, and the program's own text. */
static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    struct jstack *own = reading->own;
    struct builder *builder = &reading->builder;
    struct frame_text frame;
    const char *close = parse_heading(record);
    if (close)
        take_heading(reading, record, close);
    else if (starts_with(record, "Full thread dump") || starts_with(record, "Found one Java-level"))
        end_dump(reading); /* the latter repeats some stacks */
    else if (!builder->open)
        return true;
    else if (starts_with(record, "java.lang.Thread.State: "))
        take_state(&own->thread, record);
    else if (parse_frame(record, &frame))
        builder_push(builder, builder_frame(builder, &frame));
    else if (starts_with(record, "- "))
        take_lock(reading, record + strlen("- "));
    else if (strstr(record, "Exception") || *record == '"')
        end_thread(reading); /* the frames that follow are not this thread's */
    return true;
}

static char *finish(struct reading *reading)
{
    end_dump(reading);
    return NULL;
}

const struct reader jstack_reader = {
    .name = "jstack",
    .own_size = sizeof(struct jstack),
    .recognize = recognize,
    .take = take,
    .finish = finish,
    .has = FACT_STATES | FACT_WAITS,
};
