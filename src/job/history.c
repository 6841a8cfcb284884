#include "job/history.h"

#include "analysis/stalls.h"
#include "analysis/usual.h"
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

bool history_touches(const struct profile *outline, const struct incident *stall,
                     const struct intern *selected)
{
    const struct run *first = &outline->runs.items[stall->run];
    for (const struct run *run = first; run <= &outline->runs.items[stall->last_run]; run++)
        if (run->host == first->host && run->executable == first->executable &&
            is_in(selected, run))
            return true;
    return false;
}

static struct profile *load_run(void *store, const struct profile *outline,
                                const struct run *listed)
{
    struct profile *profile = profile_create(false);
    struct run run = derive_run(outline, *listed, profile);
    store_load(store, &run, 1, profile, LOAD_CONNECTIONS);
    return profile;
}

void history_init(struct history *history, struct store *store, const struct selector *selector)
{
    *history = (struct history){.outline = profile_create(true)};
    AUTO_FREE run_list all = {0}, listed = {0};
    store_list(store, &(struct selector){0}, history->outline, &all);
    bool takes_all = !selector->conditions.count && !selector->last && !selector->highest_id;
    if (!takes_all)
        store_list(store, selector, history->outline, &listed);
    CLEANUP(intern_deinit) struct intern selected = {0};
    double samples = 0;
    VEC_FOR (run, *(takes_all ? &all : &listed)) {
        intern_add(&selected, &run->uid, sizeof(run->uid));
        samples += run->lacks & FACT_ORDER ? 0 : (double)run->samples;
    }

    AUTO_FREE run_list chosen = choose_runs(&all, &selected);
    AUTO_FREE bool *wants_rounds = xcalloc(chosen.count, sizeof(*wants_rounds));
    VEC_FOR (run, chosen) /* a dump's rounds have no times */
        wants_rounds[run - chosen.items] = is_in(&selected, run) && !(run->lacks & FACT_STATES) &&
                                           (samples <= MOST_SAMPLES || run->elapsed > LONG_RUN);
    store_outline(store, &chosen, wants_rounds, history->outline);
    if (!store_was_sound(store))
        return;

    int64_t from, to;
    selector_window(selector, &from, &to);
    AUTO_FREE incident_list found =
        stalls_find(history->outline, history->outline, &(struct run_source){load_run, store});
    VEC_FOR (stall, found)
        if (history_touches(history->outline, stall, &selected) && stall->ended >= from &&
            stall->began <= to)
            VEC_PUSH(history->stalls, *stall);
}

void history_deinit(struct history *history)
{
    profile_destroy(history->outline);
    free(history->stalls.items);
}

/* Runs of other programs, or of other times, can have ids in between. */
static struct stall_runs find_runs(const struct history *history, const struct incident *stall)
{
    const struct run *first = &history->outline->runs.items[stall->run],
                     *last = &history->outline->runs.items[stall->last_run];
    struct stall_runs runs = {first, last, first->id, first->id, false};
    int64_t count = 0;
    for (const struct run *run = first; run <= last; run++)
        if (run->host == first->host && run->executable == first->executable) {
            runs.lowest_id = MIN(runs.lowest_id, run->id);
            runs.highest_id = MAX(runs.highest_id, run->id);
            count++;
        }
    runs.has_strangers = first->is_from_fleet || runs.highest_id - runs.lowest_id >= count;
    return runs;
}

void history_add_line(const struct history *history, const struct incident *stall, const char *path,
                      struct text *text)
{
    stall_add_line(text, history->outline, stall, path, find_runs(history, stall));
}

void history_list_stalls(const struct history *history, const char *path, bool with_outputs,
                         struct text *text)
{
    const struct profile *outline = history->outline;
    VEC_FOR (stall, history->stalls) {
        history_add_line(history, stall, path, text);
        for (const char *rest = with_outputs ? profile_string(outline, stall->output) : "";
             *rest;) {
            int length = (int)strcspn(rest, "\n");
            text_printf(text, "    %.*s\n", length, rest);
            rest += length + (rest[length] != '\0');
        }
    }
}
