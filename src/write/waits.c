/* What threads wait for, and who holds it. */
#include "write/writers.h"

#include "analysis/findings.h"
#include "analysis/wakers.h"
#include "write/phrases.h"

#include <inttypes.h>

enum { MOST_STACKS = 3, MOST_HOLDINGS = 8, MOST_FINDINGS = 40, MOST_LINES = 3, INDENT = 11 };
enum { MOST_RANGES = 64, MOST_WAKERS = 4 };

static const char *heading_of(const struct finding *finding)
{
    static const char *const headings[ACTIVITY_COUNT] = {[ACTIVITY_LOCK] = "Locks",
                                                         [ACTIVITY_DISK] = "Disk",
                                                         [ACTIVITY_NETWORK] = "Network",
                                                         [ACTIVITY_WAIT] = "Other waits",
                                                         [ACTIVITY_IDLE] = "Idle"};
    return finding->is_deadlock ? "Deadlock" : headings[finding->activity];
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

static void write_waiters(const struct printout *out, const struct finding *finding)
{
    CLEANUP(parties_deinit) struct parties parties;
    parties_init(&parties, out->profile, finding->tallies.items, finding->tallies.count);
    AUTO_FREE id_list threads = {0};
    AUTO_FREE struct text line = {0};
    size_t statements = 0;
    VEC_FOR (crowd, parties.crowds) {
        VEC_FOR (thread, crowd->threads)
            id_list_add(&threads, *thread);
        if (!crowd->statement || statements++ >= MOST_STACKS)
            continue;
        text_cut(&line, 0);
        phrase_crowd_ids(&line, crowd);
        fprintf(out->stream, "  %s:\n", line.data);
        write_indented(out, profile_string(out->profile, crowd->statement));
    }
    text_cut(&line, 0);
    phrase_ids(&line, "thread", &threads, MOST_RANGES);
    if (threads.count && finding->cause)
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
        phrase_holder_doing(&text, profile, holder);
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

static void write_holdings(const struct printout *out, const struct finding *finding)
{
    write_queue(out, &finding->object);
    bool joins = finding->object.kind == WAIT_JOIN;
    size_t shown = joins && !finding->is_deadlock ? 1 : MOST_HOLDINGS;
    fputs(joins ? "  for the thread:\n"
          : finding->holdings.items[0].holder.role == HOLDER_SUSPECT
              ? "  the lock does not name its holder; with the samples that waited meanwhile:\n"
              : "  held by, with the samples that waited meanwhile:\n",
          out->stream);
    for (size_t i = 0; i < MIN(finding->holdings.count, shown); i++)
        write_holding(out, &finding->holdings.items[i]);
    write_rest(out, finding->holdings.count, shown, "stack");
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

static void write_wakers(const struct printout *out, const struct finding *finding)
{
    AUTO_FREE waker_list wakers = wakers_gather(out->profile, finding->tallies.items,
                                                finding->tallies.count, WAKERS_BY_PLACE);
    if (wakers.count)
        fputs("  woken by, with the samples of the waits that were ended:\n", out->stream);
    for (size_t i = 0; i < MIN(wakers.count, MOST_WAKERS); i++)
        write_waker(out, &wakers.items[i]);
    write_rest(out, wakers.count, MOST_WAKERS, "waker");
}

static void write_finding(const struct printout *out, const struct finding *finding)
{
    const struct profile *profile = out->profile;
    AUTO_FREE struct text title = {0};
    if (finding->has_many_files) {
        text_printf(&title, "%s ", profile_string(profile, finding->syscall));
        file_family(profile_string(profile, finding->object.name), &title);
    } else {
        phrase_object(&title, profile, &finding->object, finding->syscall);
    }
    if (finding->cause && !finding->object.name && !wait_is_for_lock(finding->object.kind))
        text_printf(&title, ", for %s", profile_string(profile, finding->cause));
    if (finding->state == STATE_DISK || finding->state == STATE_STOPPED)
        text_printf(&title, " (%s)", state_names[finding->state]);
    fputc('\n', out->stream);
    printout_styled(out, finding->cause ? STYLE_HEADING : NULL, "%s", title.data);
    fprintf(out->stream, ": %.*f thread%s, %" PRIu64 " sample%s\n",
            finding->samples * 10 < profile->rounds ? 3 : 1,
            (double)finding->samples / (double)MAX(profile->rounds, 1),
            finding->samples == profile->rounds ? "" : "s", finding->samples,
            plural(finding->samples));
    for (size_t i = 0; i < MIN(finding->stacks.count, MOST_STACKS); i++) {
        fprintf(out->stream, "  %7" PRIu64 "  ", finding->stacks.items[i].samples);
        write_stack(out, finding->stacks.items[i].node);
    }
    write_rest(out, finding->stacks.count, MOST_STACKS, "stack");
    write_waiters(out, finding);
    /* What is known comes before what is suspected. */
    bool has_suspects =
        finding->holdings.count && finding->holdings.items[0].holder.role == HOLDER_SUSPECT;
    if (has_suspects)
        write_wakers(out, finding);
    if (finding->holdings.count)
        write_holdings(out, finding);
    if (!has_suspects)
        write_wakers(out, finding);
}

void write_waits(const struct printout *out)
{
    CLEANUP(findings_deinit) finding_list findings;
    findings_init(&findings, out->profile);
    if (!findings.count)
        fputs("No thread was waiting.\n", out->stream);
    for (size_t first = 0, end = 0; first < findings.count; first = end) {
        const char *heading = heading_of(&findings.items[first]);
        bool is_deadlock = findings.items[first].is_deadlock;
        size_t shown = 0;
        fputs(first ? "\n" : "", out->stream);
        printout_styled(out, is_deadlock ? "1;31" : "1;36", "== %s ==", heading);
        fputc('\n', out->stream);
        uint64_t rest = 0;
        for (; end < findings.count && heading_of(&findings.items[end]) == heading; end++) {
            const struct finding *finding = &findings.items[end];
            if (is_deadlock || (shown < MOST_FINDINGS && finding->samples >= out->least)) {
                write_finding(out, finding);
                shown++;
            } else {
                rest += finding->samples;
            }
        }
        if (rest)
            fprintf(out->stream, "\n%zu smaller one%s: %" PRIu64 " sample%s\n", end - first - shown,
                    plural(end - first - shown), rest, plural(rest));
    }
}
