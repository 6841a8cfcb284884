/* What the page is made of: its sources and filters, and what those cannot show. */
#include "write/page/page.h"

#include "write/markup.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_SOURCES = 8, MOST_KINDS = 3 };

static void write_item(const struct printout *out, const char *label, const struct text *text)
{
    markup_element(out->stream, "dt", NULL, label);
    markup_element(out->stream, "dd", NULL, text->data);
}

static void write_sources(const struct printout *out)
{
    const struct origin *origin = &out->origin;
    AUTO_FREE struct text text = {0};
    for (size_t i = 0; i < MIN(origin->source_count, MOST_SOURCES); i++) {
        const char *name = origin->sources[i];
        text_add(&text, i ? ", " : "");
        text_add_clean(&text, strcmp(name, "-") == 0 ? "standard input" : name);
    }
    if (origin->source_count > MOST_SOURCES)
        text_printf(&text, " and %zu more", origin->source_count - MOST_SOURCES);
    if (text.length)
        write_item(out, origin->source_count == 1 ? "Source" : "Sources", &text);
}

static void write_filters(const struct printout *out)
{
    AUTO_FREE struct text text = {0};
    uint64_t all = 0;
    VEC_FOR (run, out->profile->runs)
        all += (uint64_t)run->samples;
    if (out->origin.filters)
        text_add(&text, out->origin.filters);
    if (out->origin.filters && all > out->profile->samples)
        text_printf(&text, ": the page has %" PRIu64 " of the %" PRIu64 " samples",
                    out->profile->samples, all);
    if (out->least > 1)
        text_printf(&text, "%s--min hides what has under %" PRIu64 " samples",
                    text.length ? "; " : "", out->least);
    if (text.length)
        write_item(out, "Filters", &text);
}

static bool lacks_waits(const struct run *run)
{
    return run->lacks & FACT_WAITS;
}

static bool lacks_rounds(const struct run *run)
{
    return run->lacks & FACT_ROUNDS;
}

static bool lacks_order(const struct run *run)
{
    return (run->lacks & FACT_ORDER) && !lacks_rounds(run) && run->rounds > 1 && run->id &&
           !lacks_waits(run) && !run->has_only_counts;
}

static bool has_only_counts(const struct run *run)
{
    return run->has_only_counts;
}

static bool lacks_usage(const struct run *run)
{
    /* A store keeps these sums even where it drops each thread's own use. */
    for (size_t i = 0; i < CPU_BUCKETS; i++)
        if (run->cpu_use[i])
            return false;
    return (run->lacks & FACT_USAGE) || run->rounds < 2;
}

/* Names the runs that have that gap, if there are any. */
static void write_gap(const struct printout *out, const char *label,
                      bool (*has_gap)(const struct run *), const char *effect)
{
    const struct profile *profile = out->profile;
    CLEANUP(intern_deinit) struct intern kinds = {0};
    size_t count = 0;
    VEC_FOR (run, profile->runs)
        if (has_gap(run)) {
            intern_add(&kinds, &run->settings, sizeof(run->settings));
            count += run_count_of(run);
        }
    if (!count)
        return;
    AUTO_FREE struct text text = {0};
    if (profile_run_count(profile) == 1)
        text_add(&text, "The run (");
    else
        text_printf(&text, "%zu of the %zu runs (", count, profile_run_count(profile));
    for (uint32_t id = 0; id < MIN(kinds.count, MOST_KINDS); id++) {
        text_add(&text, id ? "; " : "");
        text_add_clean(&text, profile_string(profile, *(const uint32_t *)intern_key(&kinds, id)));
    }
    text_printf(&text, "%s) %s.", kinds.count > MOST_KINDS ? "; and others" : "", effect);
    write_item(out, label, &text);
}

void page_write_scope(const struct printout *out)
{
    write_sources(out);
    write_filters(out);
    write_gap(out, "No holders", lacks_waits,
              "did not record what threads wait for, so only the frames tell");
    write_gap(out, "Only sums", lacks_rounds,
              "recorded no rounds, so samples are counted, not threads");
    write_gap(out, "No timeline", lacks_order,
              "went into a store without --timeline, so a whole run is one step in time");
    write_gap(out, "Only counts", has_only_counts,
              "came from a fleet's store; timelines, holders and connections stay on the hosts");
    write_gap(out, "No CPU use", lacks_usage,
              "did not measure it, which takes two rounds of a live process");
}
