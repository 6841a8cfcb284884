/* Reads the counts of runs one by one. */
#include "store/clickhouse/hooks.h"

#include "store/clickhouse/dictionary.h"
#include "store/clickhouse/select.h"

#include <stdlib.h>

/* The arrays of a run. An outline reads only the sleepers, which come first, and no spreads. */
#define STALLS "stalls.began, stalls.ended, stalls.reason"
#define ALL_COUNTS "counts.tally, counts.samples, counts.persistence, counts.spread, " STALLS
#define OF_SLEEPERS(array) "arraySlice(counts." array ", 1, sleepers), "
#define SLEEPERS_COUNTS                                                                            \
    OF_SLEEPERS("tally")                                                                           \
    OF_SLEEPERS("samples") OF_SLEEPERS("persistence") "emptyArrayString(), " STALLS
#define COUNTS_LAYOUT "LIISLLS"

struct arrays {
    struct cursor tallies, samples, persistence, spreads;
    struct cursor began, ended, reasons;
};

static struct arrays arrays_of(struct store *store, const struct row *row)
{
    struct cursor rest = cursor_on(store, &row->bytes);
    struct arrays arrays;
    struct cursor *cursors[] = {&arrays.tallies, &arrays.samples, &arrays.persistence,
                                &arrays.spreads, &arrays.began,   &arrays.ended,
                                &arrays.reasons};
    static const uint8_t sizes[] = {8, 4, 4, 0, 8, 8, 0};
    for (size_t i = 0; i < COUNT_OF(cursors); i++)
        *cursors[i] = cursor_items(&rest, sizes[i]);
    return arrays;
}

static void request_tallies(struct cursor row)
{
    for (struct cursor hashes = cursor_items(&row, sizeof(uint64_t)); cursor_has_more(&hashes);)
        dictionary_request(row.store, cursor_number(&hashes, sizeof(uint64_t)));
}

/*
 * Fills an empty cache with those columns of the runs, by uid, and fetches their tallies. If they
 * `are_dense` among their hosts' runs of that time, all those are asked for: to parse a list of
 * uids takes the server four times as long as to read their rows.
 */
static void fetch_runs(struct store *store, struct row_cache *cache, const char *columns,
                       const struct profile *profile, const struct run *runs, size_t count,
                       bool are_dense)
{
    for (size_t taken; count; runs += taken, count -= taken) {
        taken = count;
        AUTO_FREE char *filter = filter_around(profile, runs, &taken);
        AUTO_FREE char *query =
            xasprintf("SELECT uid, %s FROM runs FINAL WHERE dropped = 0 AND %s%s", columns, filter,
                      are_dense ? "" : " AND uid");
        for (size_t i = 0; i < taken; i++)
            row_cache_at(cache, (uint64_t)runs[i].uid);
        (are_dense ? client_fill : client_fetch)(store, cache, query, COUNTS_LAYOUT);
    }
    for (uint32_t id = 0; id < cache->rows.count; id++) {
        const struct row *row = intern_value(&cache->rows, id);
        if (row->is_stored)
            request_tallies(cursor_on(store, &row->bytes));
    }
    dictionary_fetch(store);
}

void clickhouse_prefetch(struct store *store, const struct profile *profile, const struct run *runs,
                         size_t count)
{
    struct row_cache *cache = &client_of(store)->runs;
    row_cache_deinit(cache);
    fetch_runs(store, cache, ALL_COUNTS, profile, runs, count, false);
}

/* Reads the run's next count, without its batches. Returns its tally. */
static uint32_t next_count(struct dictionary *dictionary, const struct run *run,
                           struct arrays *arrays, struct count *count)
{
    *count = (struct count){.samples = cursor_number(&arrays->samples, sizeof(uint32_t)),
                            .persistence = (uint64_t)cursor_real(&arrays->persistence)};
    if (!count->samples)
        rows_fail_as_corrupt(dictionary->store);
    return dictionary_tally(dictionary, cursor_number(&arrays->tallies, sizeof(uint64_t)),
                            run->host);
}

static void end_run(struct profile *profile, const struct run *run, struct arrays *arrays)
{
    uint32_t place = (uint32_t)profile->runs.count;
    while (cursor_has_more(&arrays->began)) {
        struct incident stall = {
            .began = cursor_amount(&arrays->began, LATEST), .run = place, .last_run = place};
        stall.ended = cursor_amount(&arrays->ended, LATEST);
        stall.ended = MAX(stall.ended, stall.began);
        stall.reason = cursor_string(&arrays->reasons, profile);
        VEC_PUSH(profile->incidents, stall);
    }
    profile_end_tick(profile, run->started, (uint64_t)run->rounds);
    VEC_PUSH(profile->runs, *run);
}

static void load_run(struct dictionary *dictionary, const struct run *run, struct arrays arrays,
                     run_count_list *apart)
{
    struct profile *profile = dictionary->profile;
    struct batching batching = batching_of((uint64_t)run->rounds);
    uint64_t before = profile->samples;
    while (cursor_has_more(&arrays.tallies)) {
        struct count count;
        uint32_t tally = next_count(dictionary, run, &arrays, &count);
        struct cursor spread = cursor_items(&arrays.spreads, 1);
        if (!unpack_batches(spread.at, (size_t)(spread.end - spread.at), &count,
                            (uint64_t)run->rounds, &batching))
            rows_fail_as_corrupt(dictionary->store);
        profile_add_count(profile, tally, &count, batching.stride);
        profile_add_moment(profile, tally, count.samples, CPU_UNKNOWN);
        if (apart)
            VEC_PUSH(*apart, (struct run_count){(uint32_t)profile->runs.count, tally, count});
    }
    if (profile->samples - before != (uint64_t)run->samples)
        rows_fail_as_corrupt(dictionary->store);
    profile_add_rounds(profile, &batching);
    end_run(profile, run, &arrays);
}

void clickhouse_load(struct store *store, const struct run *runs, size_t count,
                     struct profile *profile, unsigned details, run_count_list *apart)
{
    struct row_cache *cache = &client_of(store)->runs;
    CLEANUP(dictionary_deinit) struct dictionary dictionary;
    dictionary_init(&dictionary, store, profile, details);
    for (size_t i = 0; i < count && !store->failed; i++) {
        if (intern_find(&cache->rows, &runs[i].uid, sizeof(runs[i].uid)) == INTERN_NONE)
            clickhouse_prefetch(store, profile, runs + i, count - i);
        const struct row *row = row_cache_at(cache, (uint64_t)runs[i].uid);
        if (row->is_stored)
            load_run(&dictionary, &runs[i], arrays_of(store, row), apart);
    }
}

static void outline_run(struct dictionary *dictionary, const struct run *run, struct arrays arrays)
{
    struct profile *profile = dictionary->profile;
    uint64_t running = (uint64_t)run->samples;
    while (cursor_has_more(&arrays.tallies)) {
        struct count count;
        uint32_t tally = next_count(dictionary, run, &arrays, &count);
        profile_add_moment(profile, tally, count.samples,
                           outline_cpu(run, count.samples, count.persistence));
        running -= MIN(count.samples, running);
    }
    if (running)
        profile_add_moment(profile, outline_running_tally(profile), running, CPU_UNKNOWN);
    end_run(profile, run, &arrays);
}

void clickhouse_outline(struct store *store, const run_list *runs, const bool *wants_rounds,
                        struct profile *profile)
{
    (void)wants_rounds;
    CLEANUP(row_cache_deinit) struct row_cache cache = {0};
    fetch_runs(store, &cache, SLEEPERS_COUNTS, profile, runs->items, runs->count, true);
    CLEANUP(dictionary_deinit) struct dictionary dictionary;
    dictionary_init(&dictionary, store, profile, 0);
    VEC_FOR (run, *runs) {
        const struct row *row = row_cache_at(&cache, (uint64_t)run->uid);
        if (row->is_stored)
            outline_run(&dictionary, run, arrays_of(store, row));
    }
}

struct tally_scan {
    struct dictionary dictionary;
    tally_visitor *visit;
    void *arg;
};

static bool scan_part(void *arg, const struct store_part *part)
{
    struct tally_scan *scan = arg;
    struct store *store = scan->dictionary.store;
    AUTO_FREE char *filter = filter_of(store, &part->selected);
    AUTO_FREE struct text answer = {0};
    struct cursor row = client_select(
        store, &answer, "SELECT counts.tally, started FROM runs FINAL WHERE %s", filter);
    for (struct cursor ahead = row; cursor_has_more(&ahead); cursor_skip(&ahead, "L8"))
        request_tallies(ahead);
    dictionary_fetch(store);
    while (cursor_has_more(&row)) {
        AUTO_FREE VEC(uint32_t) tallies = {0};
        for (struct cursor hashes = cursor_items(&row, sizeof(uint64_t)); cursor_has_more(&hashes);)
            VEC_PUSH(tallies,
                     dictionary_tally(&scan->dictionary, cursor_number(&hashes, sizeof(uint64_t)),
                                      NO_STRING));
        scan->visit(scan->arg, cursor_amount(&row, LATEST), tallies.items, tallies.count);
    }
    return true;
}

void clickhouse_visit_tallies(struct store *store, const struct selector *selector,
                              struct profile *profile, unsigned details, tally_visitor *visit,
                              void *arg)
{
    struct tally_scan scan = {.visit = visit, .arg = arg};
    dictionary_init(&scan.dictionary, store, profile, details);
    clickhouse_split(store, selector, false, scan_part, &scan);
    dictionary_deinit(&scan.dictionary);
}
