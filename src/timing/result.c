#include "timing/result.h"

#include "util/clock.h"
#include "util/spell.h"
#include "write/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_BAR = 40 };

void timing_result_deinit(struct timing_result *result)
{
    VEC_FOR (function, result->functions)
        free(function->remarks.data);
    free(result->functions.items);
}

static uint64_t count_between(const struct call_sums *sums, size_t first, size_t end)
{
    uint64_t count = 0;
    for (size_t i = first; i < end; i++)
        count += sums->buckets[i];
    return count;
}

static uint64_t count_timed(const struct timed_function *function)
{
    return count_between(&function->sums, 0, TIME_BUCKETS);
}

static uint64_t count_calls(const struct timed_function *function)
{
    return function->sums.begun - function->unfinished;
}

static uint64_t bucket_start(size_t bucket)
{
    size_t octave = MAX(bucket / OCTAVE, 1) - 1;
    return ((uint64_t)(bucket - octave * OCTAVE) << octave) * MICROSECOND / OCTAVE;
}

/* The time that this share of the calls did not exceed, to within a part in 64. */
static uint64_t percentile(const struct timed_function *function, unsigned percent)
{
    const struct call_sums *sums = &function->sums;
    uint64_t timed = count_timed(function), rank = (timed * percent + 99) / 100;
    size_t bucket = 0;
    for (uint64_t below = 0; (below += sums->buckets[bucket]) < rank && bucket + 1 < TIME_BUCKETS;)
        bucket++;
    uint64_t middle = (bucket_start(bucket) + bucket_start(bucket + 1)) / 2;
    return rank == timed ? sums->longest : MIN(middle, sums->longest);
}

/* In three digits or more, and as one field. */
static void add_time(struct table *table, uint64_t time)
{
    const char *unit = time < 999500 ? "us" : time < 999500000 ? "ms" : "s";
    double amount = (double)time / (*unit == 'u' ? 1e3 : *unit == 'm' ? 1e6 : 1e9);
    table_add(table, "%.*f%s", (amount < 99.95) + (amount < 9.995), amount, unit);
}

static void add_row(struct table *table, const struct timed_function *function, int64_t elapsed)
{
    const struct call_sums *sums = &function->sums;
    uint64_t timed = count_timed(function);
    double rate = (double)count_calls(function) * SECOND / (double)MAX(elapsed, 1);
    AUTO_FREE struct text name = {0};
    text_add_clean(&name, function->name);
    table_add(table, "%s", name.data);
    table_add(table, "%" PRIu64, count_calls(function));
    table_add(table, "%.*f", rate > 0 && rate < 99.95, rate);
    uint64_t times[] = {sums->total,
                        sums->exclusive,
                        sums->sum / MAX(timed, 1),
                        percentile(function, 50),
                        percentile(function, 99),
                        sums->longest};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (timed)
            add_time(table, times[i]);
        else
            table_add(table, "%s", "");
}

static void add_histogram(struct text *lines, const struct call_sums *sums)
{
    uint64_t counts[OCTAVES], most = 0;
    size_t first = OCTAVES, last = 0;
    for (size_t i = 0; i < OCTAVES; i++) {
        counts[i] = count_between(sums, i * OCTAVE, (i + 1) * OCTAVE);
        most = MAX(most, counts[i]);
        first = counts[i] ? MIN(first, i) : first;
        last = counts[i] ? i : last;
    }
    for (size_t i = first; most && i <= last; i++) {
        /* Of a long gap, only the ends are shown. */
        if (!counts[i] && !counts[i - 1] && !counts[i + 1]) {
            text_add(lines, counts[i - 2] ? "     ...\n" : "");
            continue;
        }
        int length = (int)((counts[i] * LONGEST_BAR + most - 1) / most);
        text_printf(lines, "%8s - %-8s %10" PRIu64 "%s%.*s\n",
                    i ? spell_time((int64_t)bucket_start(i * OCTAVE)).text : "0",
                    spell_time((int64_t)bucket_start((i + 1) * OCTAVE)).text, counts[i],
                    length ? "  " : "", length, "########################################");
    }
}

static void add_count(struct text *lines, uint64_t count, const char *words)
{
    if (count)
        text_printf(lines, "%" PRIu64 " %s\n", count, words);
}

static void write_details(const struct printout *out, const struct timed_function *function)
{
    const struct call_sums *sums = &function->sums;
    uint64_t untimed = count_calls(function) - MIN(count_calls(function), count_timed(function));
    AUTO_FREE struct text lines = {0}, name = {0};
    add_histogram(&lines, sums);
    add_count(&lines, sums->unmatched - MIN(sums->unmatched, sums->overflowed),
              "more had begun before the start.");
    AUTO_FREE char *lasting = xasprintf("more had not ended at the end, after up to %s.",
                                        spell_time(function->oldest).text);
    add_count(&lines, function->unfinished - function->doubtful, lasting);
    add_count(&lines, function->doubtful,
              "more had not ended at the end, or had been left by a panic or exception.");
    add_count(&lines, function->throughout, "more had begun before the start, and never ended.");
    add_count(&lines, untimed - MIN(untimed, sums->overflowed),
              "of the calls never returned, as after an exception, longjmp or exit; no time.");
    add_count(&lines, sums->overflowed, "of the calls came while too many were open; no time.");
    add_count(&lines, sums->cut_short,
              "of the calls are timed only up to a tail call that pmp could not follow.");
    text_add(&lines, function->remarks.data ? function->remarks.data : "");
    if (!lines.length)
        return;
    text_add_clean(&name, function->name);
    printout_styled(out, STYLE_HEADING, "\nCalls of %s:\n", name.data);
    char *rest = lines.data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        fprintf(out->stream, "  %s\n", line);
}

void timing_result_write(const struct printout *out)
{
    const struct timing_result *result = out->timing;
    CLEANUP(table_deinit) struct table table;
    table_init(&table, "<>>>>>>>>",
               "function|calls|calls/s|total|exclusive|mean|median|p99|longest");
    VEC_FOR (function, result->functions)
        add_row(&table, function, result->elapsed);
    table_write(&table, out);
    VEC_FOR (function, result->functions)
        write_details(out, function);
    fprintf(out->stream,
            "\nTimed for %s in %zu process%s. The probes took about %.1f%% of a CPU.\n",
            spell_time(result->elapsed).text, result->processes, result->processes == 1 ? "" : "es",
            100.0 * (double)result->spent / (double)MAX(result->elapsed, 1));
    AUTO_FREE struct text lines = {0};
    add_count(&lines, result->late_processes,
              "of those joined meanwhile, and their first calls were missed.");
    add_count(&lines, result->forks - MIN(result->forks, result->late_processes),
              "more were born meanwhile, and were not timed.");
    if (result->has_late_code)
        text_add(
            &lines,
            "Some of the functions were loaded meanwhile, and their first calls were missed.\n");
    fputs(lines.data ? lines.data : "", out->stream);
}
