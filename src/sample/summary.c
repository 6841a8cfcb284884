#include "sample/summary.h"

#include "util/spell.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_HINTS = 3 };

void summary_hint_at_symbols(const struct nameless *nameless, struct text *lines)
{
    text_printf(lines, "%.0f%% of frames have no name: %s lacks symbols\n", 100 * nameless->share,
                nameless->path);
    if (*nameless->build_id)
        text_printf(lines, "  build id %s\n", nameless->build_id);
    if (nameless->other_build)
        text_printf(lines, "  %s is for another build\n", nameless->other_build);
    if (nameless->denied)
        text_printf(lines, "  cannot read %s: Permission denied\n", nameless->denied);
    text_add(
        lines,
        *nameless->build_id
            ? "  install its -dbgsym or -debuginfo package, or use --debug-dir or --debuginfod\n"
            : "  it has no build id; run a build that is not stripped\n");
}

static void spell_counts(const struct profile *profile, const struct run_stats *stats,
                         struct text *lines)
{
    const uint64_t *by = stats->by_method;
    text_printf(lines,
                "%" PRIu64 " round%s, %" PRIu64 " sample%s of %" PRIu64 " thread%s in %" PRIu64
                " process%s, %s\n",
                profile->rounds, plural(profile->rounds), profile->samples,
                plural(profile->samples), stats->threads, plural(stats->threads), stats->processes,
                stats->processes == 1 ? "" : "es", spell_time(profile->runs.items[0].elapsed).text);
    text_printf(lines, "  %" PRIu64 " reused, %" PRIu64 " read asleep, %" PRIu64 " stopped",
                by[CAPTURE_UNCHANGED], by[CAPTURE_ASLEEP], by[CAPTURE_STOPPED]);
    if (by[CAPTURE_IN_FLIGHT])
        text_printf(lines, ", %" PRIu64 " copied running", by[CAPTURE_IN_FLIGHT]);
    if (by[CAPTURE_UNREAD])
        text_printf(lines, ", %" PRIu64 " not read", by[CAPTURE_UNREAD]);
    text_add_char(lines, '\n');
}

static void spell_pauses(const struct pauses *pauses, struct text *lines)
{
    text_printf(lines, "  %" PRIu64 " pause%s", pauses->count, plural(pauses->count));
    if (pauses->count)
        text_printf(lines, ": median %s, longest %s", spell_time(pauses_median(pauses)).text,
                    spell_time(pauses->longest).text);
    if (pauses->long_count)
        text_printf(lines, ", %" PRIu64 " over 1 ms", pauses->long_count);
    text_add_char(lines, '\n');
}

static bool has_go(const struct catalog *catalog)
{
    VEC_FOR (module, catalog->modules)
        if ((*module)->is_go)
            return true;
    return false;
}

void summary_spell(const struct profile *profile, const struct run_stats *stats,
                   const struct capturer *capturer, const struct catalog *catalog,
                   struct text *lines)
{
    uint64_t dropped = (uint64_t)profile->runs.items[0].dropped_ticks;
    spell_counts(profile, stats, lines);
    spell_pauses(&capturer->pauses, lines);
    text_printf(lines, "  %" PRIu64 " truncated stack%s, %" PRIu64 " dropped tick%s\n",
                stats->truncated, plural(stats->truncated), dropped, plural(dropped));
    text_printf(lines, "  captured by %s\n", capturer->kind == CAPTURED_BY_BPF ? "bpf" : "ptrace");
    if (capturer->why_not_bpf)
        text_printf(lines, "  not by bpf, as %s\n", capturer->why_not_bpf);
    if (has_go(catalog))
        text_add(lines, "  Go's parked goroutines have no thread, and are not shown\n");

    AUTO_FREE nameless_list nameless = naming_list_nameless(catalog, profile);
    for (size_t i = 0; i < MIN(nameless.count, MOST_HINTS); i++)
        summary_hint_at_symbols(&nameless.items[i], lines);
}
