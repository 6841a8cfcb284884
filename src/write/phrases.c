#include "write/phrases.h"

#include "activity/judge.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdio.h>

struct spelled phrase_duration(int64_t time)
{
    static const struct {
        double from, size;
        const char *name;
    } units[] = {{172800, 86400, "days"},
                 {7200, 3600, "h"},
                 {120, 60, "min"},
                 {0.95, 1, "s"},
                 {0, 0.001, "ms"}};
    double seconds = (double)MAX(time, 0) / SECOND;
    size_t i = 0;
    while (seconds < units[i].from)
        i++;
    struct spelled spelled;
    snprintf(spelled.text, sizeof(spelled.text), "%.30s %s",
             spell_amount(seconds / units[i].size).text, units[i].name);
    return spelled;
}

void phrase_ids(struct text *text, const char *noun, const id_list *ids, size_t most_ranges)
{
    if (noun)
        text_printf(text, "%s%s ", noun, plural(ids->count));
    size_t next = 0;
    for (size_t ranges = 0; next < ids->count && ranges < most_ranges; ranges++, next++) {
        size_t first = next;
        while (next + 1 < ids->count && ids->items[next + 1] == ids->items[next] + 1)
            next++;
        next = next == first + 1 ? first : next;
        text_printf(text, "%s%" PRIu64, first ? ", " : "", ids->items[first]);
        if (next > first)
            text_printf(text, "-%" PRIu64, ids->items[next]);
    }
    if (next < ids->count)
        text_printf(text, " and %zu more", ids->count - next);
}

void phrase_waiter_ids(struct text *text, const struct waiter_group *waiters, size_t most_ranges)
{
    if (waiters->connections.count)
        phrase_ids(text, waiters->are_processes ? "pid" : "connection", &waiters->connections,
                   most_ranges);
    else if (waiters->threads.count)
        phrase_ids(text, "thread", &waiters->threads, most_ranges);
    if (waiters->workers.count)
        phrase_ids(text, ", with parallel worker", &waiters->workers, most_ranges);
}

const char *phrase_role(enum holder_role role)
{
    return role == HOLDER_SUSPECT ? "suspect" : role == HOLDER_AHEAD ? "behind" : "held by";
}

void phrase_holder(struct text *text, const struct profile *profile, const struct holder *holder)
{
    const struct session *session = profile_session(profile, holder->session);
    if (session->flags & SESSION_IS_PREPARED) {
        text_add(text, "a prepared transaction, which has no connection");
    } else if (!session->connection) {
        if (holder->tid && (session->flags & SESSION_IS_PROCESS))
            text_printf(text, holder->name && !session->user ? "pid %d (%s)" : "pid %d",
                        holder->tid, profile_string(profile, holder->name));
        else if (holder->tid)
            text_printf(text, "%s-%d", holder->name ? profile_string(profile, holder->name) : "tid",
                        holder->tid);
        else if (holder->name)
            text_add(text, profile_string(profile, holder->name));
    } else {
        text_printf(text, "%s %" PRIu64, session->flags & SESSION_IS_PROCESS ? "pid" : "connection",
                    session->connection);
    }
    if (session->user)
        text_printf(text, holder->tid || session->connection ? " (%s)" : "%s",
                    profile_string(profile, session->user));
}

static void phrase_place(struct text *text, const struct profile *profile,
                         const struct holder *holder)
{
    AUTO_FREE struct text place = {0};
    activity_spell_place(profile, &(struct tally){{.state = (uint16_t)holder->state}, holder->node},
                         &place);
    text_printf(text, "waits in %s",
                profile_frame_name(profile, profile_node(profile, holder->node)->frame));
    if (place.length)
        text_printf(text, ", under %s", place.data);
}

bool phrase_holder_state(struct text *text, const struct profile *profile,
                         const struct holder *holder)
{
    const struct session *session = profile_session(profile, holder->session);
    const struct object *awaits = &holder->awaits;
    int64_t age = profile_age(profile, holder->session).length;
    size_t before = text->length;
    bool is_held_up = wait_is_for_lock(awaits->kind) || awaits->kind == WAIT_SERVER_LOCK ||
                      holder->state == STATE_DISK || awaits->kind == WAIT_WRITE;
    if (holder->state == STATE_STOPPED) {
        text_add(text, "is stopped");
    } else if (holder->node != NO_NODE && holder->state == STATE_RUNNING) {
        text_add(text, "is running");
    } else if (session->connection && !is_held_up && (session->flags & SESSION_IN_STATEMENT)) {
        text_add(text, "is in a statement");
    } else if (session->connection && !is_held_up) {
        text_add(text,
                 session->flags & SESSION_IN_TRANSACTION ? "is idle in a transaction" : "is idle");
        if (age >= SECOND)
            text_printf(text, " for %s", phrase_duration(age).text);
        text_add(text, session->flags & SESSION_IN_TRANSACTION ? "" : ", and keeps its locks");
    } else if (holder->node != NO_NODE && !holder->syscall && awaits->kind == WAIT_OTHER) {
        phrase_place(text, profile, holder);
    } else if (holder->node != NO_NODE || holder->syscall) {
        text_add(text, "waits for ");
        phrase_object(text, profile, awaits, holder->syscall);
    } else if (holder->state == STATE_DISK) {
        text_add(text, "waits for the disk or the kernel");
    }
    return text->length > before;
}

void phrase_waker(struct text *text, const struct profile *profile, const struct waker *waker,
                  uint32_t count)
{
    static const char *const kinds[WAKER_KINDS] = {
        [0] = "nobody",
        [WAKER_THREAD] = "threads that are too many to tell apart",
        [WAKER_TIMEOUT] = "a timeout",
        [WAKER_INTERRUPT] = "an interrupt",
        [WAKER_OUTSIDER] = "the kernel or a process that is no target"};
    if (waker->kind == WAKER_THREAD && waker->tid)
        phrase_holder(
            text, profile,
            &(struct holder){.tid = waker->tid, .name = waker->name, .session = waker->session});
    else
        text_add(text, kinds[waker->kind]);
    if (count > 1)
        text_printf(text, " and %u more in turn", count - 1);
}

static struct spelled spell_wait(uint64_t time)
{
    return time < MILLISECOND ? spell_time((int64_t)time) : phrase_duration((int64_t)time);
}

void phrase_waited(struct text *text, const struct waking_sum *sum, bool with_longest)
{
    struct spelled mean = spell_wait(sum->total / MAX(sum->waits, 1)),
                   longest = spell_wait(sum->longest);
    if (sum->waits > 1)
        text_printf(text, "%" PRIu64 " times, ", sum->waits);
    text_printf(text, "after %s%s", sum->longer_waits ? "at least " : "", mean.text);
    if (with_longest && strcmp(mean.text, longest.text) != 0)
        text_printf(text, " on average, and once %s", longest.text);
    else if (sum->waits > 1)
        text_add(text, " on average");
}

void phrase_object(struct text *text, const struct profile *profile, const struct object *object,
                   uint32_t syscall)
{
    if (object->kind == WAIT_SERVER_LOCK) {
        text_add(text, profile_string(profile, object->name));
        return;
    }
    bool by_call = object->kind == WAIT_OTHER || wait_is_for_io(object->kind);
    text_add(text, !by_call  ? wait_kind_names[object->kind]
                   : syscall ? profile_string(profile, syscall)
                             : "no system call");
    if (object->name)
        text_printf(text, " %s", profile_string(profile, object->name));
    else if (wait_is_for_io(object->kind))
        text_add(text, " (many descriptors)");
    if (object->address && object->kind != WAIT_JOIN)
        text_printf(text, " at 0x%" PRIx64, object->address);
}

void phrase_cause(struct text *text, const struct profile *profile, uint32_t cause,
                  const struct object *object)
{
    const char *name = profile_string(profile, object->name);
    const char *table = object->kind == WAIT_SERVER_LOCK ? strstr(name, LOCK_SUBJECT) : NULL;
    if (wait_is_for_lock(object->kind) && object->name && object->kind != WAIT_LOCK)
        text_printf(text, "the %s %s", wait_kind_names[object->kind], name);
    else {
        /* The subject comes before any clause, as in "a table lock on t, which holds up replay". */
        const char *words = profile_string(profile, cause);
        int length = (int)strcspn(words, ",");
        text_printf(text, "%.*s%s%s", length, words, table ? table : "", words + length);
    }
}

void phrase_telling_frames(struct text *text, const struct profile *profile, uint32_t node,
                           size_t columns)
{
    /* Where no frame tells, it is only the C library's own that are left out. */
    bool any_tells = false;
    for (uint32_t at = node; at != NO_NODE; at = profile_node(profile, at)->parent)
        any_tells |= !activity_name_tells_nothing(
            profile_frame_name(profile, profile_node(profile, at)->frame));
    size_t start = text->length;
    bool has_gap = false;
    uint32_t last = INTERN_NONE;
    for (; node != NO_NODE; node = profile_node(profile, node)->parent) {
        uint32_t frame = profile_node(profile, node)->frame;
        const char *name = profile_frame_name(profile, frame);
        if (frame == last || (any_tells ? activity_name_tells_nothing(name)
                                        : starts_with(name, "__") &&
                                              profile_node(profile, node)->parent != NO_NODE)) {
            has_gap = true;
            continue;
        }
        size_t before = text->length;
        last = frame;
        text_add(text, before > start ? has_gap ? " < ... " : " < " : has_gap ? "... " : "");
        profile_describe_frame(profile, frame, text);
        has_gap = false;
        if (before > start && text->length - start > columns) {
            text_cut(text, before);
            return;
        }
    }
}
