/*
 * Has the engine add up many runs. Time is cut into a few spans, and each comes as one run that
 * stands for all in it. A difference thus still sees how the counts vary, and the page has a
 * timeline.
 */
#include "store/clickhouse/hooks.h"

#include "store/clickhouse/dictionary.h"
#include "store/clickhouse/select.h"
#include "store/clickhouse/tables.h"

#include <inttypes.h>
#include <stdlib.h>

/* Up to this many runs are read one by one, which gives just what a local store would. */
enum { FEW_RUNS = 500 };
/* Twenty spans fill over half of a count's batches, however they fall, as a comparison needs. */
enum { SPANS = 20, SPANS_OF_TIMELINE = 48, SPANS_OF_LOADS = 240 };

struct summing {
    struct dictionary *dictionary;
    char *runs; /* what follows WHERE */
    int64_t first, length;
    size_t count;
    struct run *spans;
};

static char *spell_span(const struct summing *summing, int64_t count)
{
    return xasprintf("toUInt8(intDiv(started - %" PRId64 ", %" PRId64 "))", summing->first,
                     summing->length / count + 1);
}

/* As tables_add_run_columns(), for a group of runs. A string that differs among them is empty. */
static char *spell_sums(void)
{
    struct text sql = {0};
    for (const struct run_column *column = run_columns;
         column < run_columns + COUNT_OF(run_columns); column++)
        if (column->sum)
            text_printf(&sql, "%s(%s), ", column->sum, column->name);
        else
            text_printf(&sql, "if(min(%1$s) = max(%1$s), min(%1$s), ''), ", column->name);
    text_add(&sql, "max(uid)");
    for (int i = 0; i < 2; i++)
        text_printf(&sql, ", arrayMap(x -> toUInt32(least(x, 4294967295)), sumForEach(%s))",
                    i ? "delays" : "cpu_use");
    return sql.data;
}

static struct run *take_span(const struct summing *summing, struct cursor *row)
{
    size_t place = cursor_number(row, 1);
    if (place >= summing->count)
        rows_fail_as_corrupt(row->store);
    return &summing->spans[place % summing->count];
}

static void fetch_spans(struct summing *summing, const char *span)
{
    struct store *store = summing->dictionary->store;
    AUTO_FREE char *sums = spell_sums();
    AUTO_FREE struct text answer = {0};
    client_select(
        store, &answer,
        "SELECT %s AS span, %s, count(), max(started + intDiv(elapsed, 1000)) FROM runs FINAL WHERE %s GROUP BY span",
        span, sums, summing->runs);
    for (struct cursor row = cursor_on(store, &answer); cursor_has_more(&row);) {
        struct run *run = take_span(summing, &row);
        *run = cursor_run(&row, summing->dictionary->profile);
        run->sum.runs = cursor_amount(&row, LATEST);
        run->sum.ended = cursor_amount(&row, LATEST);
    }
}

struct sum_row {
    struct run *span;
    uint64_t hash;
    struct count count;
    int64_t rounds;
    uint32_t host;
};

static struct sum_row read_sum(const struct summing *summing, struct cursor *row)
{
    struct sum_row sum = {.span = take_span(summing, row)};
    sum.hash = cursor_number(row, sizeof(sum.hash));
    sum.count.samples = (uint64_t)cursor_amount(row, INT64_C(1) << 48);
    sum.count.persistence = (uint64_t)cursor_amount(row, LATEST);
    sum.count.batches[0] = (uint32_t)MIN(sum.count.samples, UINT32_MAX);
    sum.rounds = cursor_amount(row, UINT32_MAX);
    if (summing->dictionary->details & LOAD_HOSTS)
        sum.host = cursor_string(row, summing->dictionary->profile);
    return sum;
}

/* Runs arrive all the time, so the rounds are counted in the same pass as the samples. */
static void add_span(struct profile *profile, struct run span, int64_t rounds, uint64_t samples)
{
    if (rounds != span.rounds && span.rounds)
        span.elapsed = (int64_t)MIN((double)span.elapsed / (double)span.rounds * (double)rounds,
                                    (double)LATEST);
    span.rounds = MIN(rounds, UINT32_MAX - 1);
    span.samples = (int64_t)samples;
    profile_add_rounds(profile, &(struct batching){.stride = 1, .rounds = {(uint32_t)span.rounds}});
    profile_end_tick(profile, span.started, (uint64_t)span.rounds);
    VEC_PUSH(profile->runs, span);
}

static void fetch_counts(struct summing *summing, const char *span)
{
    struct dictionary *dictionary = summing->dictionary;
    struct profile *profile = dictionary->profile;
    const char *host = dictionary->details & LOAD_HOSTS ? ", host" : "";
    AUTO_FREE struct text answer = {0};
    client_select(
        dictionary->store, &answer,
        "SELECT %s AS span, tally, sum(own_samples), toUInt64(sum(persistence)), sum(rounds * (place = 1))%s "
        "FROM runs FINAL ARRAY JOIN counts.tally AS tally, counts.samples AS own_samples, "
        "counts.persistence AS persistence, arrayEnumerate(counts.tally) AS place "
        "WHERE %s GROUP BY span, tally%s ORDER BY span",
        span, host, summing->runs, host);
    for (struct cursor row = cursor_on(dictionary->store, &answer); cursor_has_more(&row);)
        dictionary_request(dictionary->store, read_sum(summing, &row).hash);
    dictionary_fetch(dictionary->store);

    int64_t rounds = 0;
    uint64_t before = profile->samples;
    for (struct cursor row = cursor_on(dictionary->store, &answer); cursor_has_more(&row);) {
        struct sum_row sum = read_sum(summing, &row);
        uint32_t tally = dictionary_tally(dictionary, sum.hash, sum.host);
        profile_add_count(profile, tally, &sum.count, 1);
        profile_add_moment(profile, tally, sum.count.samples, CPU_UNKNOWN);
        rounds += sum.rounds;
        struct cursor ahead = row;
        if (cursor_has_more(&row) && take_span(summing, &ahead) == sum.span)
            continue;
        add_span(profile, *sum.span, rounds, profile->samples - before);
        rounds = 0;
        before = profile->samples;
    }
}

static void fetch_loads(const struct summing *summing)
{
    struct store *store = summing->dictionary->store;
    struct profile *profile = summing->dictionary->profile;
    AUTO_FREE char *span = spell_span(summing, SPANS_OF_LOADS);
    AUTO_FREE struct text answer = {0};
    client_select(store, &answer,
                  "SELECT host, argMax(started, active / rounds), toFloat32(max(active / rounds)) "
                  "FROM runs FINAL WHERE %s AND rounds > 0 GROUP BY host, %s",
                  summing->runs, span);
    for (struct cursor row = cursor_on(store, &answer); cursor_has_more(&row);) {
        struct host_load load = {.host = cursor_string(&row, profile)};
        load.time = cursor_amount(&row, LATEST);
        load.threads = (float)cursor_real(&row);
        VEC_PUSH(profile->host_loads, load);
    }
}

static void load_sums(struct dictionary *dictionary, const char *filter,
                      const struct selection_size *size)
{
    struct run spans[MAX(SPANS, SPANS_OF_TIMELINE)];
    AUTO_FREE char *runs = xasprintf("%s AND started BETWEEN %" PRId64 " AND %" PRId64, filter,
                                     size->first, size->last);
    bool has_timeline = dictionary->profile->has_timeline;
    struct summing summing = {dictionary,
                              runs,
                              size->first,
                              size->last - size->first,
                              has_timeline ? SPANS_OF_TIMELINE : SPANS,
                              spans};
    for (size_t i = 0; i < summing.count;
         i++) /* a span may get its first run between the two queries */
        spans[i] = (struct run){
            .has_only_counts = true,
            .id = 1,
            .lacks = FACT_ORDER | FACT_PIDS | FACT_TIDS | FACT_USAGE,
            .started = size->first + (summing.length / (int64_t)summing.count + 1) * (int64_t)i,
            .sum.runs = 1};
    AUTO_FREE char *span = spell_span(&summing, (int64_t)summing.count);
    fetch_spans(&summing, span);
    fetch_counts(&summing, span);
    if (has_timeline && size->hosts > 1 && (dictionary->details & LOAD_HOST_LOADS))
        fetch_loads(&summing);
}

bool clickhouse_sum(struct store *store, const struct selector *selector, struct profile *profile,
                    unsigned details)
{
    if (selector->last)
        return false;
    AUTO_FREE char *filter = filter_of(store, selector);
    struct selection_size size = filter_measure(store, filter);
    if (size.runs <= FEW_RUNS)
        return false;
    CLEANUP(dictionary_deinit) struct dictionary dictionary;
    dictionary_init(&dictionary, store, profile, details);
    load_sums(&dictionary, filter, &size);
    return true;
}
