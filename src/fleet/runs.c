#include "fleet/runs.h"

#include "fleet/tables.h"
#include "store/schema.h"

#include <stdlib.h>

#define NONE(type) "emptyArray" type "()"
#define NO_STALLS NONE("UInt64") ", " NONE("UInt64") ", " NONE("String")
#define STALLS "stalls.began, stalls.ended, stalls.reason"
#define OF_SLEEPERS(array) "arraySlice(counts." array ", 1, sleepers), "

static const char *const arrays[] = {
    [DETAIL_NONE] =
        NONE("UInt64") ", " NONE("UInt32") ", " NONE("Float32") ", " NONE("String") ", " NO_STALLS,
    [DETAIL_SLEEPERS] = OF_SLEEPERS("tally") OF_SLEEPERS("samples") OF_SLEEPERS("persistence")
        NONE("String") ", " STALLS,
    [DETAIL_TALLIES] =
        "counts.tally, " NONE("UInt32") ", " NONE("Float32") ", " NONE("String") ", " NO_STALLS,
    [DETAIL_ALL] = ("counts.tally, counts.samples, counts.persistence, counts.spread, " STALLS)};

static void read_buckets(struct cursor *row, uint32_t *buckets, size_t count)
{
    struct cursor items = cursor_items(row, sizeof(*buckets));
    memcpy(buckets, items.at, MIN(count * sizeof(*buckets), (size_t)(items.end - items.at)));
}

struct run fleet_read_run(struct cursor *row, struct profile *profile)
{
    struct run run = {.is_from_fleet = true};
    for (size_t i = 0; i < COUNT_OF(run_columns); i++) {
        void *member = (char *)&run + run_columns[i].offset;
        if (i < RUN_STRINGS)
            *(uint32_t *)member = cursor_string(row, profile);
        else
            *(int64_t *)member = cursor_amount(row, LATEST);
    }
    run.uid = (int64_t)cursor_number(row, sizeof(run.uid));
    read_buckets(row, run.cpu_use, CPU_BUCKETS);
    read_buckets(row, run.delays, DELAY_BUCKETS);
    run.lacks |= FACT_ORDER | FACT_PIDS | FACT_TIDS | FACT_USAGE;
    if (run.rounds >= UINT32_MAX)
        fleet_fail(row->fleet, "the runs have too many rounds to add up; select fewer");
    return run;
}

void fleet_runs_fetch(struct fleet_runs *runs, struct dictionary *dictionary, const char *filter,
                      enum run_detail detail)
{
    *runs = (struct fleet_runs){0};
    AUTO_FREE struct text columns = {0};
    tables_add_run_columns(&columns);
    fleet_select(
        dictionary->fleet, &runs->answer,
        "SELECT %s, running, on_locks, on_disk, %s FROM runs FINAL WHERE %s ORDER BY started, host, id",
        columns.data, arrays[detail], filter);
    for (struct cursor row = cursor_on(dictionary->fleet, &runs->answer); cursor_has_more(&row);) {
        struct fleet_run run = {.run = fleet_read_run(&row, dictionary->profile)};
        run.running = cursor_amount(&row, LATEST);
        run.on_locks = cursor_amount(&row, LATEST);
        run.on_disk = cursor_amount(&row, LATEST);
        struct cursor *cursors[] = {&run.tallies, &run.samples, &run.persistence, &run.spreads,
                                    &run.began,   &run.ended,   &run.reasons};
        static const uint8_t sizes[] = {8, 4, 4, 0, 8, 8, 0};
        for (size_t i = 0; i < COUNT_OF(cursors); i++)
            *cursors[i] = cursor_items(&row, sizes[i]);
        VEC_PUSH(runs->list, run);
        while (cursor_has_more(&run.tallies))
            dictionary_want(dictionary, cursor_number(&run.tallies, sizeof(uint64_t)));
    }
    dictionary_fetch(dictionary);
    if (dictionary->fleet->failed)
        runs->list.count = 0;
}

void fleet_runs_deinit(struct fleet_runs *runs)
{
    free(runs->list.items);
    free(runs->answer.data);
}

/* Returns its tally. */
static uint32_t next_count(struct fleet_run *rest, struct dictionary *dictionary,
                           struct count *count)
{
    *count = (struct count){.samples = cursor_number(&rest->samples, sizeof(uint32_t)),
                            .persistence = (uint64_t)cursor_real(&rest->persistence)};
    if (!count->samples)
        fleet_fail_as_corrupt(dictionary->fleet);
    return dictionary_tally(dictionary, cursor_number(&rest->tallies, sizeof(uint64_t)),
                            rest->run.host);
}

static void end_run(struct fleet_run *rest, struct profile *profile)
{
    uint32_t place = (uint32_t)profile->runs.count;
    while (cursor_has_more(&rest->began)) {
        struct incident stall = {
            .began = cursor_amount(&rest->began, LATEST), .run = place, .last_run = place};
        stall.ended = cursor_amount(&rest->ended, LATEST);
        stall.ended = MAX(stall.ended, stall.began);
        stall.reason = cursor_string(&rest->reasons, profile);
        VEC_PUSH(profile->incidents, stall);
    }
    profile_end_tick(profile, rest->run.started, (uint64_t)rest->run.rounds);
    VEC_PUSH(profile->runs, rest->run);
}

void fleet_run_load(const struct fleet_run *run, struct dictionary *dictionary)
{
    struct profile *profile = dictionary->profile;
    struct fleet_run rest = *run;
    struct batching batching = batching_of((uint64_t)run->run.rounds);
    uint64_t before = profile->samples;
    while (cursor_has_more(&rest.tallies)) {
        struct count count;
        uint32_t tally = next_count(&rest, dictionary, &count);
        struct cursor spread = cursor_items(&rest.spreads, 1);
        if (spread.at == spread.end)
            schema_spread_evenly(&count, (uint64_t)run->run.rounds, &batching);
        else if (!schema_unpack_bytes(spread.at, (size_t)(spread.end - spread.at), count.batches,
                                      BATCHES))
            fleet_fail_as_corrupt(dictionary->fleet);
        profile_add_count(profile, tally, &count, batching.stride);
        profile_add_moment(profile, tally, count.samples, CPU_UNKNOWN);
    }
    if (profile->samples - before != (uint64_t)run->run.samples)
        fleet_fail_as_corrupt(dictionary->fleet);
    profile_add_rounds(profile, &batching);
    end_run(&rest, profile);
}

void fleet_run_outline(const struct fleet_run *run, struct dictionary *dictionary)
{
    struct profile *profile = dictionary->profile;
    struct fleet_run rest = *run;
    uint64_t running = (uint64_t)run->run.samples;
    while (cursor_has_more(&rest.tallies)) {
        struct count count;
        uint32_t tally = next_count(&rest, dictionary, &count);
        double stay = 1 + (double)count.persistence / (double)MAX(count.samples, 1);
        profile_add_moment(profile, tally, count.samples, outline_cpu(&run->run, stay));
        running -= MIN(count.samples, running);
    }
    if (running)
        profile_add_moment(profile, outline_running_tally(profile), running, CPU_UNKNOWN);
    end_run(&rest, profile);
}
