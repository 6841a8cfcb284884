/* A row for each thread: its states, its use of a CPU, and how long it queued for one. */
#include "write/writers.h"

#include "util/clock.h"
#include "util/spell.h"
#include "write/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BAR_WIDTH = 40 };
/* A thread is starved if it was queued for one part in so many of the time, and for one in so many
 * of the time that it had a CPU. A busy host gives every thread a little less than that. */
enum { QUEUED_OF_WATCHED = 10, QUEUED_OF_ON_CPU = 4 };
/* It takes so many samples to say that a thread was always runnable. */
enum { FEWEST_TO_JUDGE = 5 };

struct row {
    struct thread_id id;
    uint32_t name;
    uint64_t name_samples, samples, by_state[STATE_COUNT];
    struct usage usage;
};
typedef VEC(struct row) row_list;

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = COMPARE(b->usage.on_cpu + b->usage.queued, a->usage.on_cpu + a->usage.queued);
    if (!order)
        order = COMPARE(a->by_state[STATE_SLEEPING], b->by_state[STATE_SLEEPING]);
    return order                    ? order
           : a->id.pid != b->id.pid ? COMPARE(a->id.pid, b->id.pid)
                                    : COMPARE(a->id.tid, b->id.tid);
}

static void gather(const struct profile *profile, row_list *rows)
{
    CLEANUP(intern_deinit) struct intern ids = {0};
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        struct thread_id thread = {context->pid, context->tid};
        uint32_t place = intern_add(&ids, &thread, sizeof(thread)),
                 usage = intern_find(&profile->usages, &thread, sizeof(thread));
        if (place >= rows->count)
            VEC_PUSH(*rows, (struct row){.id = thread});
        struct row *row = &rows->items[place];
        uint64_t samples = profile_count(profile, id);
        row->samples += samples;
        row->by_state[context->state] += samples;
        if (samples > row->name_samples) {
            row->name = context->name;
            row->name_samples = samples;
        }
        if (usage != INTERN_NONE)
            row->usage = *(const struct usage *)intern_value(&profile->usages, usage);
    }
    VEC_SORT(*rows, compare_rows);
}

static const char *verdict_on(const struct row *row)
{
    const struct usage *usage = &row->usage;
    /* The kernel counts a wait for a CPU only when it ends, and so misses the worst. Those show as
     * threads that are always runnable, and yet had a CPU for under a quarter of the time. */
    if (row->samples >= FEWEST_TO_JUDGE && row->by_state[STATE_RUNNING] == row->samples &&
        usage->on_cpu < usage->watched / 4)
        return "starved";
    if (usage->queued >= usage->watched / QUEUED_OF_WATCHED &&
        usage->queued >= usage->on_cpu / QUEUED_OF_ON_CPU)
        return "starved";
    return usage->on_cpu >= usage->watched / 2 ? "busy" : "";
}

static void add_share(struct table *table, uint64_t part, uint64_t whole, int digits)
{
    table_add(table, "%.*f%%", digits, MIN(100 * (double)part / (double)whole, 100));
}

static void add_row(struct table *table, const struct profile *profile, const struct row *row)
{
    const struct usage *usage = &row->usage;
    table_add(table, "%d", row->id.tid);
    table_add(table, "%s", profile_string(profile, row->name));
    for (size_t state = STATE_RUNNING; state < STATE_COUNT; state++)
        add_share(table, row->by_state[state], row->samples, 0);
    if (!usage->watched) {
        for (int i = 0; i < 4; i++)
            table_add(table, "-");
        return;
    }
    add_share(table, usage->on_cpu, usage->watched, 1);
    if (!usage->slices && !usage->on_cpu && row->by_state[STATE_RUNNING])
        table_add(table, "-");
    else
        add_share(table, usage->queued, usage->watched, 1);
    table_add(table, "%s",
              usage->slices ? spell_time((int64_t)(usage->queued / usage->slices)).text : "");
    table_add(table, "%s", verdict_on(row));
}

/* This counts each wait for a CPU if BPF captured the run, and otherwise each thread's mean between
 * two rounds. The two do not add up, so of runs of both kinds it shows only the former. */
static void write_histogram(const struct printout *out, const row_list *rows)
{
    uint64_t counts[DELAY_BUCKETS] = {0}, most = 0, watched = 0;
    size_t first = DELAY_BUCKETS, last = 0;
    bool are_single = false, has_means = false;
    VEC_FOR (row, *rows)
        are_single |= row->usage.has_single_delays;
    VEC_FOR (run, out->profile->runs)
        has_means |= !run_has_single_delays(run);
    VEC_FOR (row, *rows) {
        watched |= row->usage.watched;
        if (row->usage.has_single_delays != are_single)
            continue;
        for (size_t i = 0; i < DELAY_BUCKETS; i++) {
            counts[i] += row->usage.delays[i];
            most = MAX(most, counts[i]);
            first = counts[i] ? MIN(first, i) : first;
            last = counts[i] ? MAX(last, i) : last;
        }
    }
    if (!most) {
        fputs(watched ? "\nNo thread was given a CPU anew between two rounds, so there is no "
                        "run-queue delay.\n"
                      : "\nCPU use and run-queue delay are unknown: they need two rounds, and the "
                        "kernel's schedstat.\n",
              out->stream);
        return;
    }
    fputc('\n', out->stream);
    printout_styled(out, STYLE_HEADING, "Run-queue delay: %s",
                    !are_single ? "each thread's mean between two rounds, not single waits"
                    : has_means ? "each wait for a CPU, in the runs that were captured by BPF"
                                : "each wait for a CPU");
    fprintf(out->stream, "\n%20s %8s\n", "microseconds", are_single ? "waits" : "means");
    for (size_t i = first; i <= last; i++) {
        AUTO_FREE char *range = i + 1 == DELAY_BUCKETS
                                    ? xasprintf("%u and more", 1U << i >> 1)
                                    : xasprintf("%u to %u", 1U << i >> 1, 1U << i);
        fprintf(out->stream, "%20s %8" PRIu64 "%s", range, counts[i], counts[i] ? " " : "");
        for (uint64_t k = 0; k * most < counts[i] * BAR_WIDTH; k++)
            fputs(out->terminal.unicode ? "█" : "#", out->stream);
        fputc('\n', out->stream);
    }
}

void write_threads(const struct printout *out)
{
    AUTO_FREE row_list rows = {0};
    gather(out->profile, &rows);
    CLEANUP(table_deinit) struct table table;
    table_init(&table, "><>>>>>>><", "tid|name|run|sleep|disk|stop|cpu|queued|delay|verdict");
    VEC_FOR (row, rows)
        add_row(&table, out->profile, row);
    table_write(&table, out);
    write_histogram(out, &rows);
}
