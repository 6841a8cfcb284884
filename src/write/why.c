#include "write/why.h"

#include "runtimes/runtime.h"
#include "write/phrases.h"

#include <inttypes.h>
#include <stdlib.h>

/* So that all fits 24 lines, a finding that begins further down has only its headline. */
enum { LAST_DETAILED_LINE = 13, MOST_STALLS = 4, MOST_DEADLOCKED_LOCKS = 4 };
enum { MOST_OTHERS = 3, OTHERS_STACK_COLUMNS = 40 };

struct layout {
    const struct diagnosis *diagnosis;
    const struct profile *profile;
    struct why_lines *lines;
    size_t headlines;
    size_t most_rows;  /* of one sort, under the last headline */
    bool lacks_holder; /* a lock has been shown with no holder */
};

static bool has_room(const struct layout *layout)
{
    return layout->lines->list.count < why_room_for(layout->lines, LAST_DETAILED_LINE);
}

static bool is_one(double threads)
{
    return strcmp(spell_amount(threads).text, "1") == 0;
}

static const char *unit_of(const struct diagnosis *diagnosis)
{
    return diagnosis->limits & LIMIT_NO_ROUNDS ? "sample" : "thread";
}

/* As in "6 of 7 active threads". */
static void spell_subject(const struct diagnosis *diagnosis, double threads, double active,
                          struct text *text)
{
    text_printf(text, "%s of %s active %s%s", spell_amount(threads).text, spell_amount(active).text,
                unit_of(diagnosis), is_one(active) ? "" : "s");
}

static void spell_period(const struct diagnosis *diagnosis, const struct extent *extent,
                         struct text *text)
{
    if (diagnosis->rounds < 2)
        return;
    AUTO_FREE char *all = diagnosis->elapsed ? xstrdup(phrase_duration(diagnosis->elapsed).text)
                                             : xasprintf("%" PRIu64 " rounds", diagnosis->rounds);
    if (diagnosis->limits & LIMIT_SEVERAL_HOSTS)
        text_printf(text, ", on average over %zu runs of several hosts",
                    profile_run_count(diagnosis->profile));
    else if (extent->is_standstill)
        text_printf(text, " for the whole %s", all);
    else if (extent->is_whole)
        text_printf(text, ", on average over %s", all);
    else if (extent->is_vague)
        text_printf(text, ", on average over %s, and more in a part of that", all);
    else if (extent->time)
        text_printf(text, " for about %s of the %s", phrase_duration(extent->time).text, all);
    else
        text_printf(text, " in %.0f%% of the %s",
                    100 * ((double)extent->rounds / (double)diagnosis->rounds), all);
}

bool why_has_headline(const struct diagnosis *diagnosis, const struct finding *finding)
{
    return finding->is_stall ||
           (finding->may_hide_stall && diagnosis->basis == BASIS_UNKNOWN_WAITS);
}

/* Returns whether there is room for details under it. */
static bool add_headline(struct layout *layout, const struct finding *finding, const char *sentence)
{
    bool is_detailed = has_room(layout);
    layout->most_rows = why_room_for(layout->lines, layout->headlines ? 1 : 2);
    if (layout->headlines++ && is_detailed)
        why_add(layout->lines, LINE_GAP, NULL, "%s", "");
    why_add(layout->lines, LINE_HEADLINE, NULL, "%s.", sentence);
    layout->lines->list.items[layout->lines->list.count - 1].finding = finding;
    return is_detailed;
}

static void add_followers(struct layout *layout, const struct finding *root)
{
    const struct diagnosis *diagnosis = layout->diagnosis;
    size_t first = (size_t)(root - diagnosis->findings.items) + 1,
           end = MIN(first + layout->most_rows, diagnosis->findings.count);
    for (size_t i = first; i < end && diagnosis->findings.items[i].behind != NO_FINDING; i++) {
        const struct finding *follower = &diagnosis->findings.items[i];
        AUTO_FREE struct text cause = {0};
        phrase_cause(&cause, layout->profile, follower->cause, &follower->object);
        why_add(layout->lines, LINE_DETAIL, "held up", "%s more wait for %s:",
                spell_amount((double)follower->own.samples / (double)root->extent.rounds).text,
                cause.data);
        why_add_waiters(layout->lines, "", &follower->waiters, root->extent.rounds,
                        why_room_for(layout->lines, 1));
        if (follower->is_server_lock && !root->holders.count)
            why_add_holders(layout->lines, diagnosis, follower, why_room_for(layout->lines, 1));
    }
}

static void add_holders_and_waker(struct layout *layout, const struct finding *finding)
{
    bool is_detailed = has_room(layout);
    why_add_holders(layout->lines, layout->diagnosis, finding, layout->most_rows);
    if (finding->lacks_holder && !finding->waker_is_decisive) {
        why_add(layout->lines, LINE_DETAIL, "holder", "not known");
        layout->lacks_holder = true;
    }
    /* Far down the screen, a waker is shown only where it takes the place of that line. */
    if (finding->waker.sum.waits && (finding->waker.waking.waker.tid || !finding->holders.count) &&
        (is_detailed || (finding->lacks_holder && finding->waker_is_decisive)))
        why_add_waker(layout->lines, finding, is_detailed);
}

static void add_evidence(struct layout *layout, const struct finding *finding)
{
    struct why_lines *lines = layout->lines;
    uint32_t requests = finding->requests;
    if (finding->evidence & EVIDENCE_UNREAD)
        why_add(lines, LINE_DETAIL, "unread", "%u request%s: %s", requests, plural(requests),
                finding->extent.threads > 1 ? "the pool of threads is used up"
                                            : "no thread is free to read");
    else if (requests && (finding->evidence & EVIDENCE_UNANSWERED))
        why_add(lines, LINE_DETAIL, "", "it has left %u request%s unanswered", requests,
                plural(requests));
    if (finding->evidence & EVIDENCE_NO_WAKER)
        why_add(lines, LINE_DETAIL, "evidence",
                "a deadlock: all threads wait for each other, with no timeout");
    if (finding->is_unusual)
        why_add(lines, LINE_DETAIL, "evidence", "that is far more than is usual for this server");
    if (finding->remark)
        why_add(lines, LINE_DETAIL, "spent on", "%s", finding->remark);
}

static void add_waiting(struct layout *layout, const struct finding *finding)
{
    const struct extent *extent = &finding->extent;
    AUTO_FREE struct text sentence = {0};
    text_add(&sentence, !finding->is_stall && !layout->headlines ? "Cannot tell: " : "");
    spell_subject(layout->diagnosis, extent->threads, extent->active, &sentence);
    if (layout->diagnosis->rounds < 2)
        text_add(&sentence, is_one(extent->threads) ? " waits for " : " wait for ");
    else if (extent->is_standstill)
        text_add(&sentence, is_one(extent->threads) ? " has waited for " : " have waited for ");
    else
        text_add(&sentence, " waited for ");
    if (finding->cause)
        phrase_cause(&sentence, layout->profile, finding->cause, &finding->object);
    else
        text_add(&sentence, "something that pmp does not know");
    if (finding->call)
        text_printf(&sentence, " (%s)", profile_string(layout->profile, finding->call));
    if (strchr(profile_string(layout->profile, finding->cause), ',') && !finding->call &&
        extent->is_standstill && layout->diagnosis->rounds > 1)
        text_add_char(&sentence, ',');
    spell_period(layout->diagnosis, extent, &sentence);
    if (!add_headline(layout, finding, sentence.data))
        return;

    struct why_lines *lines = layout->lines;
    why_add_waiters(lines, "waiting", &finding->waiters, extent->rounds, layout->most_rows);
    if (finding->is_io)
        why_add_names(lines, finding->activity == ACTIVITY_NETWORK ? "peer" : "file", finding,
                      layout->most_rows);
    if (finding->is_server_lock && finding->names.count > 1 && !finding->object.name)
        why_add_names(lines, "lock", finding, layout->most_rows);
    add_evidence(layout, finding);
    if (finding->is_stall || finding->waker.sum.waits)
        add_holders_and_waker(layout, finding);
    add_followers(layout, finding);
    why_add_stack(lines, "stack", finding->node);
}

static void add_deadlock(struct layout *layout, const struct finding *finding)
{
    AUTO_FREE struct text sentence = {0};
    text_add(&sentence, "A deadlock holds ");
    spell_subject(layout->diagnosis, finding->extent.threads, finding->extent.active, &sentence);
    text_add(&sentence, ", and will not end by itself");
    add_headline(layout, finding, sentence.data);
    size_t shown = MIN(finding->deadlock.count, why_room_for(layout->lines, MOST_DEADLOCKED_LOCKS));
    for (size_t i = 0; i < shown; i++) {
        const struct wait *wait = &finding->deadlock.items[i];
        AUTO_FREE struct text lock = {0}, holder = {0};
        phrase_object(&lock, layout->profile, &wait->object, NO_STRING);
        why_add(layout->lines, LINE_DETAIL, "lock", "%s", lock.data);
        phrase_holder(&holder, layout->profile, &wait->holder);
        text_add(&holder, ", which ");
        phrase_holder_state(&holder, layout->profile, &wait->holder);
        why_add(layout->lines, LINE_BLAME, phrase_role(HOLDER_KNOWN), "%s", holder.data);
        why_add_stack(layout->lines, "", wait->holder.node);
    }
    if (finding->deadlock.count > shown)
        why_add(layout->lines, LINE_DETAIL, "", "and %zu more locks; see -f waits",
                finding->deadlock.count - shown);
    add_followers(layout, finding);
}

static void add_running(struct layout *layout, const struct finding *finding)
{
    const struct profile *profile = layout->profile;
    const struct cpu_use *cpu = &finding->cpu;
    const struct extent *extent = &finding->extent;
    bool lacks_cpu = cpu->cause == CPU_THROTTLED || cpu->cause == CPU_STARVED;
    AUTO_FREE struct text sentence = {0};
    spell_subject(layout->diagnosis,
                  extent->threads * (lacks_cpu                   ? cpu->queued_share
                                     : cpu->cause == CPU_UNUSUAL ? 1
                                                                 : cpu->hot_share),
                  extent->active, &sentence);
    if (cpu->cause == CPU_THROTTLED)
        text_printf(&sentence, " waited for a CPU, throttled by a cgroup's quota of %g CPU%s",
                    cpu->quota, cpu->quota == 1 ? "" : "s");
    else if (cpu->cause == CPU_STARVED)
        text_add(&sentence, " waited for a CPU");
    else if (cpu->cause == CPU_UNUSUAL)
        text_add(&sentence, " used CPU");
    else if (cpu->cause == CPU_HOT_STATEMENT)
        text_add(&sentence, " used CPU for one statement");
    else
        text_printf(&sentence, " %s in %s",
                    profile_lacks(profile) & FACT_STATES ? "ran" : "used CPU",
                    profile_frame_name(profile, profile_node(profile, cpu->hot_node)->frame));
    spell_period(layout->diagnosis, extent, &sentence);
    if (cpu->is_starved && !lacks_cpu)
        text_printf(&sentence, ", and waited for a CPU %.0f%% of that time",
                    100 * cpu->queued_share);
    if (cpu->hot_statement && lacks_cpu)
        text_add(&sentence, "; most run one statement");
    if (!add_headline(layout, finding, sentence.data))
        return;

    struct why_lines *lines = layout->lines;
    why_add_waiters(lines, "running", &finding->waiters, extent->rounds, layout->most_rows);
    if (cpu->quota > 0)
        why_add(lines, LINE_DETAIL, "quota", "used up in %.0f%% of its periods",
                100 * cpu->throttled_share);
    if (cpu->quota > 0 || cpu->is_starved)
        why_add(lines, LINE_DETAIL, "CPUs", "these threads got %s, and could have used %s",
                spell_amount(extent->threads * (1 - cpu->queued_share)).text,
                spell_amount(extent->threads).text);
    add_evidence(layout, finding);
    why_add_stack(lines, "stack", cpu->hot_node);
}

static void spell_other(const struct profile *profile, const struct finding *finding,
                        struct text *text)
{
    if (finding->class == CLASS_RUNNING) {
        text_printf(text, "running%s%s", finding->remark ? ", for " : "",
                    finding->remark ? finding->remark : "");
    } else if (finding->cause) {
        text_add(text, "waiting for ");
        phrase_cause(text, profile, finding->cause, &finding->object);
    } else if (finding->waiters.count == 1 && finding->waiters.items->statement) {
        text_printf(text, "asleep in %s",
                    profile_string(profile, finding->waiters.items->statement));
    } else {
        text_add(text, finding->class == CLASS_EXPECTED ? "at rest in " : "asleep in ");
        phrase_telling_frames(text, profile, finding->node, OTHERS_STACK_COLUMNS);
    }
}

/* Adds a row each for the largest findings that have no headline. */
static void add_others(struct layout *layout)
{
    size_t rows = why_room_for(layout->lines,
                               layout->lines->list.count > LAST_DETAILED_LINE ? 1 : MOST_OTHERS),
           stalls = 0;
    const char *label = "also";
    VEC_FOR (finding, layout->diagnosis->findings) {
        double threads = diagnosis_threads(layout->diagnosis, finding->total.samples);
        if ((why_has_headline(layout->diagnosis, finding) &&
             stalls++ < why_room_for(layout->lines, MOST_STALLS)) ||
            finding->behind != NO_FINDING || threads < DIAGNOSIS_LEAST_THREADS || !rows)
            continue;
        rows--;
        AUTO_FREE struct text what = {0};
        spell_other(layout->profile, finding, &what);
        why_add(layout->lines, LINE_DETAIL, label, "%s x  %s", spell_amount(threads).text,
                what.data);
        bool has_waker = finding->waker.waking.waker.tid && has_room(layout);
        if (has_waker)
            why_add_waker(layout->lines, finding, false);
        label = has_waker ? "also" : "";
    }
}

static void add_idle(struct layout *layout)
{
    const struct diagnosis *diagnosis = layout->diagnosis;
    const struct idle_connections *idle = &diagnosis->idle_connections;
    uint64_t connections = (uint64_t)(idle->all + 0.5),
             open = (uint64_t)(idle->in_transaction + 0.5),
             others = (uint64_t)(diagnosis->idle_threads + 0.5);
    AUTO_FREE struct text who = {0};
    if (connections)
        text_printf(&who, "%" PRIu64 " connection%s%s", connections, plural(connections),
                    others ? " and " : "");
    if (others)
        text_printf(&who, "%" PRIu64 " %s%s%s", others, diagnosis->has_connections ? "helper " : "",
                    unit_of(diagnosis), plural(others));
    if (who.length)
        why_add(layout->lines, LINE_NOTE, NULL, "%s %s idle.", who.data,
                connections + others == 1 ? "is" : "are");
    if ((idle->limit || open > 1) && idle->user)
        why_add(layout->lines, LINE_NOTE, NULL, "Of those connections, %.0f are of %s.",
                idle->of_user, profile_string(layout->profile, idle->user));
    if (open && (diagnosis->verdict != VERDICT_STALL || open > 1))
        why_add(layout->lines, LINE_NOTE, NULL,
                "%" PRIu64 " %s idle in a transaction, the oldest for at least %s.", open,
                open == 1 ? "is" : "are", phrase_duration(idle->oldest).text);
    if (idle->limit)
        why_add(layout->lines, LINE_NOTE, NULL,
                "The connections are at or near their limit: max_connections is %" PRIu64 ".",
                idle->limit);
    if (idle->newcomers)
        why_add(layout->lines, LINE_NOTE, NULL,
                "At least %" PRIu64 " new connections came and went.", idle->newcomers);
}

static void add_limits(struct layout *layout)
{
    const struct diagnosis *diagnosis = layout->diagnosis;
    const struct runtime *runtime = diagnosis->limiting_runtime;
    unsigned limits = diagnosis->limits;
    const struct {
        bool applies;
        const char *sentence;
    } sentences[] = {
        {limits & LIMIT_NO_ROUNDS,
         "This source has only sums: it cannot tell how many threads, or for how long."},
        {limits & LIMIT_ONE_ROUND,
         "This is a single moment: it cannot tell for how long anything has lasted."},
        {limits & LIMIT_SEVERAL_RUNS,
         "These are means over several runs, which can hide a short stall."},
        {diagnosis->basis == BASIS_UNSEEN_WORK,
         "Root can read a running thread with no stop. Others can add --stop running, which may cut its system call short."},
        {runtime && (runtime->hides_tasks || diagnosis->verdict != VERDICT_CALM),
         runtime ? runtime->diagnosis_limit : NULL},
        {limits & LIMIT_ONLY_STACKS,
         "It has only stacks: it cannot tell statements, files or a lock's holder."},
        {layout->lacks_holder && (limits & LIMIT_ONLY_COUNTS),
         "Holders and connections stay on the hosts: ask a host's own store for those."},
        {layout->lacks_holder && (limits & LIMIT_NO_SESSIONS),
         "It cannot tell statements or connections: this run was recorded without them."}};
    for (size_t i = 0; i < COUNT_OF(sentences); i++)
        if (sentences[i].applies)
            why_add(layout->lines, LINE_LIMIT, NULL, "%s", sentences[i].sentence);
}

static struct why_lines lay_out(const struct diagnosis *diagnosis, struct why_lines lines)
{
    static const char *const without_stall[] = {
        [BASIS_IDLE] = "No stall: the threads are idle",
        [BASIS_AT_WORK] = "No stall: threads are at work, and nothing holds them up for long",
        [BASIS_UNKNOWN_WAITS] =
            "Cannot tell: the threads sleep most of the time, for no known cause",
        [BASIS_UNREAD] = "Cannot tell: the threads seem to rest, and yet requests go unread",
        [BASIS_UNSEEN_WORK] = "Cannot tell: threads run, but their stacks were not read",
        [BASIS_HIDDEN_TASKS] =
            "Cannot tell: no thread is held up, but the program's tasks are not threads",
        [BASIS_ONE_ROUND] = "Cannot tell: threads are at work, but were seen only once",
        [BASIS_NO_SAMPLES] = "Cannot tell: there are no samples of that time"};
    const struct profile *profile = diagnosis->profile;
    lines.profile = profile;
    if (diagnosis->basis == BASIS_SLOW_CALLS) {
        why_add(&lines, LINE_NOTE, NULL,
                "Cannot tell: these are %" PRIu64 " slow call%s, one a sample.", profile->samples,
                plural(profile->samples));
        why_add(&lines, LINE_NOTE, NULL,
                "Their stacks show who made them, and not whether they ran or waited.");
        return lines;
    }
    struct layout layout = {.diagnosis = diagnosis, .profile = profile, .lines = &lines};
    bool has_headline = false;
    VEC_FOR (finding, diagnosis->findings)
        has_headline |= why_has_headline(diagnosis, finding);
    if (!has_headline)
        add_headline(&layout, NULL, without_stall[diagnosis->basis]);
    VEC_FOR (finding, diagnosis->findings) {
        if (!why_has_headline(diagnosis, finding) ||
            layout.headlines == why_room_for(&lines, MOST_STALLS))
            continue;
        if (finding->class == CLASS_DEADLOCK)
            add_deadlock(&layout, finding);
        else if (finding->class == CLASS_RUNNING)
            add_running(&layout, finding);
        else
            add_waiting(&layout, finding);
    }
    add_others(&layout);
    add_idle(&layout);
    add_limits(&layout);
    return lines;
}

struct why_lines why_lay_out(const struct diagnosis *diagnosis, size_t width, bool wraps)
{
    return lay_out(diagnosis, (struct why_lines){.width = width, .wraps = wraps && width});
}

struct why_lines why_lay_out_in_full(const struct diagnosis *diagnosis)
{
    return lay_out(diagnosis, (struct why_lines){.width = INT32_MAX, .is_full = true});
}
