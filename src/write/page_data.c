/* The stacks, the time and the runs' facts, as JSON for the page's script. */
#include "write/page.h"

#include "util/clock.h"
#include "write/markup.h"
#include "write/phrases.h"
#include "write/time_columns.h"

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

static void write_stacks(struct json *json, const struct profile *profile)
{
    WRITE_LIST("frames", profile->frames.count, write_frame(json, profile, i));
    /* A parent is given by how far back it is, which is mostly 1. */
    WRITE_LIST("nodes", profile->nodes.count, {
        const struct node *node = profile_node(profile, i);
        json_integer(json, NULL, node->parent == NO_NODE ? 0 : i - node->parent);
        json_integer(json, NULL, node->frame);
    });
    CLEANUP(intern_deinit) struct intern threads = {0};
    WRITE_LIST("tallies", profile->tallies.count, {
        const struct tally *tally = profile_tally(profile, i);
        uint32_t thread[] = {tally->context.name ? tally->context.name : tally->context.process,
                             (uint32_t)tally->context.tid};
        json_integer(json, NULL, tally->node);
        json_integer(json, NULL, context_sure_activity(&tally->context));
        json_integer(json, NULL, intern_add(&threads, thread, sizeof(thread)));
    });
    WRITE_LIST("threads", threads.count, {
        const uint32_t *thread = intern_key(&threads, i);
        json_open(json, NULL, '[');
        json_string(json, NULL, profile_string(profile, thread[0]));
        json_integer(json, NULL, thread[1]);
        json_close(json, ']');
    });
}

static void write_column(struct json *json, const struct column *column)
{
    json_open(json, NULL, '{');
    json_integer(json, "from", column->from / 1000);
    json_integer(json, "to", column->to / 1000);
    json_integer(json, "rounds", (int64_t)column->rounds);
    json_integer(json, "run", column->run);
    WRITE_LIST("cpu", column->intervals > 0 ? CPU_BUCKETS : 0U,
               json_real(json, NULL, (double)column->cpu_use[i] / column->intervals));
    json_close(json, '}');
}

static void write_run(struct json *json, const struct profile *profile, const struct run *run)
{
    json_open(json, NULL, '{');
    json_string(json, "kind",
                run->lacks & FACT_WAITS ? profile_string(profile, run->settings) : "");
    json_integer(json, "hasRounds", !(run->lacks & FACT_ROUNDS));
    json_close(json, '}');
}

static void write_stall(struct json *json, const struct profile *profile,
                        const struct incident *stall)
{
    json_open(json, NULL, '{');
    json_integer(json, "from", stall->began / 1000);
    json_integer(json, "to", stall->ended / 1000);
    json_string(
        json, "length",
        phrase_duration(MIN(stall->ended - stall->began, INT64_MAX / MICROSECOND) * MICROSECOND)
            .text);
    json_string(json, "reason", profile_string(profile, stall->reason));
    json_close(json, '}');
}

static void write_time(struct json *json, const struct profile *profile)
{
    CLEANUP(columns_deinit) struct columns columns;
    columns_init(&columns, profile);
    WRITE_LIST("runs", profile->runs.count, write_run(json, profile, &profile->runs.items[i]));
    WRITE_LIST("columns", columns.columns.count, write_column(json, &columns.columns.items[i]));
    WRITE_LIST("stalls", profile->incidents.count,
               write_stall(json, profile, &profile->incidents.items[i]));
    WRITE_LIST("spells", columns.spells.count, {
        const struct column_spell *spell = &columns.spells.items[i];
        json_integer(json, NULL, spell->tally);
        json_integer(json, NULL, spell->first);
        json_integer(json, NULL, spell->length);
        json_integer(json, NULL, (int64_t)spell->samples);
    });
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

void page_write_data(const struct printout *out)
{
    struct json json = {.stream = out->stream, .in_html = true};
    json_open(&json, NULL, '{');
    write_facts(&json, out->profile);
    write_stacks(&json, out->profile);
    write_time(&json, out->profile);
    page_write_waits(&json, out->profile);
    page_write_hosts(&json, out);
    json_integer(&json, "inverted", out->inverted);
    json_integer(&json, "filtered", out->origin.filters != NULL);
    json_integer(&json, "least", (int64_t)out->least);
    json_close(&json, '}');
}
