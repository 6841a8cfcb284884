#include "capture/ptrace/stop_policy.h"

#include "capture/syscall_restart.h"

const char *const stop_policy_names[] = {
    [STOP_RUNNING] = "running", [STOP_EACH] = "each", [STOP_NONE] = "none"};

enum stop_verdict stop_policy_decide(const struct stop_facts *facts)
{
    /* In state D it cannot stop, and in state t another tracer has it. */
    if (facts->policy == STOP_NONE || facts->is_refused || facts->is_spared ||
        facts->state == 'D' || facts->state == 't')
        return VERDICT_LEAVE;
    if (facts->state == 'R')
        return facts->policy == STOP_RUNNING && facts->may_be_in_transfer ? VERDICT_WAIT
                                                                          : VERDICT_STOP;
    /* A seccomp filter may kill the process for a restart_syscall that it never expected. */
    if (facts->policy == STOP_EACH)
        return facts->has_filter && restart_changes_call(&facts->call) ? VERDICT_LEAVE
                                                                       : VERDICT_STOP;

    bool is_unseen = facts->state == 'T' || (restart_is_unseen(&facts->call) && !facts->has_filter);
    return facts->needs_registers && is_unseen ? VERDICT_STOP : VERDICT_LEAVE;
}

bool stop_policy_minds_filter(const struct stop_facts *facts)
{
    struct stop_facts with = *facts, without = *facts;
    with.has_filter = true;
    without.has_filter = false;
    return stop_policy_decide(&with) != stop_policy_decide(&without);
}
