#include "job/shipping.h"

#include "fleet/send.h"
#include "job/fleet_reading.h"
#include "job/renaming.h"
#include "job/save.h"
#include "profile/derive.h"
#include "util/clock.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>

/* So many runs go in one insert, unless their counts are over the second number. */
enum { RUNS_AT_ONCE = 2000, SAMPLES_AT_ONCE = 20000000 };

struct shipper {
    struct fleet fleet;
    const struct outputs *outputs;
    struct renamer renamer;
    bool changes_runs;
    uint64_t counts[SAVE_FILTERED_OUT + 1];
};

/* Takes over the profile. */
static void ship_one(struct shipper *shipper, struct profile *profile)
{
    renamer_apply(&shipper->renamer, &profile);
    shipper->counts[save_into_fleet(&shipper->fleet, shipper->outputs, profile)]++;
    profile_destroy(profile);
}

static bool ship_copy(void *shipper, const struct profile *run)
{
    ship_one(shipper, profile_derive(run, &(struct derivation){0}));
    return !((struct shipper *)shipper)->fleet.failed;
}

/* Returns how many of the runs it has taken. */
static size_t ship_some(struct shipper *shipper, struct store *store, const struct profile *listing,
                        const struct run *runs, size_t count)
{
    bool is_alone = shipper->changes_runs || runs->whole.rounds;
    struct profile *profile = profile_create(is_alone);
    AUTO_FREE run_list some = {0};
    for (int64_t samples = 0; some.count < MIN(count, is_alone ? 1 : RUNS_AT_ONCE) &&
                              samples < SAMPLES_AT_ONCE &&
                              (is_alone || !runs[some.count].whole.rounds);) {
        struct run run = derive_run(listing, runs[some.count], profile);
        samples += MIN(run.samples, SAMPLES_AT_ONCE);
        VEC_PUSH(some, run);
    }
    AUTO_FREE run_count_list counts = {0};
    if (is_alone)
        store_load(store, some.items, 1, profile, LOAD_ALL);
    else
        store_load_apart(store, some.items, some.count, profile, LOAD_CONNECTIONS | LOAD_STATEMENTS,
                         &counts);
    if (is_alone && store_was_sound(store)) {
        ship_one(shipper, profile);
        return 1;
    }
    if (store_was_sound(store))
        fleet_send(&shipper->fleet, profile, &counts);
    shipper->counts[SAVE_ADDED] += some.count;
    profile_destroy(profile);
    return some.count;
}

/* Returns how many of the runs would be dropped at once, which it leaves out. */
static size_t prune_for(struct shipper *shipper, const struct profile *listing, run_list *runs)
{
    int64_t before = clock_wall() - shipper->outputs->save.keep / MICROSECOND;
    CLEANUP(intern_deinit) struct intern series = {0};
    size_t kept = 0, all = runs->count;
    VEC_FOR (run, *runs) {
        bool is_new;
        intern_slot(&series, (uint32_t[]){run->host, run->executable}, 2 * sizeof(uint32_t),
                    &is_new);
        if (is_new)
            fleet_prune(&shipper->fleet, profile_string(listing, run->host),
                        profile_string(listing, run->executable), before);
        if (run->label || shipper->outputs->save.label || run->started >= before)
            runs->items[kept++] = *run;
    }
    runs->count = kept;
    return all - kept;
}

static bool ship_store(struct shipper *shipper, const struct source *source)
{
    CLEANUP(store_close) struct store store;
    AUTO_FREE run_list runs = {0};
    AUTO_PROFILE struct profile *listing = profile_create(false);
    if (!store_open(&store, source->path, STORE_READ, shipper->fleet.error) ||
        (!store_is_empty(&store) && !source_list_runs(source, &store, listing, &runs)))
        return false;
    if (shipper->outputs->save.keep)
        prune_for(shipper, listing, &runs);
    size_t all = runs.count;
    fleet_keep_lacking(&shipper->fleet, listing, &runs);
    shipper->counts[SAVE_KNOWN] += all - runs.count;
    for (size_t done = 0; done < runs.count && !store.failed && !shipper->fleet.failed;)
        done += ship_some(shipper, &store, listing, runs.items + done, runs.count - done);
    return store_was_sound(&store);
}

bool shipping_send(const char *url, const source_list *sources,
                   const struct input_settings *settings, const struct outputs *outputs,
                   bool says_count, struct error *error)
{
    const struct debug_options *debug = &settings->sample->debug;
    struct shipper shipper = {.outputs = outputs,
                              .changes_runs = outputs->save.label || outputs->save.executable ||
                                              outputs->view.thread || outputs->view.tid_count ||
                                              debug_options_given(debug)};
    renamer_init(&shipper.renamer, debug, LINES_IF_KNOWN);
    bool good = fleet_open(&shipper.fleet, url, "write", error);
    VEC_FOR (source, *sources)
        good = good &&
               (source->is_fleet   ? fleet_each_run(source, ship_copy, &shipper, error)
                : source->is_store ? ship_store(&shipper, source)
                                   : ship_copy(&shipper, source->profile)) &&
               !shipper.fleet.failed;
    fleet_close(&shipper.fleet);
    renamer_deinit(&shipper.renamer);

    uint64_t added = shipper.counts[SAVE_ADDED], known = shipper.counts[SAVE_KNOWN];
    if (good && !added && !known && shipper.counts[SAVE_FILTERED_OUT])
        return fail(error, "no samples are left to store: all were filtered out by -t or --thread");
    if (good && says_count)
        message_note("%s: %" PRIu64 " run%s added, %" PRIu64 " there already", url, added,
                     plural(added), known);
    return good;
}
