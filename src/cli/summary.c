#include "cli/summary.h"

#include "terminal/terminal.h"
#include "util/clock.h"
#include "util/message.h"
#include "util/spell.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A module is worth a hint if this share of all frames is nameless in it. */
#define MANY_FRAMES 0.05
enum { MOST_HINTS = 3, BAR_WIDTH = 24 };

bool progress_is_wanted(void)
{
    return terminal_at(STDERR_FILENO).moves_cursor;
}

void progress_show(void *arg, const struct progress *progress)
{
    const struct sample_settings *settings = arg;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;

    double by_rounds = settings->rounds ? (double)progress->rounds / (double)settings->rounds : 0;
    double by_time =
        settings->duration ? (double)progress->elapsed / (double)settings->duration : 0;
    AUTO_FREE struct text line = {0};
    if (settings->rounds || settings->duration) {
        int filled = (int)(MIN(MAX(by_rounds, by_time), 1) * BAR_WIDTH);
        text_printf(&line, "[%.*s%*s] ", filled, "########################", BAR_WIDTH - filled,
                    "");
    }
    text_printf(&line, "%" PRIu64, progress->rounds);
    if (settings->rounds)
        text_printf(&line, "/%" PRIu64, settings->rounds);
    text_printf(&line, " rounds, %" PRIu64 " samples, %.0f s (Ctrl-C to finish)", progress->samples,
                (double)progress->elapsed / SECOND);

    text_cut(&line, terminal_at(STDERR_FILENO).width - 1);
    message_status(line.data);
}

#define add_line(out, ...) (text_printf(out, __VA_ARGS__), text_add_char(out, '\n'))

static void hint_at_symbols(const struct nameless *nameless, struct text *out)
{
    const struct module *module = nameless->module;
    AUTO_FREE struct text id = {0};
    if (module->image)
        build_id_format(&module->image->build_id, &id);
    add_line(out, "%.0f%% of frames have no name: %s lacks symbols", 100 * nameless->share,
             module->path);
    if (id.length)
        add_line(out, "  build id %s", id.data);
    if (module->search.mismatched)
        add_line(out, "  %s is for another build", module->search.mismatched);
    add_line(out,
             id.length
                 ? "  install its -dbgsym or -debuginfo package, or use --debug-dir or --debuginfod"
                 : "  it has no build id; run a build that is not stripped");
}

void summary_spell(const struct ledger *ledger, struct text *out)
{
    const struct cost *cost = &ledger->cost;
    const uint64_t *by = cost->by_source;
    add_line(out,
             "%" PRIu64 " round%s, %" PRIu64 " sample%s of %" PRIu64 " thread%s in %" PRIu64
             " process%s, %s",
             cost->rounds, plural(cost->rounds), cost->samples, plural(cost->samples),
             cost->threads, plural(cost->threads), cost->processes,
             cost->processes == 1 ? "" : "es", spell_time(cost->elapsed).text);

    AUTO_FREE struct text unread = {0}, slow = {0};
    text_add(&unread, "");
    if (by[SOURCE_UNREAD])
        text_printf(&unread, ", %" PRIu64 " not read", by[SOURCE_UNREAD]);
    add_line(out, "  %" PRIu64 " reused, %" PRIu64 " read asleep, %" PRIu64 " stopped%s",
             by[SOURCE_REUSED], by[SOURCE_ASLEEP], by[SOURCE_STOPPED], unread.data);
    text_add(&slow, "");
    if (cost->long_pauses)
        text_printf(&slow, ", %" PRIu64 " over 1 ms", cost->long_pauses);
    if (cost->pauses)
        add_line(out, "  %" PRIu64 " pause%s: median %s, longest %s%s", cost->pauses,
                 plural(cost->pauses), spell_time(cost_median_pause(cost)).text,
                 spell_time(cost->longest_pause).text, slow.data);
    else
        add_line(out, "  0 pauses");
    add_line(out, "  %" PRIu64 " truncated stack%s, %" PRIu64 " dropped tick%s", cost->truncated,
             plural(cost->truncated), cost->dropped_ticks, plural(cost->dropped_ticks));

    AUTO_FREE nameless_list nameless = {0};
    sites_nameless(&ledger->sites, ledger->profile, &nameless);
    for (size_t i = 0; i < MIN(nameless.count, MOST_HINTS); i++)
        if (nameless.items[i].share >= MANY_FRAMES)
            hint_at_symbols(&nameless.items[i], out);
    if (cost->unnamed_jit)
        add_line(out, "[jit] frames are code that /tmp/perf-PID.map does not name; see pmp(1)");
}
