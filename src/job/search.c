#include "job/search.h"

#include "fleet/runs.h"
#include "job/fleet_reading.h"
#include "job/requirements.h"
#include "write/writers.h"

#include <inttypes.h>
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

/* Sums cannot tell in how many runs a function was, so the runs' tallies pass by once more. */
static void count_runs(struct fleet_reading *reading, struct dictionary *dictionary,
                       const struct profile *viewed, match_list *matches)
{
    size_t known = dictionary->profile->tallies.count, number = 0;
    AUTO_FREE match_places *places = place_matches(dictionary->profile, viewed, matches);
    VEC_FOR (match, *matches)
        *match = (struct match){match->name, match->file, match->samples, match->runs, 0, 0, 0};
    CLEANUP(filters_deinit) filter_list groups = {0};
    filter_group_hosts(&reading->fleet, reading->filter, &groups);
    VEC_FOR (hosts, groups) {
        AUTO_FREE char *filter = xasprintf("%s AND %s AND started <= %" PRId64, reading->filter,
                                           *hosts, reading->extent.last);
        CLEANUP(fleet_runs_deinit) struct fleet_runs runs;
        fleet_runs_fetch(&runs, dictionary, filter, DETAIL_TALLIES);
        VEC_FOR (run, runs.list)
            for (number++; cursor_has_more(&run->tallies);) {
                uint32_t tally = dictionary_tally(
                    dictionary, cursor_number(&run->tallies, sizeof(uint64_t)), NO_STRING);
                for (size_t i = 0; tally < known && i < places[tally].count; i++) {
                    struct match *match = &matches->items[places[tally].items[i]];
                    match->run_count += match->last_moment != number;
                    match->last_moment = number;
                    match->last_seen = MAX(match->last_seen, run->run.started);
                }
            }
    }
    for (size_t i = 0; i < known; i++)
        free(places[i].items);
}

/* `reading` and its dictionary are NULL unless the profile is a fleet's sums. */
static bool write_found(const struct outputs *outputs, const struct profile *profile,
                        const char *const *words, size_t count, struct printout out,
                        struct fleet_reading *reading, struct dictionary *dictionary,
                        struct error *error)
{
    AUTO_PROFILE struct profile *viewed = view_everything(&outputs->view, profile);
    CLEANUP(matches_deinit) match_list matches;
    matches_init(&matches, viewed, words, count);
    if (!matches.count)
        return fail(error, "no function or file has %s",
                    count == 1 ? "that word" : "all those words");
    if (reading)
        count_runs(reading, dictionary, viewed, &matches);
    out.profile = viewed;
    out.matches = &matches;
    return !(reading && reading->fleet.failed) &&
           outputs_write_table(outputs, write_matches, &out, error);
}

bool search_write(const struct outputs *outputs, const struct profile *profile,
                  const char *const *words, size_t count, struct printout out, struct error *error)
{
    return write_found(outputs, profile, words, count, out, NULL, NULL, error);
}

bool search_fleet(const struct outputs *outputs, const struct source *source,
                  const char *const *words, size_t count, struct printout out, struct error *error)
{
    AUTO_PROFILE struct profile *profile = profile_create(true);
    CLEANUP(fleet_reading_close) struct fleet_reading reading;
    CLEANUP(dictionary_deinit) struct dictionary dictionary;
    dictionary_init(&dictionary, &reading.fleet, profile, 0);
    return fleet_reading_open(&reading, source, error) &&
           fleet_reading_load(&reading, &dictionary) &&
           requirements_met(outputs, source->name, profile, 0, profile->runs.count, error) &&
           write_found(outputs, profile, words, count, out,
                       fleet_reading_sums(&reading) ? &reading : NULL, &dictionary, error);
}
