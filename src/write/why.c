/* One screen on what is wrong, and who is to blame. Its first line is the main finding. */
#include "write/writers.h"

#include "analysis/cpu_use.h"
#include "write/remarks.h"

#include <stdlib.h>

/* So that all fits 24 lines, a finding that begins further down has only its first. */
enum { LAST_DETAILED_LINE = 13, MOST_FINDINGS = 4 };

/* A waker is worth naming if the waits that it ended had this share of the samples. With the larger
 * share, there is no more need for suspects. */
#define NOTABLE_SHARE 0.2
#define DECISIVE_SHARE 0.5

struct report {
    const struct printout *out;
    const struct profile *profile;
    struct troubles troubles;
    struct cpu_use cpu;
    int64_t elapsed;        /* of all runs, or 0 if that is not known */
    bool has_rounds;        /* otherwise it can count only samples, and not threads */
    bool lacks_holder;      /* a finding about a lock could name nobody */
    size_t findings, lines; /* written so far */
};

static const struct trouble *end_of_chain(const struct report *report, const struct trouble *root)
{
    const struct trouble *end = root + 1, *list = report->troubles.list.items;
    while (end < list + report->troubles.list.count && end->behind != NO_TROUBLE)
        end++;
    return end;
}

static bool is_one(double threads)
{
    return strcmp(spell_amount(threads).text, "1") == 0;
}

/* As in "6 of 7 active threads". */
static void spell_subject(const struct report *report, const struct extent *extent,
                          struct text *text)
{
    text_printf(text, "%s of %s active %s%s", spell_amount(extent->threads).text,
                spell_amount(extent->active).text, report->has_rounds ? "thread" : "sample",
                is_one(extent->active) ? "" : "s");
}

static void spell_period(const struct report *report, const struct extent *extent,
                         struct text *text)
{
    const struct profile *profile = report->profile;
    if (profile->rounds < 2 || !report->has_rounds)
        return;
    /* Their times overlap, so the sum is no length of anything. */
    if (profile_run_count(profile) > 1 && profile->runs.items[0].id &&
        !profile_only_host(profile)) {
        text_printf(text, ", on average over %zu runs of several hosts",
                    profile_run_count(profile));
        return;
    }
    AUTO_FREE char *all = report->elapsed
                              ? xstrdup(phrase_duration(report->elapsed).text)
                              : xasprintf("%llu rounds", (unsigned long long)profile->rounds);
    double share = (double)extent->rounds / (double)profile->rounds;
    if (extent->is_standstill)
        text_printf(text, " for the whole %s", all);
    else if (extent->is_whole)
        text_printf(text, ", on average over %s", all);
    else if (extent->is_vague)
        text_printf(text, ", on average over %s, and more in a part of that", all);
    else if (extent->time)
        text_printf(text, " for about %s of the %s", phrase_duration(extent->time).text, all);
    else
        text_printf(text, " in %.0f%% of the %s", 100 * share, all);
}

/* Returns whether there is room for its details. */
static bool write_headline(struct report *report, const char *sentence)
{
    bool has_room = report->lines < LAST_DETAILED_LINE;
    if (report->findings++ && has_room) {
        fputc('\n', report->out->stream);
        report->lines++;
    }
    printout_styled(report->out, STYLE_HEADING, "%s.", sentence);
    fputc('\n', report->out->stream);
    report->lines +=
        1 + (report->out->terminal.width ? strlen(sentence) / report->out->terminal.width : 0);
    return has_room;
}

static struct remarks remarks_for(struct report *report, const struct extent *extent)
{
    return (struct remarks){report->out, extent->rounds, report->findings == 1 ? 2 : 1,
                            &report->lines};
}

static void spell_cause(const struct profile *profile, const struct trouble *trouble,
                        const struct parties *parties, struct text *text)
{
    struct object object = trouble->object;
    if (parties->is_server_lock && parties->names.count == 1)
        object = (struct object){.kind = WAIT_SERVER_LOCK, .name = parties->names.items[0]};
    phrase_cause(text, profile, trouble->cause, &object);
}

static void remark_on_followers(const struct report *report, const struct remarks *remarks,
                                const struct trouble *root)
{
    const struct trouble *end = MIN(end_of_chain(report, root), root + 1 + remarks->most_rows);
    for (const struct trouble *trouble = root + 1; trouble < end; trouble++) {
        AUTO_FREE struct text cause = {0};
        CLEANUP(parties_deinit) struct parties parties;
        parties_init(&parties, report->profile, trouble->tallies.items, trouble->tallies.count);
        spell_cause(report->profile, trouble, &parties, &cause);
        remark(remarks, "held up", "%s more wait for %s:",
               spell_amount((double)trouble->own.samples / (double)remarks->rounds).text,
               cause.data);
        remark_on_crowds(&(struct remarks){remarks->out, remarks->rounds, 1, remarks->lines}, "",
                         &parties);
    }
}

/* One connection or thread if there is such a one, or else one place. It may be all zeros. */
static struct waker_group find_main_waker(const struct profile *profile,
                                          const struct trouble *trouble,
                                          enum waker_grouping *grouping)
{
    static const enum waker_grouping groupings[] = {WAKERS_BY_ORIGIN, WAKERS_BY_PLACE};
    struct waker_group best = {0};
    double samples = (double)trouble->own.samples;
    for (size_t i = 0;
         i < COUNT_OF(groupings) && (double)best.sum.samples < DECISIVE_SHARE * samples; i++) {
        AUTO_FREE waker_list wakers =
            wakers_gather(profile, trouble->tallies.items, trouble->tallies.count, groupings[i]);
        if (wakers.count && wakers.items->sum.samples > best.sum.samples &&
            (double)wakers.items->sum.samples >= NOTABLE_SHARE * samples) {
            best = *wakers.items;
            *grouping = groupings[i];
        }
    }
    return best;
}

/* Such a one only passed the lock on, in a chain whose start was not seen. */
static bool is_among_waiters(const struct profile *profile, const struct parties *parties,
                             const struct waker *waker)
{
    uint64_t connection = profile_session(profile, waker->session)->connection;
    VEC_FOR (crowd, parties->crowds)
        if (connection ? VEC_FIND(crowd->connections, connection)
                       : VEC_FIND(crowd->threads, (uint64_t)waker->tid))
            return true;
    return false;
}

static void remark_on_blame(struct report *report, const struct remarks *remarks,
                            const struct trouble *trouble, const struct parties *parties)
{
    enum waker_grouping grouping = WAKERS_BY_ORIGIN;
    struct waker_group waker = find_main_waker(report->profile, trouble, &grouping);
    bool is_decisive = waker.waking.waker.tid &&
                       !is_among_waiters(report->profile, parties, waking_origin(&waker.waking)) &&
                       (double)waker.sum.samples >= DECISIVE_SHARE * (double)trouble->own.samples;
    bool has_room = report->lines < LAST_DETAILED_LINE;
    bool lacks_holder = trouble->activity == ACTIVITY_LOCK &&
                        !remark_on_holders(remarks, parties, trouble->own.samples, !is_decisive);
    if (lacks_holder && !is_decisive) {
        remark(remarks, "holder", "not known");
        report->lacks_holder = true;
    }
    /* Far down the screen, a waker gets only the line that it has saved. */
    if (waker.sum.waits && (has_room || (lacks_holder && is_decisive)))
        remark_on_waker(remarks, &waker, grouping, has_room);
}

static void write_waiting(struct report *report, const struct trouble *trouble)
{
    const struct profile *profile = report->profile;
    struct extent extent = troubles_measure_closely(&report->troubles, trouble, false);
    CLEANUP(parties_deinit) struct parties parties;
    parties_init(&parties, profile, trouble->tallies.items, trouble->tallies.count);
    const struct context *first = &profile_tally(profile, trouble->tallies.items[0])->context;
    AUTO_FREE struct text sentence = {0};
    spell_subject(report, &extent, &sentence);
    text_add(&sentence, profile->rounds < 2 || !report->has_rounds
                            ? is_one(extent.threads) ? " waits for " : " wait for "
                        : !extent.is_standstill  ? " waited for "
                        : is_one(extent.threads) ? " has waited for "
                                                 : " have waited for ");
    spell_cause(profile, trouble, &parties, &sentence);
    if (profile_wait(profile, first->wait)->object.kind == WAIT_SYNC)
        text_printf(&sentence, " (%s)", profile_string(profile, first->syscall));
    spell_period(report, &extent, &sentence);
    if (!write_headline(report, sentence.data))
        return;

    struct remarks remarks = remarks_for(report, &extent);
    remark_on_crowds(&remarks, "waiting", &parties);
    if (trouble->activity != ACTIVITY_LOCK &&
        wait_is_for_io(profile_wait(profile, first->wait)->object.kind) &&
        first->state != STATE_STOPPED)
        remark_on_names(&remarks, trouble->activity == ACTIVITY_NETWORK ? "peer" : "file",
                        &parties);
    if (parties.is_server_lock && parties.names.count > 1)
        remark_on_names(&remarks, "lock", &parties);
    remark_on_blame(report, &remarks, trouble, &parties);
    remark_on_followers(report, &remarks, trouble);
    remark_on_stack(&remarks, "stack", parties.node);
}

static void write_deadlock(struct report *report, const struct trouble *trouble)
{
    const struct profile *profile = report->profile;
    struct extent extent = troubles_measure(&report->troubles, &trouble->held_up);
    AUTO_FREE struct text sentence = {0}, line = {0};
    text_add(&sentence, "A deadlock holds ");
    spell_subject(report, &extent, &sentence);
    text_add(&sentence, ", and will not end by itself");
    write_headline(report, sentence.data);
    struct remarks remarks = remarks_for(report, &extent);
    CLEANUP(intern_deinit) struct intern seen = {0};
    VEC_FOR (tally, trouble->tallies) {
        const struct wait *wait =
            profile_wait(profile, profile_tally(profile, *tally)->context.wait);
        bool is_new;
        intern_slot(&seen, &wait->object, sizeof(wait->object), &is_new);
        if (!is_new || seen.count > MOST_FINDINGS)
            continue;
        text_cut(&line, 0);
        phrase_object(&line, profile, &wait->object, NO_STRING);
        remark(&remarks, "lock", "%s", line.data);
        text_cut(&line, 0);
        phrase_holder(&line, profile, &wait->holder);
        text_add(&line, ", which ");
        phrase_holder_doing(&line, profile, &wait->holder);
        remark(&remarks, "held by", "%s", line.data);
        remark_on_stack(&remarks, "", wait->holder.node);
    }
    if (seen.count > MOST_FINDINGS)
        remark(&remarks, "", "and %u more locks; see -f waits", seen.count - MOST_FINDINGS);
    remark_on_followers(report, &remarks, trouble);
}

static void spell_running(const struct report *report, struct extent extent, struct text *sentence)
{
    const struct cpu_use *cpu = &report->cpu;
    const struct profile *profile = report->profile;
    bool leads_with_queue =
        cpu->quota > 0 || (cpu->is_starved && (!cpu->hot_statement ||
                                               extent.threads * (1 - cpu->queued_share) < 0.45));
    extent.threads *= leads_with_queue ? cpu->queued_share : cpu->hot_share;
    spell_subject(report, &extent, sentence);
    if (cpu->quota > 0)
        text_printf(sentence, " waited for a CPU, throttled by a cgroup's quota of %g CPU%s",
                    cpu->quota, cpu->quota == 1 ? "" : "s");
    else if (leads_with_queue)
        text_add(sentence, " waited for a CPU");
    else if (cpu->hot_statement)
        text_add(sentence, " used CPU for one statement");
    else
        text_printf(sentence, " %s in %s",
                    profile_lacks(profile) & FACT_STATES ? "ran" : "used CPU",
                    profile_frame_name(profile, profile_node(profile, cpu->hot_node)->frame));
    spell_period(report, &extent, sentence);
    if (cpu->is_starved && !leads_with_queue)
        text_printf(sentence, ", and waited for a CPU %.0f%% of that time",
                    100 * cpu->queued_share);
    if (cpu->hot_statement && leads_with_queue)
        text_add(sentence, "; most run one statement");
}

static void write_running(struct report *report, const struct trouble *trouble)
{
    const struct cpu_use *cpu = &report->cpu;
    struct extent extent = troubles_measure_closely(&report->troubles, trouble, true);
    CLEANUP(parties_deinit) struct parties parties;
    parties_init(&parties, report->profile, trouble->tallies.items, trouble->tallies.count);
    AUTO_FREE struct text sentence = {0};
    spell_running(report, extent, &sentence);
    if (!write_headline(report, sentence.data))
        return;

    struct remarks remarks = remarks_for(report, &extent);
    remark_on_crowds(&remarks, "running", &parties);
    if (cpu->quota > 0)
        remark(&remarks, "quota", "used up in %.0f%% of its periods", 100 * cpu->throttled_share);
    if (cpu->quota > 0 || cpu->is_starved)
        remark(&remarks, "CPUs", "these threads got %s, and could have used %s",
               spell_amount(extent.threads * (1 - cpu->queued_share)).text,
               spell_amount(extent.threads).text);
    if (cpu->hot_node != NO_NODE)
        remark_on_stack(&remarks, "stack", cpu->hot_node);
}

static bool is_stall(const struct report *report, const struct trouble *trouble)
{
    return trouble->activity == ACTIVITY_RUNNING ? cpu_use_is_stall(&report->cpu)
                                                 : troubles_is_stall(&report->troubles, trouble);
}

static double mean(const struct report *report, uint64_t samples)
{
    return (double)samples / (double)(report->has_rounds ? report->profile->rounds : 1);
}

static void write_calm(struct report *report)
{
    uint64_t active = report->troubles.active.samples, unexplained = 0;
    VEC_FOR (trouble, report->troubles.list)
        if (!trouble->cause && trouble->activity != ACTIVITY_RUNNING)
            unexplained += trouble->own.samples;
    AUTO_FREE char *sentence =
        mean(report, active) < 0.05 ? xstrdup("No stall: the threads are idle")
        : mean(report, unexplained) >= 0.5
            ? xstrdup("No stall found: no lock, disk, client or CPU is seen to hold threads up")
        : report->profile->rounds < 2
            ? xstrdup("No stall found: threads are at work, and none is seen to be held up")
            : xstrdup("No stall: threads are at work, and nothing holds them up for long");
    write_headline(report, sentence);
}

/* Those that are neither idle nor part of a finding. */
static void write_others(struct report *report, const struct trouble *first_unwritten)
{
    struct remarks remarks = {report->out, report->has_rounds ? report->profile->rounds : 1, 1,
                              &report->lines};
    size_t rows = 0, most = report->lines > LAST_DETAILED_LINE ? 1 : 3;
    bool follows_waker = false;
    VEC_FOR (trouble, report->troubles.list) {
        double threads = mean(report, trouble->held_up.samples);
        if (trouble->behind != NO_TROUBLE || threads < 0.05 ||
            (trouble < first_unwritten && is_stall(report, trouble)) || rows++ >= most)
            continue;
        CLEANUP(parties_deinit) struct parties parties;
        parties_init(&parties, report->profile, trouble->tallies.items, trouble->tallies.count);
        AUTO_FREE struct text what = {0};
        if (trouble->activity == ACTIVITY_RUNNING) {
            text_add(&what, "running");
        } else if (trouble->cause) {
            text_add(&what, "waiting for ");
            spell_cause(report->profile, trouble, &parties, &what);
        } else if (parties.crowds.count == 1 && parties.crowds.items[0].statement) {
            text_printf(&what, "asleep in %s",
                        profile_string(report->profile, parties.crowds.items[0].statement));
        } else {
            text_add(&what, "asleep, perhaps idle, as in ");
            phrase_telling_frames(&what, report->profile, parties.node, 40);
        }
        remark(&remarks, rows == 1 || follows_waker ? "also" : "", "%s x  %s",
               spell_amount(threads).text, what.data);
        enum waker_grouping grouping = WAKERS_BY_ORIGIN;
        struct waker_group waker = find_main_waker(report->profile, trouble, &grouping);
        follows_waker = waker.waking.waker.tid && report->lines < LAST_DETAILED_LINE;
        if (follows_waker)
            remark_on_waker(&remarks, &waker, grouping, false);
    }
}

static void write_idle(const struct report *report)
{
    const struct profile *profile = report->profile;
    uint64_t samples[2] = {0};
    bool has_connections = false;
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        bool is_connection = profile_session(profile, context->session)->connection != 0;
        has_connections |= is_connection;
        if (context->activity == ACTIVITY_IDLE)
            samples[is_connection] += profile_count(profile, id);
    }
    unsigned long long others = (unsigned long long)(mean(report, samples[0]) + 0.5),
                       connections = (unsigned long long)(mean(report, samples[1]) + 0.5);
    FILE *stream = report->out->stream;
    if (connections)
        fprintf(stream, "%llu connection%s%s", connections, plural(connections),
                others ? " and " : "");
    if (others)
        fprintf(stream, "%llu %s%s%s", others, has_connections ? "helper " : "",
                report->has_rounds ? "thread" : "sample", plural(others));
    if (connections + others)
        fprintf(stream, " %s idle.\n", connections + others == 1 ? "is" : "are");
}

static void write_limit(const struct report *report, const char *sentence)
{
    printout_styled(report->out, STYLE_FAINT, "%s", sentence);
    fputc('\n', report->out->stream);
}

static bool has_goroutines(const struct profile *profile)
{
    for (uint32_t frame = 0; frame < profile->frames.count; frame++)
        if (strcmp(profile_frame_name(profile, frame), "runtime.sysmon") == 0)
            return true;
    return false;
}

static void write_limits(const struct report *report)
{
    const struct profile *profile = report->profile;
    const struct run *run = profile->runs.items;
    if (!report->has_rounds)
        write_limit(report,
                    "This source has only sums: it cannot tell how many threads, or for how long.");
    else if (profile->rounds == 1)
        write_limit(report,
                    "This is a single moment: it cannot tell for how long anything has lasted.");
    else if (profile_run_count(profile) > 1 && run->id)
        write_limit(report, "These are means over several runs, which can hide a short stall.");
    if (has_goroutines(profile))
        write_limit(report,
                    "A goroutine that waits has no thread: it cannot tell whether any is stuck.");
    if (profile_lacks(profile) & FACT_WAITS)
        write_limit(report,
                    "It has only stacks: it cannot tell statements, files or a lock's holder.");
    else if (run && run->is_from_fleet && report->lacks_holder)
        write_limit(report,
                    "Holders and connections stay on the hosts: ask a host's own store for those.");
    else if (run && run->id && profile->sessions.count == 1 && report->lacks_holder)
        write_limit(report,
                    "It cannot tell statements or connections: record with --queries for those.");
}

static bool has_only_calls(const struct profile *profile)
{
    VEC_FOR (run, profile->runs)
        if (strcmp(profile_string(profile, run->settings), RUN_OF_SLOW_CALLS) != 0)
            return false;
    return profile->runs.count > 0;
}

void write_why(const struct printout *out)
{
    const struct profile *profile = out->profile;
    if (has_only_calls(profile)) {
        fprintf(out->stream,
                "%llu slow call%s, one a sample.\n"
                "Their stacks show who made them, and not whether they ran or waited.\n",
                (unsigned long long)profile->samples, plural(profile->samples));
        return;
    }
    struct report report = {.out = out,
                            .profile = profile,
                            .has_rounds =
                                profile->rounds && !(profile_lacks(profile) & FACT_ROUNDS)};
    VEC_FOR (run, profile->runs)
        report.elapsed += MIN(run->elapsed, INT64_MAX - report.elapsed);
    troubles_init(&report.troubles, profile);
    const struct trouble *unwritten = report.troubles.list.items;
    VEC_FOR (trouble, report.troubles.list) {
        if (trouble->activity == ACTIVITY_RUNNING)
            report.cpu = cpu_use_examine(&report.troubles, trouble);
        if (report.findings == MOST_FINDINGS)
            continue;
        unwritten = trouble + 1;
        if (trouble->behind != NO_TROUBLE || !is_stall(&report, trouble))
            continue;
        if (trouble->is_deadlock)
            write_deadlock(&report, trouble);
        else if (trouble->activity == ACTIVITY_RUNNING)
            write_running(&report, trouble);
        else
            write_waiting(&report, trouble);
    }
    if (!report.findings)
        write_calm(&report);
    write_others(&report, unwritten);
    write_idle(&report);
    write_limits(&report);
    troubles_deinit(&report.troubles);
}
