/* The stacks, the time and the runs' facts, as JSON for the page's script. */
#include "write/page/page.h"

#include "util/clock.h"
#include "write/markup.h"
#include "write/why.h"

#include <stdlib.h>

static void write_frame(struct json *json, const struct profile *profile, uint32_t id)
{
    AUTO_FREE struct text text = {0};
    profile_describe_frame(profile, id, &text);
    json_open(json, NULL, '[');
    json_string(json, NULL, text.data);
    for (int waiting = 0; waiting < 2; waiting++) {
        text_cut(&text, 0);
        text_printf(&text, "#%06x", markup_colour(profile_frame_name(profile, id), waiting));
        json_string(json, NULL, text.data);
    }
    json_close(json, ']');
}

/* Only what the spells use is written, so each of these gives new numbers to some ids. */
struct numbering {
    struct intern tallies, kinds, threads, texts, nodes, frames;
};

static uint32_t renumber(struct intern *ids, uint32_t id)
{
    return intern_add(ids, &id, sizeof(id));
}

static uint32_t old_id(const struct intern *ids, uint32_t number)
{
    return *(const uint32_t *)intern_key(ids, number);
}

/* A node gets its number after its parent. */
static uint32_t renumber_node(struct intern *nodes, const struct profile *profile, uint32_t node)
{
    AUTO_FREE VEC(uint32_t) path = {0};
    for (uint32_t at = node; at != NO_NODE && intern_find(nodes, &at, sizeof(at)) == INTERN_NONE;
         at = profile_node(profile, at)->parent)
        VEC_PUSH(path, at);
    while (path.count)
        renumber(nodes, path.items[--path.count]);
    return renumber(nodes, node);
}

static void write_stacks(struct json *json, const struct profile *profile,
                         struct numbering *numbers)
{
    /* A parent is given by how far back it is, which is mostly 1. */
    WRITE_LIST("nodes", numbers->nodes.count, {
        const struct node *node = profile_node(profile, old_id(&numbers->nodes, i));
        json_integer(json, NULL,
                     node->parent == NO_NODE ? 0 : i - renumber(&numbers->nodes, node->parent));
        json_integer(json, NULL, renumber(&numbers->frames, node->frame));
    });
    WRITE_LIST("frames", numbers->frames.count,
               write_frame(json, profile, old_id(&numbers->frames, i)));
}

static void write_samples(struct json *json, const struct page *page, struct numbering *numbers)
{
    const struct page_samples *samples = &page->samples;
    uint32_t column = 0;
    /* A spell's first column is given by how far on it is from that of the spell before. */
    WRITE_LIST("spells", samples->spells.count, {
        const struct spell *spell = &samples->spells.items[i];
        json_integer(json, NULL, renumber(&numbers->tallies, spell->tally));
        json_integer(json, NULL, spell->first - column);
        json_integer(json, NULL, spell->length);
        json_integer(json, NULL, (int64_t)spell->samples);
        column = spell->first;
    });
    WRITE_LIST("tallies", numbers->tallies.count, {
        const struct page_tally *tally =
            intern_key(&samples->tallies, old_id(&numbers->tallies, i));
        json_integer(
            json, NULL,
            tally->node == NO_NODE
                ? -1
                : (int64_t)renumber_node(&numbers->nodes, page->out->profile, tally->node));
        json_integer(json, NULL, renumber(&numbers->kinds, tally->kind));
        json_integer(json, NULL, renumber(&numbers->threads, tally->thread));
    });
    renumber(&numbers->texts, 0);
    WRITE_LIST("kinds", numbers->kinds.count, {
        const struct page_kind *kind = intern_key(&samples->kinds, old_id(&numbers->kinds, i));
        json_integer(json, NULL, kind->activity);
        json_integer(json, NULL, renumber(&numbers->texts, kind->wait));
        json_integer(json, NULL, renumber(&numbers->texts, kind->statement));
        json_integer(json, NULL, renumber(&numbers->texts, kind->user));
        json_integer(json, NULL, renumber(&numbers->texts, kind->database));
    });
    WRITE_LIST("threads", numbers->threads.count, {
        const struct page_thread *thread =
            intern_key(&samples->threads, old_id(&numbers->threads, i));
        json_integer(json, NULL, renumber(&numbers->texts, thread->name));
        json_integer(json, NULL, (int64_t)thread->number);
        json_integer(json, NULL, thread->is_connection);
    });
    WRITE_LIST("texts", numbers->texts.count,
               json_string(json, NULL, intern_key(&samples->texts, old_id(&numbers->texts, i))));
    json_boolean(json, "isThinned", samples->is_thinned);
    write_stacks(json, page->out->profile, numbers);
}

static void write_column(struct json *json, const struct profile *profile,
                         const struct column *column)
{
    const struct run *run = &profile->runs.items[column->run];
    json_open(json, NULL, '{');
    json_integer(json, "from", column->from);
    json_integer(json, "to", column->to);
    json_integer(json, "rounds", run->lacks & FACT_ROUNDS ? 0 : (int64_t)column->rounds);
    json_integer(json, "cpus", run->cpus);
    if (run->lacks & FACT_WAITS)
        json_string(json, "kind", profile_string(profile, run->settings));
    WRITE_LIST("cpu", column->intervals > 0 ? CPU_BUCKETS : 0U,
               json_real(json, NULL, (double)column->cpu_use[i] / column->intervals));
    json_close(json, '}');
}

static void write_link(struct json *json, const tally_list *link, const struct intern *tallies)
{
    CLEANUP(intern_deinit) struct intern distinct = {0};
    VEC_FOR (tally, *link) {
        uint32_t number = intern_find(tallies, tally, sizeof(*tally));
        if (number != INTERN_NONE)
            renumber(&distinct, number);
    }
    WRITE_LIST(NULL, distinct.count, json_integer(json, NULL, old_id(&distinct, i)));
}

static void write_period(struct json *json, const struct period *period,
                         const struct intern *tallies)
{
    json_open(json, NULL, '{');
    json_integer(json, "first", (int64_t)period->first);
    json_integer(json, "end", (int64_t)period->end);
    json_string(json, "verdict", why_verdict_names[period->verdict]);
    json_real(json, "lostSeconds", period->lost_time / SECOND);
    if (period->incident) {
        json_integer(json, "began", period->incident->began);
        json_integer(json, "ended", period->incident->ended);
        json_boolean(json, "hasParts", period->has_parts);
    }
    WRITE_LIST("links", period->links.count, write_link(json, &period->links.items[i], tallies));
    json_close(json, '}');
}

static void write_time(struct json *json, const struct page *page)
{
    struct numbering numbers = {0};
    write_samples(json, page, &numbers);
    WRITE_LIST("columns", page->columns.count,
               write_column(json, page->out->profile, &page->columns.items[i]));
    WRITE_LIST("periods", page->periods.count,
               write_period(json, &page->periods.items[i], &numbers.tallies));
    json_integer(json, "lead", (int64_t)page->lead);
    struct intern *all[] = {&numbers.tallies, &numbers.kinds, &numbers.threads,
                            &numbers.texts,   &numbers.nodes, &numbers.frames};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        intern_deinit(all[i]);
}

#define WRITE_DISTINCT(member) write_distinct(json, profile, #member, offsetof(struct run, member))

static void write_distinct(struct json *json, const struct profile *profile, const char *name,
                           size_t offset)
{
    CLEANUP(intern_deinit) struct intern distinct = {0};
    VEC_FOR (run, profile->runs)
        intern_add(&distinct, (const char *)run + offset, sizeof(uint32_t));
    WRITE_LIST(name, distinct.count,
               json_string(json, NULL,
                           profile_string(profile, *(const uint32_t *)intern_key(&distinct, i))));
}

#define WRITE_SUM(member) write_figure(json, profile, #member, offsetof(struct run, member), false)
#define WRITE_MOST(member) write_figure(json, profile, #member, offsetof(struct run, member), true)

static void write_figure(struct json *json, const struct profile *profile, const char *name,
                         size_t offset, bool most)
{
    uint64_t figure = 0;
    VEC_FOR (run, profile->runs) {
        uint64_t own = *(const uint64_t *)((const char *)run + offset);
        figure = most ? MAX(figure, own) : figure + own;
    }
    json_integer(json, name, (int64_t)figure);
}

/* Where some runs have single delays, those that have only means are left out. */
static void write_delays(struct json *json, const struct profile *profile)
{
    int64_t single_runs = 0;
    VEC_FOR (run, profile->runs)
        single_runs += run_has_single_delays(run) ? (int64_t)run_count_of(run) : 0;
    json_integer(json, "runsWithSingleDelays", single_runs);
    WRITE_LIST("delays", DELAY_BUCKETS, {
        int64_t count = 0;
        VEC_FOR (run, profile->runs)
            count += run_has_single_delays(run) == (single_runs > 0) ? run->delays[i] : 0;
        json_integer(json, NULL, count);
    });
}

static void write_facts(struct json *json, const struct profile *profile)
{
    json_open(json, "facts", '{');
    WRITE_DISTINCT(host);
    WRITE_DISTINCT(executable);
    WRITE_DISTINCT(label);
    WRITE_DISTINCT(build_id);
    WRITE_DISTINCT(settings);
    WRITE_SUM(rounds);
    WRITE_SUM(samples);
    WRITE_SUM(cpu_time);
    WRITE_SUM(pauses);
    WRITE_SUM(truncated);
    WRITE_SUM(dropped_ticks);
    WRITE_MOST(threads);
    WRITE_MOST(median_pause);
    WRITE_MOST(longest_pause);
    write_delays(json, profile);
    json_integer(json, "runs", (int64_t)profile_run_count(profile));
    json_string(json, "version", PACKAGE_VERSION);
    json_close(json, '}');
}

void page_write_data(const struct page *page)
{
    const struct printout *out = page->out;
    struct json json = {.stream = out->stream, .in_html = true};
    json_open(&json, NULL, '{');
    write_facts(&json, out->profile);
    write_time(&json, page);
    json_boolean(&json, "lacksStates", profile_lacks(out->profile) & FACT_STATES);
    page_write_hosts(&json, out);
    json_integer(&json, "inverted", out->inverted);
    json_integer(&json, "filtered", out->origin.filters != NULL);
    json_integer(&json, "least", (int64_t)out->least);
    json_close(&json, '}');
}
