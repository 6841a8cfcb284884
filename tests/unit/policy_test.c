/* Whom to stop, on every combination of facts. */
#include "unit.h"

#include "capture/ptrace/stop_policy.h"

#include <sys/syscall.h>

static const struct system_call untimed_futex = {.number = SYS_futex};
static const struct system_call timed_sleep = {.number = SYS_nanosleep};
static const struct system_call fragile = {.number = SYS_epoll_pwait, .args[3] = 400};

static void for_all_facts(void (*check)(const struct stop_facts *, enum stop_verdict))
{
    const struct system_call calls[] = {untimed_futex, timed_sleep, fragile, {.number = 9999}};
    for (enum stop_policy policy = STOP_RUNNING; policy <= STOP_NONE; policy++)
        for (const char *state = "RSDTt"; *state; state++)
            for (unsigned bits = 0; bits < 16 * COUNT_OF(calls); bits++) {
                struct stop_facts facts = {.policy = policy,
                                           .state = *state,
                                           .call = calls[bits / 16],
                                           .needs_registers = bits & 1,
                                           .is_refused = bits & 2,
                                           .has_filter = bits & 4,
                                           .may_be_in_transfer = bits & 8};
                check(&facts, stop_policy_decide(&facts));
            }
}

static void check_never(const struct stop_facts *facts, enum stop_verdict verdict)
{
    if (facts->policy == STOP_NONE || facts->is_refused || facts->state == 'D' ||
        facts->state == 't')
        assert_int_equal(verdict, VERDICT_LEAVE);
}

TEST(who_is_never_stopped)
{
    for_all_facts(check_never);
}

static void check_sleeper(const struct stop_facts *facts, enum stop_verdict verdict)
{
    if (facts->policy != STOP_RUNNING || facts->state != 'S' || facts->is_refused)
        return;
    bool is_safe = facts->call.number == SYS_futex || facts->call.number == SYS_nanosleep;
    assert_int_equal(verdict, facts->needs_registers && is_safe && !facts->has_filter
                                  ? VERDICT_STOP
                                  : VERDICT_LEAVE);
}

TEST(a_sleeper_is_stopped_only_for_registers_and_where_that_is_safe)
{
    for_all_facts(check_sleeper);
}

static void check_filter(const struct stop_facts *facts, enum stop_verdict verdict)
{
    struct stop_facts other = *facts;
    other.has_filter = !facts->has_filter;
    assert_int_equal(stop_policy_minds_filter(facts), stop_policy_decide(&other) != verdict);
    if (facts->has_filter && facts->state == 'S' && facts->call.number == SYS_nanosleep)
        assert_int_equal(verdict, VERDICT_LEAVE);
}

TEST(a_seccomp_filter_never_sees_a_restart)
{
    for_all_facts(check_filter);
}

TEST(a_runner_is_stopped_unless_a_transfer_may_be_cut)
{
    struct stop_facts facts = {.policy = STOP_RUNNING, .state = 'R'};
    assert_int_equal(stop_policy_decide(&facts), VERDICT_STOP);
    facts.may_be_in_transfer = true;
    assert_int_equal(stop_policy_decide(&facts), VERDICT_WAIT);
}

TEST(each_stops_even_a_fragile_sleeper)
{
    struct stop_facts facts = {.policy = STOP_EACH, .state = 'S', .call = fragile};
    assert_int_equal(stop_policy_decide(&facts), VERDICT_STOP);
}

RUN_TESTS(cmocka_unit_test(who_is_never_stopped),
          cmocka_unit_test(a_sleeper_is_stopped_only_for_registers_and_where_that_is_safe),
          cmocka_unit_test(a_seccomp_filter_never_sees_a_restart),
          cmocka_unit_test(a_runner_is_stopped_unless_a_transfer_may_be_cut),
          cmocka_unit_test(each_stops_even_a_fragile_sleeper))
