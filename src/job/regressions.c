#include "job/regressions.h"

#include "analysis/compare.h"
#include "analysis/versions.h"
#include "fleet/sums.h"
#include "job/fleet_reading.h"
#include "job/renaming.h"
#include "job/requirements.h"
#include "profile/derive.h"
#include "util/message.h"

#include <stdlib.h>

struct survey {
    const struct source *source;
    const struct input_settings *settings;
    const struct outputs *outputs;
    struct store store; /* either this is open, or the next */
    struct fleet_reading fleet;
    struct renamer renamer;
    struct profile *listing; /* the selected runs, with no samples */
};

static void survey_deinit(struct survey *survey)
{
    store_close(&survey->store);
    fleet_reading_close(&survey->fleet);
    renamer_deinit(&survey->renamer);
    profile_destroy(survey->listing);
}

static bool load_from_store(struct survey *survey, struct version version, struct profile *profile)
{
    AUTO_FREE run_list runs = {0};
    VEC_FOR (run, survey->listing->runs)
        if (run->executable == version.executable && run_version(run) == version.name)
            VEC_PUSH(runs, derive_run(survey->listing, *run, profile));
    store_load(&survey->store, runs.items, runs.count, profile,
               input_load_details(survey->settings));
    return store_was_sound(&survey->store);
}

static bool load_from_fleet(struct survey *survey, struct version version, struct profile *profile)
{
    CLEANUP(dictionary_deinit) struct dictionary dictionary;
    dictionary_init(&dictionary, &survey->fleet.fleet, profile,
                    input_load_details(survey->settings));
    return fleet_reading_load_version(&survey->fleet,
                                      profile_string(survey->listing, version.executable),
                                      profile_string(survey->listing, version.name), &dictionary);
}

static bool list_runs(struct survey *survey, struct error *error)
{
    const struct source *source = survey->source;
    if (!source->is_fleet)
        return store_open(&survey->store, source->path, STORE_READ, error) &&
               source_list_runs(source, &survey->store, survey->listing, &survey->listing->runs);
    if (!fleet_reading_open(&survey->fleet, source, error))
        return false;
    sums_list_versions(&survey->fleet.fleet, survey->fleet.filter, survey->listing);
    return !survey->fleet.fleet.failed;
}

/* Returns a new profile, as the view makes it. */
static struct profile *load_version(struct survey *survey, struct version version,
                                    struct error *error)
{
    AUTO_PROFILE struct profile *profile = profile_create(false);
    if (!(survey->source->is_fleet ? load_from_fleet : load_from_store)(survey, version, profile))
        return NULL;
    renamer_apply(&survey->renamer, &profile);
    if (!requirements_met(survey->outputs, survey->source->name, profile, 0, profile->runs.count,
                          error))
        return NULL;
    return view_apply(&survey->outputs->view, profile, SHAPE_FUNCTIONS);
}

static char *name_version(const struct profile *listing, struct version version)
{
    return xasprintf("%s %s", profile_string(listing, version.executable),
                     version.name ? profile_string(listing, version.name) : "(no version)");
}

static bool compare_pair(struct survey *survey, const struct version_pair *pair,
                         struct comparison *comparison, struct error *error)
{
    AUTO_PROFILE struct profile *base = load_version(survey, pair->before, error),
                                *new = base ? load_version(survey, pair->after, error) : NULL;
    AUTO_FREE char *base_name = name_version(survey->listing, pair->before),
                   *new_name = name_version(survey->listing, pair->after);
    if (new)
        comparison_init(comparison, (const struct profile *[]){base, new},
                        (const char *[]){base_name, new_name});
    return new != NULL;
}

bool regressions_find(const struct source *source, const struct input_settings *settings,
                      const struct outputs *outputs, comparison_list *comparisons,
                      struct error *error)
{
    CLEANUP(survey_deinit)
    struct survey survey = {source, settings, outputs, .listing = profile_create(false)};
    renamer_init(&survey.renamer, &settings->sample->debug, settings->sample->lines);
    if (!list_runs(&survey, error))
        return false;

    AUTO_FREE version_pairs pairs = versions_pair_up(&survey.listing->runs);
    uint64_t kept = 0, all = 0;
    VEC_FOR (pair, pairs) {
        struct comparison comparison;
        if (!compare_pair(&survey, pair, &comparison, error))
            return false;
        VEC_PUSH(*comparisons, comparison);
        kept += comparison.samples[BASE] + comparison.samples[NEW];
        all += comparison.unfiltered[BASE] + comparison.unfiltered[NEW];
    }
    if (!pairs.count)
        message_warn(
            "nothing to compare: no executable in %s has a second version, by --label or by build id",
            source->name);
    return kept || !all || outputs_fail_as_filtered(&outputs->view, all, error);
}

void comparisons_deinit(comparison_list *comparisons)
{
    VEC_FOR (comparison, *comparisons)
        comparison_deinit(comparison);
    free(comparisons->items);
}
