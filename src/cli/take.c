#include "cli/take.h"

#include "cli/save.h"
#include "cli/summary.h"
#include "profile/coarsen_waits.h"
#include "symbol/debuginfod.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <stdlib.h>
#include <unistd.h>

static uint64_t birth_of(pid_t id)
{
    struct task_stat stat;
    return pid_read_stat(id, &stat) == 0 ? stat.start_ticks + 1 : 0;
}

void take_pin(pin_list *pins, const pid_list *pids)
{
    pins->count = 0;
    VEC_FOR (id, *pids)
        VEC_PUSH(*pins, (struct pin){(uint64_t)*id, birth_of(*id)});
}

void take_drop_ended(const pin_list *pins, pid_list *pids)
{
    size_t kept = 0;
    VEC_FOR (id, *pids) {
        bool same = false;
        VEC_FOR (pin, *pins)
            same = same || (pin->id == (uint64_t)*id && pin->born && pin->born == birth_of(*id));
        if (same)
            pids->items[kept++] = *id;
    }
    pids->count = kept;
}

void take_prepare(const struct sample_settings *settings)
{
    const char *problem = settings->debug.debuginfod ? debuginfod_enable() : NULL;
    if (problem)
        message_warn("--debuginfod has no effect: %s", problem);
    interrupt_catch();
}

struct profile *take_profile(struct sampler *sampler)
{
    struct ledger *ledger = sampler_ledger(sampler);
    if (!ledger->cost.samples)
        return NULL;
    struct profile *profile = ledger_name(ledger);
    if (ledger->settings->waits) {
        AUTO_PROFILE struct profile *fine = profile;
        profile = coarsen_waits(fine);
    }
    save_stamp(profile);
    return profile;
}

/* Returns whether that is no failure. */
static bool explain_emptiness(const struct ledger *ledger)
{
    const struct sample_settings *settings = ledger->settings;
    bool filtered = ledger->cost.rounds && (settings->tids.count || settings->thread_pattern);
    /* A command may be over in less time than it takes to look. */
    bool excused = settings->command && !filtered;
    (excused ? message_warn : message_error)("no samples: %s",
                                             filtered ? "no thread matched -t or --thread"
                                                      : "the target ended before it could be read");
    return excused;
}

struct taking take_run(const struct options *options, const struct sample_settings *settings)
{
    struct taking taking = {0};
    struct sampler *sampler = sampler_create(settings);
    if (!sampler)
        return taking;
    bool show = !options->quiet && !options->command && progress_is_wanted();
    taking.stuck = !sampler_run(sampler, show ? progress_show : NULL, (void *)settings);
    message_status("");
    taking.profile = take_profile(sampler);
    taking.targets_remain = sampler_has_targets(sampler);
    if (!taking.profile)
        taking.excused = explain_emptiness(sampler_ledger(sampler));
    else if (options->verbose || isatty(STDERR_FILENO))
        summary_spell(sampler_ledger(sampler), &taking.summary);
    if (taking.profile && settings->kernel && !taking.profile->runs.items[0].has_kernel)
        message_warn("-k found no kernel frames: only sleeping threads have them, and this kernel "
                     "or user may be shown none");
    if (taking.profile && options->stores && !options->executable &&
        3 * sampler_ledger(sampler)->strangers_samples > taking.profile->samples)
        message_warn(
            "the run is stored under %s, its first process, though much of it is of other programs; --exe and --label choose otherwise",
            profile_string(taking.profile, taking.profile->runs.items[0].executable));
    if (!taking.stuck)
        sampler_destroy(sampler);
    return taking;
}

void taking_conclude(struct taking *taking)
{
    char *rest = taking->summary.data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        message_note("%s", line);
    free(taking->summary.data);
    profile_destroy(taking->profile);
}
