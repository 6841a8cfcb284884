#include "history/search.h"

#include "output/requirements.h"
#include "write/writers.h"

#include <stdlib.h>

static struct profile *view_everything(const struct view *view, const struct profile *profile)
{
    struct view everything = {.rename = view->rename,
                              .lines = true,
                              .kernel = true,
                              .tids = view->tids,
                              .tid_count = view->tid_count};
    return view_apply(&everything, profile, SHAPE_STACKS);
}

bool search_has_match(const struct view *view, const struct profile *profile,
                      const char *const *words, size_t count)
{
    AUTO_PROFILE struct profile *viewed = view_everything(view, profile);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    return matches.count > 0;
}

/* For each tally of a profile, the matches that its stack has. */
typedef VEC(uint32_t) match_places;

/* The view drops no sample, so the two timelines pair the tallies up. */
static match_places *place_matches(const struct profile *profile, const struct profile *viewed,
                                   const match_list *matches)
{
    AUTO_FREE uint32_t *by_frame = matches_by_frame(matches, viewed);
    AUTO_FREE bool *is_done = xcalloc(profile->tallies.count, sizeof(*is_done));
    match_places *places = xcalloc(profile->tallies.count, sizeof(*places));
    for (size_t i = 0; i < MIN(profile->timeline.count, viewed->timeline.count); i++) {
        uint32_t tally = profile->timeline.items[i].tally,
                 node = profile_tally(viewed, viewed->timeline.items[i].tally)->node;
        for (; !is_done[tally] && node != NO_NODE; node = profile_node(viewed, node)->parent)
            if (by_frame[profile_node(viewed, node)->frame] != INTERN_NONE)
                VEC_PUSH(places[tally], by_frame[profile_node(viewed, node)->frame]);
        is_done[tally] = true;
    }
    return places;
}

struct run_counter {
    match_list *matches;
    match_places *places;
    size_t tallies, runs;
    int64_t until; /* a later run has arrived since the sums were taken */
};

static void count_run(void *arg, int64_t started, const uint32_t *tallies, size_t count)
{
    struct run_counter *counter = arg;
    counter->runs++;
    for (size_t i = 0; i < count && started <= counter->until; i++) {
        if (tallies[i] >= counter->tallies)
            continue;
        VEC_FOR (place, counter->places[tallies[i]]) {
            struct match *match = &counter->matches->items[*place];
            match->run_count += match->last_moment != counter->runs;
            match->last_moment = counter->runs;
            match->last_seen = MAX(match->last_seen, started);
        }
    }
}

/* Sums cannot tell in how many runs a function was, so the runs' tallies pass by once more. */
static bool count_runs(const struct source *source, unsigned details, struct profile *profile,
                       const struct profile *viewed, match_list *matches, struct error *error)
{
    AUTO_FREE match_places *places = place_matches(profile, viewed, matches);
    struct run_counter counter = {matches, places, profile->tallies.count, 0,
                                  run_end(&profile->runs.items[profile->runs.count - 1])};
    VEC_FOR (match, *matches)
        *match = (struct match){match->name, match->file, match->samples, match->runs, 0, 0, 0};
    CLEANUP(store_close) struct store store;
    if (store_open(&store, source->path, STORE_READ, error))
        store.kind->visit_tallies(&store, &source->selector, profile, details, count_run, &counter);
    for (size_t i = 0; i < counter.tallies; i++)
        free(places[i].items);
    return !store.failed;
}

static bool write_found(const struct outputs *outputs, const struct profile *viewed,
                        const match_list *matches, size_t words, struct printout out,
                        struct error *error)
{
    if (!matches->count)
        return fail(error, "no function or file has %s",
                    words == 1 ? "that word" : "all those words");
    out.profile = viewed;
    out.matches = matches;
    return outputs_write_table(outputs, write_matches, &out, error);
}

bool search_profile(const struct outputs *outputs, const struct profile *profile,
                    const char *const *words, size_t count, struct printout out,
                    struct error *error)
{
    AUTO_PROFILE struct profile *viewed = view_everything(&outputs->view, profile);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    return write_found(outputs, viewed, &matches, count, out, error);
}

bool search_source(const struct outputs *outputs, const struct source *source,
                   const struct input_settings *settings, const char *const *words, size_t count,
                   struct error *error)
{
    AUTO_PROFILE struct profile *profile = sources_read(source, 1, settings, outputs, error);
    if (!profile)
        return false;
    AUTO_PROFILE struct profile *viewed = view_everything(&outputs->view, profile);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    if (matches.count && profile->runs.items[0].sum.runs &&
        !count_runs(source, input_load_details(settings), profile, viewed, &matches, error))
        return false;
    return write_found(outputs, viewed, &matches, count, (struct printout){0}, error);
}
