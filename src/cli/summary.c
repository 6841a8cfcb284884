#include "cli/summary.h"

#include "util/clock.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A module is worth a hint if this share of all frames is nameless in it. */
#define MANY_FRAMES 0.05
enum { MOST_HINTS = 3, BAR_WIDTH = 24 };

bool progress_is_wanted(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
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

    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1)
        text_cut(&line, window.ws_col - 1U);
    message_status(line.data);
}

struct spelled {
    char text[32];
};

static struct spelled spell_time(int64_t time)
{
    struct spelled spelled;
    int64_t unit = time < MILLISECOND ? MICROSECOND : time < SECOND ? MILLISECOND : SECOND;
    snprintf(spelled.text, sizeof(spelled.text), "%.*f %s", unit != MICROSECOND,
             (double)time / (double)unit,
             unit == MICROSECOND ? "us"
             : unit == SECOND    ? "s"
                                 : "ms");
    return spelled;
}

static void hint_at_symbols(const struct nameless *nameless)
{
    const struct module *module = nameless->module;
    AUTO_FREE struct text id = {0};
    if (module->image)
        build_id_format(&module->image->build_id, &id);
    message_note("%.0f%% of frames have no name: %s lacks symbols", 100 * nameless->share,
                 module->path);
    if (id.length)
        message_note("  build id %s", id.data);
    if (module->search.mismatched)
        message_note("  %s is for another build", module->search.mismatched);
    message_note(
        id.length
            ? "  install its -dbgsym or -debuginfo package, or use --debug-dir or --debuginfod"
            : "  it has no build id; run a build that is not stripped");
}

void summary_show(const struct ledger *ledger)
{
    const struct cost *cost = &ledger->cost;
    const uint64_t *by = cost->by_source;
    message_note("%" PRIu64 " round%s, %" PRIu64 " sample%s of %" PRIu64 " thread%s in %" PRIu64
                 " process%s, %s",
                 cost->rounds, plural(cost->rounds), cost->samples, plural(cost->samples),
                 cost->threads, plural(cost->threads), cost->processes,
                 cost->processes == 1 ? "" : "es", spell_time(cost->elapsed).text);

    AUTO_FREE struct text unread = {0}, slow = {0};
    text_add(&unread, "");
    if (by[SOURCE_UNREAD])
        text_printf(&unread, ", %" PRIu64 " not read", by[SOURCE_UNREAD]);
    message_note("  %" PRIu64 " reused, %" PRIu64 " read asleep, %" PRIu64 " stopped%s",
                 by[SOURCE_REUSED], by[SOURCE_ASLEEP], by[SOURCE_STOPPED], unread.data);
    text_add(&slow, "");
    if (cost->long_pauses)
        text_printf(&slow, ", %" PRIu64 " over 1 ms", cost->long_pauses);
    if (cost->pauses)
        message_note("  %" PRIu64 " pause%s: median %s, longest %s%s", cost->pauses,
                     plural(cost->pauses), spell_time(cost_median_pause(cost)).text,
                     spell_time(cost->longest_pause).text, slow.data);
    else
        message_note("  0 pauses");
    message_note("  %" PRIu64 " truncated stack%s, %" PRIu64 " dropped tick%s", cost->truncated,
                 plural(cost->truncated), cost->dropped_ticks, plural(cost->dropped_ticks));

    AUTO_FREE nameless_list nameless = {0};
    sites_nameless(&ledger->sites, ledger->profile, &nameless);
    for (size_t i = 0; i < MIN(nameless.count, MOST_HINTS); i++)
        if (nameless.items[i].share >= MANY_FRAMES)
            hint_at_symbols(&nameless.items[i]);
    if (cost->unnamed_jit)
        message_note("[jit] frames are code that /tmp/perf-PID.map does not name; see pmp(1)");
}
