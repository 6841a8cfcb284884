/* Lists of runs, and of the functions that a search found in them. */
#include "write/writers.h"

#include "diagnosis/loads.h"
#include "util/spell.h"
#include "write/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SHOWN_BUILD_ID = 12, MOST_RANGES = 8 };

void write_runs(const struct printout *out)
{
    const struct profile *profile = out->profile;
    CLEANUP(table_deinit) struct table table;
    table_init(&table, "><<<<>><>>>",
               "run|started|host|executable|version|rounds|samples|timeline|running|lock|disk");
    AUTO_FREE struct load *measured = out->loads ? NULL : loads_measure(profile);
    const struct load *loads = out->loads ? out->loads : measured;
    VEC_FOR (run, profile->runs) {
        table_add(&table, "%" PRId64, run->id ? run->id : run - profile->runs.items + 1);
        table_add(&table, "%s", spell_date(run->started).text);
        table_add(&table, "%s", profile_string(profile, run->host));
        table_add(&table, "%s", profile_string(profile, run->executable));
        table_add(&table, "%.*s", run->label ? -1 : SHOWN_BUILD_ID,
                  profile_string(profile, run_version(run)));
        table_add(&table, "%" PRId64, run->rounds);
        table_add(&table, "%" PRId64, run->samples);
        table_add(&table, "%s", run->lacks & FACT_ORDER ? "no" : "yes");
        const struct load *load = &loads[run - profile->runs.items];
        const double means[] = {load->running, load->on_locks, load->on_disk};
        for (size_t i = 0; i < COUNT_OF(means); i++)
            if (!run->rounds || (run->lacks & FACT_ROUNDS))
                table_add(&table, "%s", "");
            else
                table_add(&table, "%.2f", means[i]);
    }
    table_write(&table, out);
}

static int64_t id_at(const struct profile *profile, const struct match *match, size_t place)
{
    uint32_t run = match->runs.items[place];
    return profile->runs.items[run].id ? profile->runs.items[run].id : run + 1L;
}

/* The newest few stretches of ids, as in "...,12-40,44". */
static void spell_ids(const struct profile *profile, const struct match *match, struct text *text)
{
    size_t first = match->runs.count;
    for (size_t ranges = 0; first > 0 && ranges < MOST_RANGES;) {
        first--;
        ranges += !first || id_at(profile, match, first - 1) + 1 != id_at(profile, match, first);
    }
    text_add(text, first ? "..." : "");
    for (size_t i = first; i < match->runs.count; i++) {
        int64_t id = id_at(profile, match, i);
        bool follows = i > first && id_at(profile, match, i - 1) + 1 == id;
        if (!follows || i + 1 == match->runs.count || id_at(profile, match, i + 1) != id + 1)
            text_printf(text, "%s%" PRId64, follows ? "-" : i ? "," : "", id);
    }
}

void write_matches(const struct printout *out)
{
    const struct profile *profile = out->profile;
    CLEANUP(table_deinit) struct table table;
    table_init(&table, ">><<<", "samples|runs|last seen|run ids|function");
    VEC_FOR (match, *out->matches) {
        AUTO_FREE struct text ids = {0};
        if (profile_run_count(profile) == profile->runs.count)
            spell_ids(profile, match, &ids);
        else
            text_add(&ids, "-");
        table_add(&table, "%" PRIu64, match->samples);
        table_add(&table, "%" PRIu64, match->run_count);
        table_add(&table, "%s", spell_date(match->last_seen).text);
        table_add(&table, "%s", ids.data);
        table_add(&table, "%s%s%s", profile_string(profile, match->name), match->file ? "  " : "",
                  profile_string(profile, match->file));
    }
    table_write(&table, out);
}
