/* pmp regressions: compares each version of each executable in a store with the one before it. */
#include "cli/commands.h"

#include "cli/render.h"
#include "cli/source.h"
#include "profile/derive.h"
#include "util/message.h"

#include <stdlib.h>

struct version {
    uint32_t executable, version; /* strings of the listing */
};

struct survey {
    const struct options *options;
    const struct source *source;
    struct store store;
    struct profile *listing;
    run_list runs;
    struct intern versions; /* in the order of their first runs */
    VEC(struct comparison) comparisons;
};

static void survey_deinit(struct survey *survey)
{
    store_close(&survey->store);
    profile_destroy(survey->listing);
    free(survey->runs.items);
    intern_deinit(&survey->versions);
    VEC_FOR (comparison, survey->comparisons)
        comparison_deinit(comparison);
    free(survey->comparisons.items);
}

/* Returns a new profile, as the view makes it; or NULL, having said why. */
static struct profile *load_version(struct survey *survey, const struct version *version)
{
    AUTO_PROFILE struct profile *profile = profile_create(false);
    AUTO_FREE run_list runs = {0};
    VEC_FOR (run, survey->runs)
        if (run->executable == version->executable && run_version(run) == version->version)
            VEC_PUSH(runs, derive_run(survey->listing, *run, profile));
    store_load(&survey->store, runs.items, runs.count, profile, survey->options->sample.keep_ids);
    if (!source_was_sound(survey->source, &survey->store) ||
        !render_can_show(survey->options, survey->source->name, profile, 0))
        return NULL;
    return view_apply(&survey->options->view, profile, SHAPE_FUNCTIONS);
}

static char *name_version(const struct survey *survey, const struct version *version)
{
    return xasprintf("%s %s", profile_string(survey->listing, version->executable),
                     version->version ? profile_string(survey->listing, version->version)
                                      : "(no version)");
}

static bool compare(struct survey *survey, const struct version *before,
                    const struct version *after)
{
    AUTO_PROFILE struct profile *base = load_version(survey, before),
                                *new = base ? load_version(survey, after) : NULL;
    AUTO_FREE char *base_name = name_version(survey, before),
                   *new_name = name_version(survey, after);
    if (!new)
        return false;
    struct comparison comparison;
    comparison_init(&comparison, (const struct profile *[]){base, new},
                    (const char *[]){base_name, new_name});
    VEC_PUSH(survey->comparisons, comparison);
    return true;
}

int regressions_run(struct options *options)
{
    CLEANUP(source_deinit) struct source source;
    int status = source_init_store(&source, options->words.items[0]);
    if (status || !render_check(options))
        return status ? status : EXIT_FAILURE;
    CLEANUP(survey_deinit)
    struct survey survey = {options, &source, .listing = profile_create(false)};
    if (!source_list_runs(&source, &survey.store, survey.listing, &survey.runs))
        return EXIT_FAILURE;
    VEC_FOR (run, survey.runs)
        intern_add(&survey.versions, &(struct version){run->executable, run_version(run)},
                   sizeof(struct version));

    AUTO_FREE uint32_t *latest =
        xcalloc(survey.listing->strings.count, sizeof(*latest)); /* plus one */
    for (uint32_t id = 0; id < survey.versions.count; id++) {
        const struct version *version = intern_key(&survey.versions, id);
        uint32_t before = latest[version->executable];
        if (before && !compare(&survey, intern_key(&survey.versions, before - 1), version))
            return EXIT_FAILURE;
        latest[version->executable] = id + 1;
    }
    uint64_t kept = 0, all = 0;
    VEC_FOR (comparison, survey.comparisons) {
        kept += comparison->samples[BASE] + comparison->samples[NEW];
        all += comparison->unfiltered[BASE] + comparison->unfiltered[NEW];
    }
    if (all && !kept) {
        render_complain_of_filters(&options->view, all);
        return EXIT_FAILURE;
    }
    if (!survey.comparisons.count)
        message_warn("nothing to compare: no executable in %s has a second version, by --label or "
                     "by build id",
                     source.name);
    if (!render_table(options, write_changes,
                      &(struct printout){.comparisons = survey.comparisons.items,
                                         .comparison_count = survey.comparisons.count}))
        return EXIT_FAILURE;
    VEC_FOR (comparison, survey.comparisons)
        if (comparison_exceeds(comparison, options->fail_over))
            return EXIT_REGRESSION;
    return EXIT_SUCCESS;
}
