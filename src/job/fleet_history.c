#include "job/fleet_history.h"

#include "analysis/stalls.h"
#include "analysis/usual.h"
#include "fleet/runs.h"
#include "job/history.h"
#include "profile/derive.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* What is usual is judged by the runs within this time too, or by more if they are far apart. */
#define LEAST_MARGIN (SECOND * 3 * 3600 / MICROSECOND)

typedef void take_stall(void *arg, const struct history *history, const struct incident *stall);

/* The dictionary is one of its own, and lasts, as these runs have much in common. */
static struct profile *load_run(void *arg, const struct profile *outline, const struct run *run)
{
    struct dictionary *dictionary = arg;
    AUTO_FREE struct text filter = {0};
    text_printf(&filter, "dropped = 0 AND started = %" PRId64 " AND uid = %" PRIu64 " AND host = ",
                run->started, (uint64_t)run->uid);
    sql_add_text(&filter, profile_string(outline, run->host));
    text_add(&filter, " AND executable = ");
    sql_add_text(&filter, profile_string(outline, run->executable));
    CLEANUP(fleet_runs_deinit) struct fleet_runs runs;
    fleet_runs_fetch(&runs, dictionary, filter.data, DETAIL_ALL);
    profile_clear(dictionary->profile);
    VEC_FOR (fetched, runs.list)
        fleet_run_load(fetched, dictionary);
    return profile_derive(dictionary->profile, &(struct derivation){0});
}

static void fetch_uids(struct fleet_reading *reading, const char *hosts, struct intern *uids)
{
    AUTO_FREE struct text answer = {0};
    fleet_select(&reading->fleet, &answer, "SELECT uid FROM runs FINAL WHERE %s AND %s",
                 reading->filter, hosts);
    for (struct cursor row = cursor_on(&reading->fleet, &answer); cursor_has_more(&row);)
        intern_add(uids, &(uint64_t){cursor_number(&row, sizeof(uint64_t))}, sizeof(uint64_t));
}

static void search_hosts(struct fleet_reading *reading, struct dictionary *dictionary,
                         struct dictionary *wholes, const char *hosts, take_stall *take, void *arg)
{
    const struct extent_of_runs *extent = &reading->extent;
    int64_t spacing =
                (extent->last - extent->first) / MAX(extent->runs / MAX(extent->hosts, 1) - 1, 1),
            margin = MAX(MIN(spacing, extent->first / USUAL_MEMORY) * USUAL_MEMORY, LEAST_MARGIN);
    AUTO_FREE char *filter =
        xasprintf("dropped = 0 AND %s AND started BETWEEN %" PRId64 " AND %" PRId64, hosts,
                  MAX(extent->first - margin, 0), extent->last + margin);
    CLEANUP(intern_deinit) struct intern selected = {0};
    CLEANUP(fleet_runs_deinit) struct fleet_runs runs;
    fetch_uids(reading, hosts, &selected);
    fleet_runs_fetch(&runs, dictionary, filter, DETAIL_SLEEPERS);
    struct history history = {.outline = dictionary->profile};
    profile_clear(history.outline);
    VEC_FOR (run, runs.list)
        fleet_run_outline(run, dictionary);
    if (reading->fleet.failed)
        return;
    AUTO_FREE incident_list found =
        stalls_find(history.outline, history.outline, &(struct run_source){load_run, wholes});
    VEC_FOR (stall, found)
        if (history_touches(history.outline, stall, &selected))
            take(arg, &history, stall);
}

static void search(struct fleet_reading *reading, take_stall *take, void *arg)
{
    AUTO_PROFILE struct profile *outline = profile_create(true), *whole = profile_create(false);
    CLEANUP(dictionary_deinit) struct dictionary dictionary, wholes;
    dictionary_init(&wholes, &reading->fleet, whole, 0);
    dictionary_init(&dictionary, &reading->fleet, outline, 0);
    CLEANUP(filters_deinit) filter_list groups = {0};
    filter_group_hosts(&reading->fleet, reading->filter, &groups);
    VEC_FOR (hosts, groups)
        search_hosts(reading, &dictionary, &wholes, *hosts, take, arg);
}

struct dated_line {
    uint64_t began;
    char *text;
};

struct lister {
    const char *url;
    VEC(struct dated_line) lines;
};

static void add_line(void *arg, const struct history *history, const struct incident *stall)
{
    struct lister *lister = arg;
    struct text line = {0};
    history_add_line(history, stall, lister->url, &line);
    VEC_PUSH(lister->lines, (struct dated_line){(uint64_t)stall->began, line.data});
}

static int compare_lines(const void *left, const void *right)
{
    const struct dated_line *a = left, *b = right;
    return a->began != b->began ? COMPARE(a->began, b->began) : strcmp(a->text, b->text);
}

bool fleet_history_list(const struct source *source, struct text *lines, struct error *error)
{
    CLEANUP(fleet_reading_close) struct fleet_reading reading;
    if (!fleet_reading_open(&reading, source, error))
        return false;
    struct lister lister = {.url = source->path};
    search(&reading, add_line, &lister);
    VEC_SORT(lister.lines, compare_lines);
    VEC_FOR (line, lister.lines) {
        text_add(lines, line->text);
        free(line->text);
    }
    free(lister.lines.items);
    return !reading.fleet.failed;
}

static void add_mark(void *profile, const struct history *history, const struct incident *stall)
{
    struct incident mark = derive_incident(history->outline, *stall, profile);
    mark.run = mark.last_run = 0;
    VEC_PUSH(((struct profile *)profile)->incidents, mark);
}

void fleet_history_mark(struct fleet_reading *reading, struct profile *profile)
{
    search(reading, add_mark, profile);
}
