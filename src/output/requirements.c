#include "output/requirements.h"

#include "util/message.h"

#include <inttypes.h>

/* Fails if one of the runs lacks one of the facts. */
static bool require(unsigned facts, const char *by, const char *name, const struct profile *profile,
                    size_t first, size_t end, struct error *error)
{
    static const struct {
        unsigned fact;
        const char *what;
    } names[] = {{FACT_ORDER, "each thread's own backtrace"},
                 {FACT_STATES, "thread states"},
                 {FACT_PIDS, "process ids"},
                 {FACT_TIDS, "thread ids"},
                 {FACT_NAMES, "thread names"},
                 {FACT_CALLS, "system calls"},
                 {FACT_WAITS, "what threads wait for"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (const struct run *run = profile->runs.items + first; run < profile->runs.items + end;
             run++) {
            if (!(facts & run->lacks & names[i].fact))
                continue;
            if (run->has_only_counts && (names[i].fact & (FACT_ORDER | FACT_PIDS | FACT_TIDS)))
                fail(error, "%s needs %s, and timelines stay on the hosts; %s has only counts", by,
                     names[i].what, name);
            else if (run->id && (run->lacks & FACT_ORDER) &&
                     (names[i].fact & (FACT_ORDER | FACT_PIDS | FACT_TIDS)))
                fail(error, "%s needs %s, and run %" PRId64 " of %s was stored without --timeline",
                     by, names[i].what, run->id, name);
            else if (run->id)
                fail(error,
                     "%s needs %s, which run %" PRId64
                     " of %s (%s) does not have; pick other runs, as with DB@exe=NAME",
                     by, names[i].what, run->id, name, profile_string(profile, run->settings));
            else
                fail(error, "%s needs %s, which %s (%s) does not have", by, names[i].what, name,
                     profile_string(profile, run->settings));
            return false;
        }
    return true;
}

bool requirements_met(const struct outputs *outputs, const char *name,
                      const struct profile *profile, size_t first, size_t end, struct error *error)
{
    const struct view *view = &outputs->view;
    bool met =
        require(view->thread ? FACT_NAMES : 0, "--thread", name, profile, first, end, error) &&
        require(view->tid_count ? FACT_TIDS : 0, "-t", name, profile, first, end, error) &&
        require(view->states ? FACT_STATES : 0, "--state", name, profile, first, end, error);
    for (size_t i = 0; met && i < view->by_count; i++) {
        AUTO_FREE char *option = xasprintf("--by %s", view_key_names[view->by[i]]);
        bool is_of_session = view->by[i] == BY_CONNECTION || view->by[i] == BY_TITLE;
        if (is_of_session && first < end && profile->runs.items[first].has_only_counts)
            return fail(error, "%s needs sessions, which stay on the hosts; %s has only statements",
                        option, name);
        /* An activity can be told without them, if less well. */
        met = require(view_key_facts[view->by[i]] & ~FACTS_FOR_ACTIVITIES, option, name, profile,
                      first, end, error);
    }
    VEC_FOR (output, outputs->list) {
        AUTO_FREE char *format = xasprintf("the format %s", output->format->name);
        met = met && require(output->format->needs, format, name, profile, first, end, error);
    }
    if (!met || first == end)
        return met;

    bool has_lines = false, has_kernel = false;
    for (size_t i = first; i < end; i++) {
        has_lines |= profile->runs.items[i].has_lines;
        has_kernel |= profile->runs.items[i].has_kernel;
    }
    const struct run *run = &profile->runs.items[first];
    if (view->lines && !has_lines)
        message_warn("-s needs files and lines, which %s does not have%s", name,
                     run->build_id ? "; get them with --debug-dir or --debuginfod" : "");
    if (view->by_count == 1 && (*view->by == BY_QUERY || *view->by == BY_CONNECTION) && run->id &&
        profile->sessions.count <= 1)
        message_warn("%s has no sessions to group by; record with --queries", name);
    if (view->kernel && !has_kernel)
        message_warn("-k needs kernel frames, which %s does not have", name);
    return true;
}
