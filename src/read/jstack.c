/* A JVM's dump of its threads: from jstack, jcmd Thread.print, SIGQUIT or ThreadMXBean. */
#include "activity/sleep.h"
#include "read/java_round.h"
#include "read/reader.h"
#include "read/syntax.h"

#include <ctype.h>

enum { LONGEST_NAME = 200 };

struct jstack {
    struct java_round round;
    struct intern keys;        /* of its threads */
    struct java_thread thread; /* that is being read, while the builder is open */
    bool has_headings;
    uint64_t released; /* the monitor that it waits on, which is still listed as locked */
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

/* A thread's name can have line ends in it. */
static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    (void)cut;
    return *record == '"' && !strchr(record + 1, '"') && strlen(record) < LONGEST_NAME &&
           !recognize(&(struct line){.text = (char *)line}) && !starts_with(line, "- ");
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
    const char *holder = strstr(close, " owned by ") ? find_last(close, " Id=") : NULL;
    if (holder && (holder += strlen(" Id=")))
        scan_number(&holder, 10, &own->thread.holder);
    own->released = 0;
    take_state(&own->thread, close);
}

/* <0x69ec194f8> (a java.lang.Object), or ThreadMXBean's java.lang.Object@4a574795 */
static bool parse_lock(const char *words, uint64_t *address, struct span *class)
{
    const char *number = strstr(words, "<0x"), *name = strstr(words, "(a ");
    *class = (struct span){0};
    if (number && name) {
        name += strlen("(a ");
        *class = (struct span){name, strcspn(name, ")")};
    } else if (!number && (number = strrchr(words, '@'))) {
        name = memrchr(words, ' ', (size_t)(number - words));
        *class = SPAN(name ? name + 1 : words, number);
    }
    return number && (number++, scan_number(&number, 16, address));
}

/* "waiting to lock", "locked" or the like, and a lock. One that stands alone is held. */
static void take_lock(struct reading *reading, const char *words)
{
    struct jstack *own = reading->own;
    struct object lock = {0};
    struct span class;
    if (!parse_lock(words, &lock.address, &class))
        return;
    if (starts_with(words, "locked") || *words == '<' || class.start == words) {
        if (lock.address != own->released && reading->builder.stack.count)
            java_round_note_lock(&own->round, lock.address);
        return;
    }
    bool is_blocked = starts_with(words, "blocked on") || starts_with(words, "waiting to "),
         is_parked = starts_with(words, "parking");
    if (own->thread.awaits.kind || !(is_blocked || is_parked || starts_with(words, "waiting")))
        return;
    own->released = is_parked ? 0 : lock.address;
    /* ThreadMXBean says "waiting on" of a parked thread too. */
    bool is_lock = (is_parked || strchr(words, '@')) &&
                   (strstr(words, "Lock$") || strstr(words, "StampedLock"));
    lock.kind = is_blocked || is_lock ? WAIT_LOCK : WAIT_CONDITION;
    lock.name = builder_string(&reading->builder, class);
    own->thread.awaits = lock;
}

/* All else is the JVM's account of itself, and the program's own text. */
static bool take(struct reading *reading, const char *record, size_t length)
{
    struct jstack *own = reading->own;
    struct builder *builder = &reading->builder;
    struct frame_text frame;
    const char *close = parse_heading(record);
    own->has_headings |= close != NULL;
    /* The account of a deadlock has only names, and counts if it was sent without the dump. */
    if (!own->has_headings && *record == '"' && length > 2 && ends_with(record, "\":"))
        close = record + length - 2;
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
        take_lock(reading, skip_blanks(record + 1));
    else if (strcmp(record, "...") == 0) /* ThreadMXBean shows eight frames */
        builder_push(builder, profile_add_label(builder->profile, LABEL_TRUNCATED));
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
    .continues = continues,
    .take = take,
    .finish = finish,
    .has = FACT_STATES | FACT_WAITS,
};
