#include "history/regressions.h"

#include "compare/compare.h"
#include "compare/shift.h"
#include "compare/versions.h"
#include "diagnosis/span.h"
#include "output/requirements.h"
#include "profile/derive.h"
#include "source/renaming.h"
#include "util/spell.h"

#include <stdlib.h>

/* With no limit given, a server's load must rise by so many percent to count as changed. */
#define LEAST_SHIFT 25

struct survey {
    const struct source *source;
    const struct input_settings *settings;
    const struct outputs *outputs;
    struct store store;
    struct renamer renamer;
    struct profile *listing; /* the selected runs, or one for each version, with no samples */
};

static void survey_deinit(struct survey *survey)
{
    store_close(&survey->store);
    renamer_deinit(&survey->renamer);
    profile_destroy(survey->listing);
}

static bool load_runs(struct survey *survey, struct version version, struct profile *profile)
{
    struct store *store = &survey->store;
    struct selector selector = survey->source->selector;
    selector.executable = profile_string(survey->listing, version.executable);
    selector.version = profile_string(survey->listing, version.name);
    unsigned details = input_load_details(survey->settings);
    AUTO_FREE run_list runs = {0};
    if (!store->kind->list_versions) {
        VEC_FOR (run, survey->listing->runs)
            if (run->executable == version.executable && run_version(run) == version.name)
                VEC_PUSH(runs, derive_run(survey->listing, *run, profile));
        profile->has_timeline |= input_tells_runs_apart(survey->settings, &runs);
    } else if (!store_sum(store, &selector, profile, details)) {
        store_list(store, &selector, profile, &runs);
    }
    store_load(store, runs.items, runs.count, profile, details);
    return store_was_sound(store);
}

static bool list_runs(struct survey *survey, struct error *error)
{
    const struct source *source = survey->source;
    struct store *store = &survey->store;
    if (!store_open(store, source->path, STORE_READ, error))
        return false;
    if (store->kind->list_versions)
        store->kind->list_versions(store, &source->selector, survey->listing);
    else
        store_list(store, &source->selector, survey->listing, &survey->listing->runs);
    return store_was_sound(store) &&
           (survey->listing->runs.count || source_fail_as_empty(source, store));
}

/* Returns a new profile, as the view makes it. */
static struct profile *load_version(struct survey *survey, struct version version,
                                    bool with_timeline, struct error *error)
{
    AUTO_PROFILE struct profile *profile =
        profile_create(with_timeline || survey->outputs->per == PER_RUN);
    if (!load_runs(survey, version, profile))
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

static bool compare_versions(struct survey *survey, const struct version_step *step,
                             const struct profile *const profiles[SIDES],
                             comparison_list *comparisons, struct error *error)
{
    AUTO_FREE char *base_name = name_version(survey->listing, step->before),
                   *new_name = name_version(survey->listing, step->version);
    struct comparison comparison;
    comparison_init(&comparison, profiles, (const char *[]){base_name, new_name},
                    survey->outputs->per);
    comparison.is_superseded = !step->is_newest;
    VEC_PUSH(*comparisons, comparison);
    return outputs_check_basis(survey->outputs, &comparison, error);
}

/* Whether those are runs of a server, whose load can change by itself. */
static bool is_history(const struct survey *survey, const struct profile *profile)
{
    bool is_timed = !(profile_lacks(profile) & (FACT_ROUNDS | FACT_STATES));
    return is_timed && !input_tells_runs_apart(survey->settings, &profile->runs);
}

/* Compares the time after a lasting rise of the load with that before. Without such a rise, this
 * says so only of a version that has no other to be compared with. */
static void compare_within(struct survey *survey, const struct version_step *step,
                           const struct profile *profile, comparison_list *comparisons)
{
    double percent = survey->outputs->fail_over > 0 ? survey->outputs->fail_over : LEAST_SHIFT;
    CLEANUP(tick_index_deinit) struct tick_index index;
    tick_index_init(&index, profile);
    struct shift shift = shift_find(&index, percent);
    AUTO_FREE bool *is_compared = shift.is_compared;
    if (!shift.is_possible || (!shift.is_found && step->has_before))
        return;
    AUTO_PROFILE struct profile *before = span_extract(
                                    &index,
                                    &(struct span){0, shift.first, .is_wanted = is_compared}, NULL),
                                *after = span_extract(
                                    &index,
                                    &(struct span){shift.first, SIZE_MAX, .is_wanted = is_compared},
                                    NULL);
    int64_t time = profile->ticks.items[index.by_time[shift.first]].time;
    AUTO_FREE char *name = name_version(survey->listing, step->version),
                   *base_name = xasprintf("%s before %s", name, spell_date(time).text),
                   *new_name = xasprintf("%s since then", name);
    struct comparison comparison;
    comparison_init(&comparison, (const struct profile *[]){before, after},
                    (const char *[]){base_name, new_name}, PER_SECOND);
    comparison.shifted = shift.is_found ? time : 0;
    comparison.knows_days = shift.knows_days;
    /* The two halves may differ by a stall or by a cycle, and neither is a regression. */
    if (!shift.is_found) {
        comparison.is_steady = true;
        comparison.changes.count = comparison.subjects.count = comparison.unproven.count =
            comparison.unproven_subjects.count = 0;
        comparison.tested = comparison.total;
        comparison.tested.weight[NEW] = comparison.tested.weight[BASE];
        comparison.least_rise =
            MAX(shift.least_rise, comparison.total.weight[BASE] * percent / 100);
    }
    VEC_PUSH(*comparisons, comparison);
}

static bool take_step(struct survey *survey, const struct version_step *step,
                      comparison_list *comparisons, struct error *error)
{
    AUTO_PROFILE struct profile *base = step->has_before
                                            ? load_version(survey, step->before, false, error)
                                            : NULL,
                                *new = base || !step->has_before
                                           ? load_version(survey, step->version, step->is_newest,
                                                          error)
                                           : NULL;
    if (!new || (base && !compare_versions(survey, step, (const struct profile *[]){base, new},
                                           comparisons, error)))
        return false;
    if (step->is_newest && is_history(survey, new))
        compare_within(survey, step, new, comparisons);
    return true;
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

    AUTO_FREE version_steps steps = versions_in_order(&survey.listing->runs);
    VEC_FOR (step, steps)
        if ((step->has_before || step->is_newest) && !take_step(&survey, step, comparisons, error))
            return false;
    uint64_t kept = 0, all = 0;
    VEC_FOR (comparison, *comparisons) {
        kept += comparison->samples[BASE] + comparison->samples[NEW];
        all += comparison->unfiltered[BASE] + comparison->unfiltered[NEW];
    }
    return kept || !all || outputs_fail_as_filtered(&outputs->view, all, error);
}

void comparisons_deinit(comparison_list *comparisons)
{
    VEC_FOR (comparison, *comparisons)
        comparison_deinit(comparison);
    free(comparisons->items);
}
