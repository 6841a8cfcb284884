#include "write/waits.h"

#include "diagnosis/diagnose.h"
#include "diagnosis/waiters.h"
#include "write/phrases.h"
#include "write/writers.h"

#include <inttypes.h>

enum { MOST_STACKS = 3, MOST_HOLDINGS = 8, MOST_OBJECTS = 40, MOST_LINES = 3, INDENT = 11 };
enum { MOST_RANGES = 64, MOST_WAKERS = 4 };

static const char *heading_of(const struct object_waits *waits)
{
    static const char *const headings[ACTIVITY_COUNT] = {[ACTIVITY_LOCK] = "Locks",
                                                         [ACTIVITY_DISK] = "Disk",
                                                         [ACTIVITY_NETWORK] = "Network",
                                                         [ACTIVITY_WAIT] = "Other waits",
                                                         [ACTIVITY_IDLE] = "Idle"};
    return waits->is_deadlock ? "Deadlock" : headings[waits->activity];
}

/* Innermost first. At a terminal it is wrapped between frames, and a long one is cut short. */
static void write_stack(const struct printout *out, uint32_t node)
{
    AUTO_FREE struct text name = {0};
    for (size_t used = INDENT, lines = 1; node != NO_NODE;) {
        text_cut(&name, 0);
        profile_describe_frame(out->profile, profile_node(out->profile, node)->frame, &name);
        node = profile_node(out->profile, node)->parent;
        text_add(&name, node == NO_NODE ? "" : ",");
        size_t width = terminal_columns(name.data);
        if (out->terminal.width && used > INDENT && used + width + 3 > out->terminal.width) {
            if (lines++ == MOST_LINES) {
                fputs("...", out->stream);
                break;
            }
            fprintf(out->stream, "\n%*s", INDENT, "");
            used = INDENT;
        }
        printout_name(out, NULL, name.data, used + 3);
        used += width;
    }
    fputc('\n', out->stream);
}

static void write_indented(const struct printout *out, const char *line)
{
    fprintf(out->stream, "%*s", INDENT, "");
    printout_name(out, NULL, line, INDENT);
    fputc('\n', out->stream);
}

static void write_waiters(const struct printout *out, const struct object_waits *waits)
{
    AUTO_FREE id_list threads = {0};
    AUTO_FREE struct text line = {0};
    size_t statements = 0;
    VEC_FOR (group, waits->waiters) {
        VEC_FOR (thread, group->threads)
            id_list_add(&threads, *thread);
        if (!group->statement || statements++ >= MOST_STACKS)
            continue;
        text_cut(&line, 0);
        phrase_waiter_ids(&line, group, FEW_RANGES);
        fprintf(out->stream, "  %s:\n", line.data);
        write_indented(out, profile_string(out->profile, group->statement));
    }
    text_cut(&line, 0);
    phrase_ids(&line, "thread", &threads, MOST_RANGES);
    if (threads.count && waits->cause)
        fprintf(out->stream, "  %s\n", line.data);
}

static void write_queue(const struct printout *out, const struct object *object)
{
    const struct profile *profile = out->profile;
    uint32_t id =
        intern_find(&profile->queues, &(struct lock_id){object->address, (uint64_t)object->pid},
                    sizeof(struct lock_id));
    if (id == INTERN_NONE || profile->rounds < 2)
        return;
    struct queue queue = *(const struct queue *)intern_value(&profile->queues, id);
    queue_note(&queue, profile->rounds - 1, 0);
    if (queue.shift)
        fprintf(out->stream,
                "  queue, the longest in each %" PRIu64 " rounds:", UINT64_C(1) << queue.shift);
    else
        fputs("  queue, round by round:", out->stream);
    for (uint64_t i = 0; i <= (profile->rounds - 1) >> queue.shift; i++)
        fprintf(out->stream, " %u", queue.longest[i]);
    fputc('\n', out->stream);
}

static void write_holding(const struct printout *out, const struct holding *holding)
{
    const struct profile *profile = out->profile;
    const struct holder *holder = &holding->holder;
    fprintf(out->stream, "  %7" PRIu64 "  ", holding->samples);
    if (!holder_is_named(holder)) {
        fputs("holder unknown\n", out->stream);
        return;
    }
    AUTO_FREE struct text text = {0};
    text_add(&text, holder->role == HOLDER_SUSPECT ? "suspect: "
                    : holder->role == HOLDER_AHEAD ? "ahead in the queue: "
                                                   : "");
    phrase_holder(&text, profile, holder);
    const struct session *session = profile_session(profile, holder->session);
    if (holding->threads > 1)
        text_printf(&text, " and %u more in turn", holding->threads - 1);
    if (session->connection) {
        text_add(&text, " ");
        phrase_holder_state(&text, profile, holder);
    } else if (holder->node == NO_NODE)
        text_add(&text, ", not sampled while it held it");
    else
        text_printf(&text, ", %s", state_names[holder->state]);
    if (!session->connection && holder->node != NO_NODE && holder->state != STATE_RUNNING) {
        text_add(&text, ", waits for ");
        phrase_object(&text, profile, &holder->awaits, holder->syscall);
    }
    printout_styled(out, "33", "%s", text.data);
    fputc('\n', out->stream);
    if (session_text(session))
        write_indented(out, profile_string(profile, session_text(session)));
    if (holder->node != NO_NODE) {
        fprintf(out->stream, "%*s", INDENT, "");
        write_stack(out, holder->node);
    }
}

static void write_rest(const struct printout *out, size_t count, size_t shown, const char *what)
{
    if (count > shown)
        printout_styled(out, STYLE_FAINT, "%*s(%zu smaller %s%s)\n", INDENT, "", count - shown,
                        what, plural(count - shown));
}

static void write_holdings(const struct printout *out, const struct object_waits *waits)
{
    write_queue(out, &waits->object);
    bool joins = waits->object.kind == WAIT_JOIN;
    size_t shown = joins && !waits->is_deadlock ? 1 : MOST_HOLDINGS;
    fputs(joins ? "  for the thread:\n"
          : waits->holdings.items[0].holder.role == HOLDER_SUSPECT
              ? "  the lock does not name its holder; with the samples that waited meanwhile:\n"
              : "  held by, with the samples that waited meanwhile:\n",
          out->stream);
    for (size_t i = 0; i < MIN(waits->holdings.count, shown); i++)
        write_holding(out, &waits->holdings.items[i]);
    write_rest(out, waits->holdings.count, shown, "stack");
}

static void write_waker_details(const struct printout *out, const struct waker *waker)
{
    uint32_t statement = session_text(profile_session(out->profile, waker->session));
    if (statement)
        write_indented(out, profile_string(out->profile, statement));
    if (waker->node != NO_NODE) {
        fprintf(out->stream, "%*s", INDENT, "");
        write_stack(out, waker->node);
    }
}

static void write_waker(const struct printout *out, const struct waker_group *group)
{
    const struct waking *waking = &group->waking;
    AUTO_FREE struct text text = {0};
    phrase_waker(&text, out->profile, &waking->waker, group->wakers);
    text_add(&text, ", ");
    phrase_waited(&text, &group->sum, true);
    if (waking->resumed) {
        fprintf(out->stream, "  %7s  %s; the thread then waited there again\n", "-", text.data);
        return;
    }
    fprintf(out->stream, "  %7" PRIu64 "  ", group->sum.samples);
    printout_styled(out, "33", "%s", text.data);
    fputc('\n', out->stream);
    write_waker_details(out, &waking->waker);
    if (!waking->start.kind)
        return;
    text_cut(&text, 0);
    phrase_waker(&text, out->profile, &waking->start, group->starts);
    printout_styled(out, "33", "%*sin a chain that began with %s", INDENT, "", text.data);
    fputc('\n', out->stream);
    write_waker_details(out, &waking->start);
}

static void write_wakers(const struct printout *out, const struct object_waits *waits)
{
    if (waits->wakers.count)
        fputs("  woken by, with the samples of the waits that were ended:\n", out->stream);
    for (size_t i = 0; i < MIN(waits->wakers.count, MOST_WAKERS); i++)
        write_waker(out, &waits->wakers.items[i]);
    write_rest(out, waits->wakers.count, MOST_WAKERS, "waker");
}

static void write_object(const struct printout *out, const struct object_waits *waits)
{
    const struct profile *profile = out->profile;
    AUTO_FREE struct text title = {0};
    if (waits->has_many_files) {
        text_printf(&title, "%s ", profile_string(profile, waits->syscall));
        file_family(profile_string(profile, waits->object.name), &title);
    } else {
        phrase_object(&title, profile, &waits->object, waits->syscall);
    }
    if (waits->cause && !waits->object.name && !wait_is_for_lock(waits->object.kind))
        text_printf(&title, ", for %s", profile_string(profile, waits->cause));
    if (waits->state == STATE_DISK || waits->state == STATE_STOPPED)
        text_printf(&title, " (%s)", state_names[waits->state]);
    fputc('\n', out->stream);
    printout_styled(out, waits->cause ? STYLE_HEADING : NULL, "%s", title.data);
    fprintf(out->stream, ": %.*f thread%s, %" PRIu64 " sample%s\n",
            waits->samples * 10 < profile->rounds ? 3 : 1,
            (double)waits->samples / (double)MAX(profile->rounds, 1),
            waits->samples == profile->rounds ? "" : "s", waits->samples, plural(waits->samples));
    for (size_t i = 0; i < MIN(waits->stacks.count, MOST_STACKS); i++) {
        fprintf(out->stream, "  %7" PRIu64 "  ", waits->stacks.items[i].samples);
        write_stack(out, waits->stacks.items[i].node);
    }
    write_rest(out, waits->stacks.count, MOST_STACKS, "stack");
    write_waiters(out, waits);
    /* What is known comes before what is suspected. */
    bool has_suspects =
        waits->holdings.count && waits->holdings.items[0].holder.role == HOLDER_SUSPECT;
    if (has_suspects)
        write_wakers(out, waits);
    if (waits->holdings.count)
        write_holdings(out, waits);
    if (!has_suspects)
        write_wakers(out, waits);
}

static void write_section(const struct printout *out, const struct diagnosis *diagnosis,
                          const struct object_waits *first)
{
    const char *heading = heading_of(first);
    printout_styled(out, first->is_deadlock ? "1;31" : "1;36", "== %s ==", heading);
    fputc('\n', out->stream);
    size_t shown = 0, left_out = 0;
    uint64_t rest = 0;
    VEC_FOR (waits, diagnosis->objects) {
        if (heading_of(waits) != heading)
            continue;
        if (first->is_deadlock || (shown < MOST_OBJECTS && waits->samples >= out->least)) {
            write_object(out, waits);
            shown++;
        } else {
            left_out++;
            rest += waits->samples;
        }
    }
    if (rest)
        fprintf(out->stream, "\n%zu smaller one%s: %" PRIu64 " sample%s\n", left_out,
                plural(left_out), rest, plural(rest));
}

void waits_write(const struct printout *out, const struct diagnosis *diagnosis)
{
    if (!diagnosis->objects.count)
        fputs("No thread was waiting.\n", out->stream);
    unsigned written = 0;
    VEC_FOR (waits, diagnosis->objects) {
        unsigned section = 1U << (waits->is_deadlock ? ACTIVITY_COUNT : waits->activity);
        if (written & section)
            continue;
        fputs(written ? "\n" : "", out->stream);
        write_section(out, diagnosis, waits);
        written |= section;
    }
}

void write_waits(const struct printout *out)
{
    CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnose(out->profile);
    diagnose_objects(&diagnosis);
    waits_write(out, &diagnosis);
}
