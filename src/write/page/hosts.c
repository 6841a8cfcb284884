/* The page's map of many hosts: time, by the number of active threads. */
#include "write/page/page.h"

#include <stdlib.h>

/* Row 0 is under one thread, and row i from 2^(i - 1) on. */
enum { MOST_COLUMNS = 72, ROWS = 12, MOST_LISTED = 30 };

typedef VEC(struct host_load) load_list;

/* A host's highest load in a column. */
struct peak {
    uint32_t cell;
    struct host_load load;
};

static void measure_runs(const struct profile *profile, load_list *loads)
{
    AUTO_FREE double *active = xcalloc(profile->runs.count, sizeof(*active));
    VEC_FOR (moment, profile->timeline)
        if (moment->tick < profile->ticks.count &&
            profile_tally(profile, moment->tally)->context.activity != ACTIVITY_IDLE)
            active[profile->ticks.items[moment->tick].run] += (double)moment->count;
    VEC_FOR (run, profile->runs)
        if (run->host && run->started && run->rounds && !run->sum.runs &&
            !(run->lacks & FACT_ROUNDS))
            VEC_PUSH(*loads, (struct host_load){
                                 run->started, run->host,
                                 (float)(active[run - profile->runs.items] / (double)run->rounds)});
}

static int compare_peaks(const void *left, const void *right)
{
    const struct peak *a = left, *b = right;
    return a->cell != b->cell ? COMPARE(a->cell, b->cell)
                              : COMPARE(b->load.threads, a->load.threads);
}

static void write_cell(struct json *json, const struct profile *profile, const struct peak *peaks,
                       size_t count)
{
    json_open(json, NULL, '{');
    json_integer(json, "column", peaks->cell / ROWS);
    json_integer(json, "row", peaks->cell % ROWS);
    json_integer(json, "count", (int64_t)count);
    WRITE_LIST("busiest", MIN(count, MOST_LISTED), {
        json_open(json, NULL, '[');
        json_string(json, NULL, profile_string(profile, peaks[i].load.host));
        json_real(json, NULL, peaks[i].load.threads);
        json_integer(json, NULL, peaks[i].load.time / 1000);
        json_close(json, ']');
    });
    json_close(json, '}');
}

static void write_cells(struct json *json, const struct profile *profile, const load_list *loads,
                        int64_t first, int64_t width)
{
    CLEANUP(intern_deinit) struct intern highest;
    intern_init(&highest, sizeof(struct host_load));
    VEC_FOR (load, *loads) {
        struct host_load *peak = intern_slot(
            &highest, (uint32_t[]){load->host, (uint32_t)((load->time - first) / width)},
            2 * sizeof(uint32_t), NULL);
        *peak = load->threads >= peak->threads ? *load : *peak;
    }
    AUTO_FREE VEC(struct peak) peaks = {0};
    for (uint32_t id = 0; id < highest.count; id++) {
        struct peak peak = {((const uint32_t *)intern_key(&highest, id))[1] * ROWS,
                            *(const struct host_load *)intern_value(&highest, id)};
        for (unsigned row = 1; row < ROWS && peak.load.threads >= (float)(1U << (row - 1)); row++)
            peak.cell++;
        VEC_PUSH(peaks, peak);
    }
    VEC_SORT(peaks, compare_peaks);
    json_open(json, "cells", '[');
    for (size_t start = 0, end = 0; start < peaks.count; start = end) {
        while (end < peaks.count && peaks.items[end].cell == peaks.items[start].cell)
            end++;
        write_cell(json, profile, peaks.items + start, end - start);
    }
    json_close(json, ']');
}

void page_write_hosts(struct json *json, const struct printout *out)
{
    const struct profile *profile = out->profile;
    AUTO_FREE load_list loads = {0};
    measure_runs(profile, &loads);
    VEC_FOR (load, profile->host_loads)
        VEC_PUSH(loads, *load);
    CLEANUP(intern_deinit) struct intern hosts = {0};
    int64_t first = INT64_MAX, last = 0;
    VEC_FOR (load, loads) {
        intern_add(&hosts, &load->host, sizeof(load->host));
        first = MIN(first, load->time);
        last = MAX(last, load->time);
    }
    if (hosts.count < 2)
        return;
    /* With more columns than a host has runs, the hosts would seem to come and go. */
    int64_t columns = (int64_t)MIN(loads.count / hosts.count, MOST_COLUMNS),
            width = (last - first) / columns + 1;
    AUTO_FREE struct text store = {0};
    const char *source = out->origin.source_count == 1 ? out->origin.sources[0] : "STORE";
    AUTO_FREE char *path = xasprintf("%.*s", (int)strcspn(source, "@"), source);
    text_add_clean(&store, path);
    json_open(json, "hosts", '{');
    json_string(json, "store", store.data);
    json_integer(json, "count", hosts.count);
    json_integer(json, "columns", columns);
    json_integer(json, "from", first / 1000);
    json_integer(json, "to", last / 1000);
    write_cells(json, profile, &loads, first, width);
    json_close(json, '}');
}
