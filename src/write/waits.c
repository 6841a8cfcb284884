/* What threads wait for, and who holds it. */
#include "write/writers.h"

#include "analysis/findings.h"

#include <inttypes.h>

enum { MOST_STACKS = 3, MOST_HOLDINGS = 8, MOST_FINDINGS = 40, MOST_LINES = 3, INDENT = 11 };

static const char *const headings[TOPICS] = {
    [TOPIC_DEADLOCK] = "Deadlock",
    [TOPIC_LOCK] = "Locks",
    [TOPIC_IO] = "Disk, file locks and output",
    [TOPIC_LIKE_LOCK] = "The program's own locks, going by the names on the stack",
    [TOPIC_INPUT] = "Input",
    [TOPIC_PASSING] = "Short waits",
    [TOPIC_IDLE] = "Idle, or long waits",
};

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

static void spell_object(const struct profile *profile, const struct object *object,
                         uint32_t syscall, struct text *text)
{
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
    if (!holder->tid) {
        fputs("holder unknown\n", out->stream);
        return;
    }
    AUTO_FREE struct text text = {0};
    text_printf(&text, "%s-%d", holder->name ? profile_string(profile, holder->name) : "tid",
                holder->tid);
    if (holding->threads > 1)
        text_printf(&text, " and %u more in turn", holding->threads - 1);
    if (holder->node == NO_NODE)
        text_add(&text, ", not sampled while it held it");
    else
        text_printf(&text, ", %s", state_names[holder->state]);
    if (holder->node != NO_NODE && holder->state != STATE_RUNNING) {
        text_add(&text, ", waits for ");
        spell_object(profile, &holder->awaits, holder->syscall, &text);
    }
    printout_styled(out, "33", "%s", text.data);
    fputc('\n', out->stream);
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

static void write_finding(const struct printout *out, const struct finding *finding)
{
    const struct profile *profile = out->profile;
    AUTO_FREE struct text title = {0};
    spell_object(profile, &finding->object, finding->syscall, &title);
    if (finding->state == STATE_DISK || finding->state == STATE_STOPPED)
        text_printf(&title, " (%s)", state_names[finding->state]);
    fputc('\n', out->stream);
    printout_styled(out, finding->topic <= TOPIC_LIKE_LOCK ? STYLE_HEADING : NULL, "%s",
                    title.data);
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
    if (!finding->holdings.count)
        return;

    write_queue(out, &finding->object);
    bool joins = finding->object.kind == WAIT_JOIN;
    size_t shown = joins && finding->topic != TOPIC_DEADLOCK ? 1 : MOST_HOLDINGS;
    fputs(joins ? "  for the thread:\n" : "  held by, with the samples that waited meanwhile:\n",
          out->stream);
    for (size_t i = 0; i < MIN(finding->holdings.count, shown); i++)
        write_holding(out, &finding->holdings.items[i]);
    write_rest(out, finding->holdings.count, shown, "stack");
}

void write_waits(const struct printout *out)
{
    CLEANUP(findings_deinit) finding_list findings;
    findings_init(&findings, out->profile);
    if (!findings.count)
        fputs("No thread was waiting.\n", out->stream);
    for (size_t first = 0, end = 0; first < findings.count; first = end) {
        enum topic topic = findings.items[first].topic;
        size_t most = topic == TOPIC_DEADLOCK ? SIZE_MAX : MOST_FINDINGS;
        fputs(first ? "\n" : "", out->stream);
        printout_styled(out, topic == TOPIC_DEADLOCK ? "1;31" : "1;36",
                        "== %s ==", headings[topic]);
        fputc('\n', out->stream);
        uint64_t rest = 0;
        for (; end < findings.count && findings.items[end].topic == topic; end++)
            if (end - first < most)
                write_finding(out, &findings.items[end]);
            else
                rest += findings.items[end].samples;
        if (rest)
            fprintf(out->stream, "\n%zu smaller ones: %" PRIu64 " sample%s\n", end - first - most,
                    rest, plural(rest));
    }
}
