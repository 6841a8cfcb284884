#include "job/fleet_reading.h"

#include "fleet/runs.h"
#include "fleet/sums.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEW_RUNS = 500, MOST_LISTED = 200000 };

bool fleet_reading_open(struct fleet_reading *reading, const struct source *source,
                        struct error *error)
{
    fleet_open(&reading->fleet, source->path, "read", error);
    reading->filter = filter_of(&reading->fleet, &source->selector);
    reading->extent = filter_measure(&reading->fleet, reading->filter);
    return !reading->fleet.failed && (reading->extent.runs || source_fail_as_empty(source, error));
}

void fleet_reading_close(struct fleet_reading *reading)
{
    fleet_close(&reading->fleet);
    free(reading->filter);
}

bool fleet_reading_sums(const struct fleet_reading *reading)
{
    return reading->extent.runs > FEW_RUNS;
}

static bool load(struct dictionary *dictionary, const char *filter,
                 const struct extent_of_runs *extent)
{
    if (extent->runs > FEW_RUNS) {
        sums_load(dictionary, filter, extent);
        return !dictionary->fleet->failed;
    }
    CLEANUP(intern_deinit) struct intern known = {0};
    VEC_FOR (run, dictionary->profile->runs)
        intern_add(&known, &run->uid, sizeof(run->uid));
    CLEANUP(fleet_runs_deinit) struct fleet_runs runs;
    fleet_runs_fetch(&runs, dictionary, filter, DETAIL_ALL);
    VEC_FOR (run, runs.list)
        if (intern_find(&known, &run->run.uid, sizeof(run->run.uid)) == INTERN_NONE)
            fleet_run_load(run, dictionary);
    return !dictionary->fleet->failed;
}

bool fleet_reading_load(struct fleet_reading *reading, struct dictionary *dictionary)
{
    return load(dictionary, reading->filter, &reading->extent);
}

bool fleet_reading_load_version(struct fleet_reading *reading, const char *executable,
                                const char *version, struct dictionary *dictionary)
{
    AUTO_FREE struct text filter = {0};
    text_printf(&filter, "%s AND executable = ", reading->filter);
    sql_add_text(&filter, executable);
    text_add(&filter, " AND if(label = '', build_id, label) = ");
    sql_add_text(&filter, version);
    struct extent_of_runs extent = filter_measure(&reading->fleet, filter.data);
    return load(dictionary, filter.data, &extent);
}

static bool is_within_limit(struct fleet_reading *reading)
{
    if (reading->extent.runs > MOST_LISTED)
        fleet_fail(&reading->fleet,
                   "%" PRId64
                   " runs are selected, and the limit for this is %d; add since= or host=",
                   reading->extent.runs, MOST_LISTED);
    return !reading->fleet.failed;
}

bool fleet_each_run(const struct source *source, bool (*take)(void *arg, const struct profile *run),
                    void *arg, struct error *error)
{
    CLEANUP(fleet_reading_close) struct fleet_reading reading;
    CLEANUP(filters_deinit) filter_list groups = {0};
    bool goes_on = fleet_reading_open(&reading, source, error) && is_within_limit(&reading);
    if (goes_on)
        filter_group_hosts(&reading.fleet, reading.filter, &groups);
    for (size_t i = 0; goes_on && i < groups.count; i++) {
        AUTO_PROFILE struct profile *profile = profile_create(false);
        CLEANUP(dictionary_deinit) struct dictionary dictionary;
        dictionary_init(&dictionary, &reading.fleet, profile, LOAD_ALL);
        AUTO_FREE char *filter = xasprintf("%s AND %s", reading.filter, groups.items[i]);
        CLEANUP(fleet_runs_deinit) struct fleet_runs runs;
        fleet_runs_fetch(&runs, &dictionary, filter, DETAIL_ALL);
        for (size_t k = 0; goes_on && k < runs.list.count; k++) {
            profile_clear(profile);
            fleet_run_load(&runs.list.items[k], &dictionary);
            goes_on = !reading.fleet.failed && take(arg, profile);
        }
    }
    return goes_on && !reading.fleet.failed;
}

struct load *fleet_list_runs(const struct source *source, struct profile *profile,
                             struct error *error)
{
    CLEANUP(fleet_reading_close) struct fleet_reading reading;
    if (!fleet_reading_open(&reading, source, error) || !is_within_limit(&reading))
        return NULL;
    CLEANUP(dictionary_deinit) struct dictionary dictionary;
    dictionary_init(&dictionary, &reading.fleet, profile, 0);
    CLEANUP(fleet_runs_deinit) struct fleet_runs runs;
    fleet_runs_fetch(&runs, &dictionary, reading.filter, DETAIL_NONE);
    if (reading.fleet.failed)
        return NULL;
    struct load *loads = xcalloc(runs.list.count, sizeof(*loads));
    VEC_FOR (run, runs.list) {
        double rounds = (double)MAX(run->run.rounds, 1);
        loads[profile->runs.count] =
            (struct load){(double)run->running / rounds, (double)run->on_locks / rounds,
                          (double)run->on_disk / rounds};
        VEC_PUSH(profile->runs, run->run);
    }
    return loads;
}
