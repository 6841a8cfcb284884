/*
 * Chooses the periods that get a diagnosis. A reader can select any span, and a page cannot hold an
 * answer for each. So each stall gets one, and so does each stretch between stalls. If such a
 * stretch is held up for only a part of its time, it is halved until the parts are uniform.
 */
#include "write/page/page.h"

#include <stdlib.h>

/* A part of a stretch has at least so many rounds, and is no less than 1 / 2^MOST_HALVINGS of it.
 */
enum { LEAST_ROUNDS = 4, MOST_HALVINGS = 6 };
/* A stall that covers this share of the time is what the whole is about. */
#define NEARLY_ALL 0.8

static struct span span_of_columns(const struct page *page, size_t first, size_t end)
{
    return (struct span){.first = page->columns.items[first].first,
                         .end = page->columns.items[end - 1].end};
}

static bool is_uniform(const struct diagnosis *diagnosis)
{
    VEC_FOR (finding, diagnosis->findings)
        if ((finding->is_stall || finding->may_hide_stall) &&
            (finding->extent.rounds < diagnosis->rounds || finding->extent.is_vague))
            return false;
    return true;
}

/* Where to halve those columns: near the middle, and between runs if there are several. Returns 0
 * if a half would be too small to tell anything. */
static size_t find_middle(const struct page *page, size_t first, size_t end)
{
    const struct column *columns = page->columns.items;
    bool has_runs = columns[first].run != columns[end - 1].run;
    uint64_t all = 0, before = 0, best = LEAST_ROUNDS - 1;
    for (size_t i = first; i < end; i++)
        all += columns[i].rounds;
    size_t middle = 0;
    for (size_t i = first + 1; i < end; i++) {
        before += columns[i - 1].rounds;
        if ((!has_runs || columns[i].run != columns[i - 1].run) &&
            MIN(before, all - before) > best) {
            best = MIN(before, all - before);
            middle = i;
        }
    }
    return middle;
}

static void add_period(struct page *page, struct period period, struct span span, unsigned halvings)
{
    AUTO_FREE tally_list origins = {0};
    AUTO_PROFILE struct profile *part = span_extract(&page->index, &span, &origins);
    if (!part->rounds && !part->samples)
        return;
    CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnose(part);
    size_t middle =
        halvings && !is_uniform(&diagnosis) ? find_middle(page, period.first, period.end) : 0;
    period.has_parts = middle != 0;
    if (!middle || period.incident) {
        page_answer(page, &period, &diagnosis, &origins);
        VEC_PUSH(page->periods, period);
    }
    const size_t edges[] = {period.first, middle, period.end};
    for (size_t i = 0; middle && i < 2; i++) {
        struct span half = span_of_columns(page, edges[i], edges[i + 1]);
        half.incident = span.incident;
        add_period(page, (struct period){.first = edges[i], .end = edges[i + 1]}, half,
                   halvings - 1);
    }
}

static size_t count_runs_with(const struct profile *profile, unsigned facts)
{
    size_t count = 0;
    VEC_FOR (run, profile->runs)
        count += !(run->lacks & facts) && run->samples;
    return count;
}

/* A run that knows less would take what it lacks from all others, so such runs are left out. */
static void add_whole(struct page *page)
{
    const struct profile *profile = page->out->profile;
    unsigned facts = count_runs_with(profile, COLUMN_FACTS)  ? COLUMN_FACTS
                     : count_runs_with(profile, FACT_ROUNDS) ? FACT_ROUNDS
                                                             : 0;
    AUTO_FREE tally_list origins = {0};
    AUTO_PROFILE struct profile *part =
        profile_lacks(profile) & facts
            ? span_extract(&page->index, &(struct span){.end = SIZE_MAX, .facts = facts}, &origins)
            : NULL;
    bool is_part = part && part->samples;
    CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnose(is_part ? part : profile);
    struct period period = {.end = page->columns.count};
    page_answer(page, &period, &diagnosis, is_part ? &origins : NULL);
    VEC_PUSH(page->periods, period);
    page_list_waits(page, &diagnosis);
}

static void add_incident(struct page *page, const struct incident *incident)
{
    struct span span = span_of_incident(&page->index, incident);
    struct period period = {.incident = incident};
    VEC_FOR (column, page->columns) {
        period.first += column->end <= span.first;
        period.end += column->first < span.end;
    }
    /* One that goes on through several runs may have changed its nature between them. */
    const struct column *columns = page->columns.items;
    if (span.first < span.end)
        add_period(page, period, span,
                   columns[period.first].run != columns[period.end - 1].run ? 2 : 0);
}

static bool ends_stretch(const struct page *page, const struct column *column)
{
    const struct profile *profile = page->out->profile;
    const struct tick *ticks = profile->ticks.items;
    const uint32_t *by_time = page->index.by_time;
    return column + 1 == page->columns.items + page->columns.count || column[1].is_in_stall ||
           columns_keep_apart(profile, &ticks[by_time[column->first]],
                              &ticks[by_time[column[1].first]]);
}

/* As with `pmp why`, a history is answered for by its worst stall. */
static size_t find_lead(const struct page *page)
{
    size_t lead = 0;
    double most = 0;
    VEC_FOR (period, page->periods)
        if (period->incident && period->lost_time > most &&
            span_share_of(page->out->profile, period->incident) < NEARLY_ALL) {
            most = period->lost_time;
            lead = (size_t)(period - page->periods.items);
        }
    return lead;
}

void page_diagnose(struct page *page)
{
    add_whole(page);
    VEC_FOR (incident, page->out->profile->incidents)
        add_incident(page, incident);
    for (size_t first = 0, i = 0; page->columns.count > 1 && i < page->columns.count; i++) {
        const struct column *column = &page->columns.items[i];
        if (!column->is_in_stall && !ends_stretch(page, column))
            continue;
        if (!column->is_in_stall)
            add_period(page, (struct period){.first = first, .end = i + 1},
                       span_of_columns(page, first, i + 1), MOST_HALVINGS);
        first = i + 1;
    }
    page->lead = find_lead(page);
}

void page_forget_periods(struct page *page)
{
    VEC_FOR (period, page->periods) {
        VEC_FOR (link, period->links)
            free(link->items);
        free(period->links.items);
        free(period->headline);
        free(period->html.data);
    }
    free(page->periods.items);
    free(page->waits.data);
}
