#include "source/stalls.h"

#include "diagnosis/stalls.h"
#include "diagnosis/usual.h"
#include "profile/derive.h"
#include "write/stalls.h"

#include <stdlib.h>

/* If the timelines have more samples than this, only the long runs are looked at round by round. */
#define MOST_SAMPLES 5000000
#define LONG_RUN (60 * SECOND)

/* The places of the first and the last selected run, among those of one host's executable. */
struct reach {
    size_t count, first, last;
    bool is_selected;
};

static struct reach *reach_of(struct intern *series, const struct run *run)
{
    return intern_slot(series, (uint32_t[]){run->host, run->executable}, 2 * sizeof(uint32_t),
                       NULL);
}

static bool is_in(const struct intern *uids, const struct run *run)
{
    return intern_find(uids, &run->uid, sizeof(run->uid)) != INTERN_NONE;
}

static run_list choose_runs(const run_list *all, const struct intern *selected)
{
    CLEANUP(intern_deinit) struct intern series;
    intern_init(&series, sizeof(struct reach));
    AUTO_FREE size_t *places = xcalloc(all->count, sizeof(*places));
    VEC_FOR (run, *all) {
        struct reach *reach = reach_of(&series, run);
        size_t place = places[run - all->items] = reach->count++;
        if (is_in(selected, run))
            *reach = (struct reach){reach->count, reach->is_selected ? reach->first : place, place,
                                    true};
    }
    run_list chosen = {0};
    VEC_FOR (run, *all) {
        const struct reach *reach = reach_of(&series, run);
        size_t place = places[run - all->items];
        if (reach->is_selected && place + USUAL_MEMORY >= reach->first &&
            place <= reach->last + USUAL_MEMORY)
            VEC_PUSH(chosen, *run);
    }
    return chosen;
}

static bool touches(const struct profile *outline, const struct incident *stall,
                    const struct intern *selected)
{
    const struct run *first = &outline->runs.items[stall->run];
    for (const struct run *run = first; run <= &outline->runs.items[stall->last_run]; run++)
        if (run->host == first->host && run->executable == first->executable &&
            is_in(selected, run))
            return true;
    return false;
}

/* Runs of other programs, or of other times, can have ids in between. */
static struct stall_runs find_runs(const struct profile *outline, const struct incident *stall)
{
    const struct run *first = &outline->runs.items[stall->run],
                     *last = &outline->runs.items[stall->last_run];
    struct stall_runs runs = {first, last, first->id, first->id, false};
    int64_t count = 0;
    for (const struct run *run = first; run <= last; run++)
        if (run->host == first->host && run->executable == first->executable) {
            runs.lowest_id = MIN(runs.lowest_id, run->id);
            runs.highest_id = MAX(runs.highest_id, run->id);
            count++;
        }
    runs.has_other_runs = first->has_only_counts || runs.highest_id - runs.lowest_id >= count;
    return runs;
}

static void load_runs(void *arg, const run_list *runs, struct profile *profile,
                      run_count_list *counts)
{
    struct store *store = arg;
    store->kind->load(store, runs->items, runs->count, profile, LOAD_CONNECTIONS, counts);
}

/* Outlines the part's selected runs, and those around them. `selected` gets the former's uids. */
static void outline_part(struct store *store, const struct store_part *part, bool takes_all,
                         struct profile *outline, struct intern *selected)
{
    AUTO_FREE run_list all = {0}, listed = {0};
    store_list(store, &part->around, outline, &all);
    if (!takes_all)
        store_list(store, &part->selected, outline, &listed);
    double samples = 0;
    VEC_FOR (run, *(takes_all ? &all : &listed)) {
        intern_add(selected, &run->uid, sizeof(run->uid));
        samples += run->lacks & FACT_ORDER ? 0 : (double)run->samples;
    }
    AUTO_FREE run_list chosen = choose_runs(&all, selected);
    AUTO_FREE bool *wants_rounds = xcalloc(chosen.count, sizeof(*wants_rounds));
    VEC_FOR (run, chosen) /* a dump's rounds have no times */
        wants_rounds[run - chosen.items] = is_in(selected, run) && !(run->lacks & FACT_STATES) &&
                                           (samples <= MOST_SAMPLES || run->elapsed > LONG_RUN);
    store->kind->outline(store, &chosen, wants_rounds, outline);
}

struct search {
    const struct source *source;
    struct store *store;
    struct profile *result;
    size_t runs;
};

static bool search_part(void *arg, const struct store_part *part)
{
    struct search *search = arg;
    AUTO_PROFILE struct profile *outline = profile_create(true);
    CLEANUP(intern_deinit) struct intern selected = {0};
    outline_part(search->store, part, selector_takes_all(&search->source->selector), outline,
                 &selected);
    search->runs += selected.count;
    if (!store_was_sound(search->store))
        return false;

    int64_t from, to;
    selector_window(&part->selected, &from, &to);
    from = MAX(from, selector_since(&part->selected));
    AUTO_FREE incident_list found =
        stalls_find(outline, outline, &(struct run_source){load_runs, search->store});
    VEC_FOR (stall, found) {
        if (!touches(outline, stall, &selected) || stall->ended < from || stall->began > to)
            continue;
        AUTO_FREE char *source =
            stall_source(outline, stall, search->source->path, find_runs(outline, stall));
        stall->host = outline->runs.items[stall->run].host;
        stall->executable = outline->runs.items[stall->run].executable;
        struct incident listed = derive_incident(outline, *stall, search->result);
        listed.source = profile_add_string(search->result, source);
        listed.run = listed.last_run = 0;
        VEC_PUSH(search->result->incidents, listed);
    }
    return true;
}

static int compare_stalls(const void *left, const void *right, void *profile)
{
    const struct incident *a = left, *b = right;
    return a->began != b->began
               ? COMPARE(a->began, b->began)
               : strcmp(profile_string(profile, a->source), profile_string(profile, b->source));
}

size_t source_add_stalls(const struct source *source, struct store *store, struct profile *profile)
{
    struct selector selector = source->selector;
    selector.goes_by_ends = true;
    struct search search = {source, store, profile, 0};
    store_split(store, &selector, false, search_part, &search);
    VEC_SORT_WITH(profile->incidents, compare_stalls, profile);
    return search.runs;
}
