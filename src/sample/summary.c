#include "sample/summary.h"

#include "runtimes/runtime.h"
#include "target/procfs.h"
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

/* A sample is reused if its thread has not run since the last one, or was still on its way to that
 * one's stop. */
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

/* There can be more pauses than stopped samples, as a thread is read again if a copy fell short. */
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

static bool has_runtime(const struct catalog *catalog, const struct runtime *runtime)
{
    VEC_FOR (module, catalog->modules)
        if ((*module)->runtime == runtime)
            return true;
    return false;
}

void summary_spell(const struct profile *profile, const struct run_stats *stats,
                   const struct capturer *capturer, const struct catalog *catalog, bool has_tasks,
                   struct text *lines)
{
    uint64_t dropped = (uint64_t)profile->runs.items[0].dropped_ticks;
    spell_counts(profile, stats, lines);
    spell_pauses(&capturer->pauses, lines);
    text_printf(lines, "  %" PRIu64 " truncated stack%s, %" PRIu64 " dropped tick%s\n",
                stats->truncated, plural(stats->truncated), dropped, plural(dropped));
    static const char *const kinds[] = {
        [CAPTURED_BY_PTRACE] = "ptrace", [CAPTURED_BY_BPF] = "bpf", [CAPTURED_BY_PERF] = "perf"};
    text_printf(lines, "  captured by %s\n", kinds[capturer->kind]);
    text_append(lines, capturer->passed_over.data, capturer->passed_over.length);
    for (const struct runtime *const *each = runtimes; *each; each++)
        if ((*each)->summary_note && !has_tasks && has_runtime(catalog, *each))
            text_printf(lines, "  %s\n", (*each)->summary_note);
}

/* The C library's function is among the innermost few. */
static bool waits_for_child(const struct profile *profile, uint32_t node)
{
    enum { INNERMOST = 4 };
    for (int i = 0; i < INNERMOST && node != NO_NODE;
         i++, node = profile_node(profile, node)->parent) {
        const char *name = profile_frame_name(profile, profile_node(profile, node)->frame);
        if (ends_with(name, "wait4") || ends_with(name, "waitpid") || ends_with(name, "waitid"))
            return true;
    }
    return false;
}

/* It waits for a child, or else it rests while it has workers of its own name. */
static bool leaves_work_to_children(const struct profile *profile, pid_t pid)
{
    uint64_t waiting = 0, running = 0;
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        waiting += waits_for_child(profile, tally->node) ? profile_count(profile, id) : 0;
        running += tally->context.state == STATE_RUNNING ? profile_count(profile, id) : 0;
    }
    return 2 * waiting > profile->samples || (!running && profile->samples == profile->rounds &&
                                              finder_sees_workers(&(pid_list){&pid, 1, 1}));
}

void summary_add_hints(const struct profile *profile, const struct catalog *catalog,
                       const struct process_choice *choice, pid_t principal, struct text *lines)
{
    char path[PATH_MAX];
    if (procfs_readlink(path, "%d/exe", principal) == 0 && procfs_strip_deleted(path) &&
        !starts_with(path, "/memfd:"))
        text_printf(
            lines,
            "%s was deleted or replaced after it started; these stacks are of the old build\n",
            path);
    if (!choice->children && !query_is_set(&choice->query) &&
        leaves_work_to_children(profile, principal))
        text_add(lines, "The target only waits for its children; --children samples them too\n");
    AUTO_FREE nameless_list nameless = naming_list_nameless(catalog, profile);
    for (size_t i = 0; i < MIN(nameless.count, MOST_HINTS); i++)
        summary_hint_at_symbols(&nameless.items[i], lines);
}
