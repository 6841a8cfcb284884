/* What counts as a stall: each threshold from both sides; and a diagnosis of a span. */
#include "unit.h"

#include "diagnosis/diagnose.h"

#define NOT HELD_UP_NOT
#define MANY HELD_UP_MANY
#define STUCK HELD_UP_STUCK
#define CAUSE CLASS_KNOWN_CAUSE

static void expect(const char *what, intmax_t got, intmax_t wanted)
{
    if (got != wanted)
        print_error("%s\n", what);
    assert_int_equal(got, wanted);
}

TEST(held_up)
{
    static const struct {
        const char *what;
        double threads, active, stay;
        enum wait_class class;
        enum hold_up outcome;
    } rows[] = {
        {"half a thread of two", 0.5, 2, 1, CAUSE, MANY},
        {"under half a thread, with nothing else active", 0.4, 0.4, 1, CAUSE, NOT},
        {"a quarter of the active ones", 10, 40, 1, CAUSE, MANY},
        {"under a quarter", 10, 41, 1, CAUSE, NOT},
        {"one of a hundred, for ten rounds on end", 1, 100, 10, CAUSE, STUCK},
        {"the same for nine", 1, 100, 9, CAUSE, NOT},
        {"a deadlock, however small", 0.1, 100, 1, CLASS_DEADLOCK, STUCK},
        {"all threads, asleep for no known cause", 50, 50, 30, CLASS_UNKNOWN_CAUSE, NOT},
        {"idle threads", 50, 0, 30, CLASS_IDLE, NOT},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect(rows[i].what,
               stall_held_up(rows[i].class, rows[i].threads, rows[i].active, rows[i].stay),
               rows[i].outcome);
}

TEST(short_of_cpu)
{
    static const struct {
        const char *what;
        double threads, queued, throttled;
        bool is_starved, is_throttled;
    } rows[] = {
        {"a thread's worth, queued for 40%", 2.5, 0.4, 0, true, false},
        {"many more, for 39%", 20, 0.39, 0, false, false},
        {"one thread, for 60%", 1, 0.6, 0, true, false},
        {"one thread, for 59%", 1, 0.59, 0, false, false},
        {"under half a thread's worth", 0.5, 0.9, 0, false, false},
        {"a quota, used up in a fifth of its periods", 1, 0.1, 0.2, false, true},
        {"in fewer", 1, 0.1, 0.19, false, false},
        {"used up by others in the cgroup", 1, 0.09, 1, false, false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        expect(rows[i].what, stall_is_starved(rows[i].threads, rows[i].queued), rows[i].is_starved);
        expect(rows[i].what, stall_is_throttled(rows[i].threads, rows[i].queued, rows[i].throttled),
               rows[i].is_throttled);
    }
    assert_int_equal(stall_least_hot(1000, 100) + 0.5, 600);
    assert_int_equal(stall_least_hot(100, 100) + 0.5, 70);
}

static const struct server_load small = {.threads = 7}, large = {.threads = 8},
                                busy = {.threads = 100, .usual_at_work = 30},
                                slowed = {.threads = 100, .cpus = 1, .usual_cpus = 3},
                                less_slowed = {.threads = 100, .cpus = 1.1, .usual_cpus = 3},
                                dozing = {.threads = 100, .cpus = 0, .usual_cpus = 0.19},
                                minute = {.threads = 100,
                                          .usual_at_work = 30,
                                          .is_run = true,
                                          .run_length = 60 * SECOND / MICROSECOND};

#define NO_PAST (-1)

TEST(unusual_for_a_server)
{
    static const struct {
        const char *what;
        const struct server_load *server;
        enum wait_class class;
        enum hold_up outcome;
        double threads, still;
        double usual, spread, usual_still;
        double level; /* of a stall that is under way */
    } rows[] = {
        {"one waiter in a small server", &small, CAUSE, MANY, 1, 0, 0, 0, 0, 0},
        {"one in a large server", &large, CAUSE, NOT, 1, 0, 0, 0, 0, 0},
        {"one that stands still there", &large, CAUSE, STUCK, 1, 1, 0, 0, 0, 0},
        {"two there", &large, CAUSE, MANY, 2, 0, 0, 0, 0, 0},
        {"three quarters more than usual", &large, CAUSE, MANY, 14, 0, 8, 0, 0, 0},
        {"less than that", &large, CAUSE, NOT, 13, 0, 8, 0, 0, 0},
        {"three spreads more", &large, CAUSE, MANY, 17, 0, 8, 3, 0, 0},
        {"within a noisy load's spreads", &large, CAUSE, NOT, 16, 0, 8, 3, 0, 0},
        {"a third of those at work", &busy, CAUSE, MANY, 10, 0, 0, 0, 0, 0},
        {"under a third", &busy, CAUSE, NOT, 9, 0, 0, 0, 0, 0},

        {"two that stand still in a busy server", &busy, CAUSE, STUCK, 2, 2, 0, 0, 0, 0},
        {"twice as many as usually do", &busy, CAUSE, STUCK, 8, 8, 4, 0, 4, 0},
        {"under twice as many", &busy, CAUSE, NOT, 7, 7, 4, 0, 4, 0},
        {"the usual waiters, for longer", &busy, CAUSE, NOT, 4, 4, 4, 0, 0, 0},
        {"stuck from the start", &large, CAUSE, STUCK, 2, 2, NO_PAST, 0, 0, 0},
        {"only many from the start", &large, CAUSE, NOT, 50, 0, NO_PAST, 0, 0, 0},

        {"the usual waiters, and a third of the work", &slowed, CAUSE, MANY, 8, 0, 8, 3, 0, 0},
        {"fewer waiters, as the clients have left", &slowed, CAUSE, NOT, 7, 0, 8, 3, 0, 0},
        {"over a third of the work", &less_slowed, CAUSE, NOT, 8, 0, 8, 3, 0, 0},
        {"hardly any work to lose", &dozing, CAUSE, NOT, 8, 0, 8, 3, 0, 0},

        {"three more run", &busy, CLASS_RUNNING, MANY, 4, 0, 1, 0, 0, 0},
        {"two more run", &busy, CLASS_RUNNING, NOT, 3, 0, 1, 0, 0, 0},
        {"two and a half times as many run", &busy, CLASS_RUNNING, MANY, 10, 0, 4, 0, 0, 0},
        {"fewer than that", &busy, CLASS_RUNNING, NOT, 9, 0, 4, 0, 0, 0},
        {"one runs in a small server", &small, CLASS_RUNNING, MANY, 1, 0, 0, 0, 0, 0},

        {"three new sleepers", &small, CLASS_UNKNOWN_CAUSE, MANY, 3, 3, 0, 0, 0, 0},
        {"two new sleepers", &small, CLASS_UNKNOWN_CAUSE, NOT, 2, 2, 0, 0, 0, 0},
        {"ten times as many sleepers", &large, CLASS_UNKNOWN_CAUSE, MANY, 20, 20, 2, 0, 0, 0},
        {"nine times as many", &large, CLASS_UNKNOWN_CAUSE, NOT, 18, 18, 2, 0, 0, 0},

        {"a run with one more waiter", &minute, CAUSE, MANY, 1, 0, 0, 0, 0, 0},
        {"a run with less", &minute, CAUSE, NOT, 0.9, 0, 0, 0, 0, 0},
        {"a run in which one was stuck for 4 s", &minute, CAUSE, STUCK, 0.067, 0.067, 0, 0, 0, 0},
        {"for 2 s", &minute, CAUSE, NOT, 0.033, 0.033, 0, 0, 0, 0},

        {"three more on top of two", &large, CAUSE, STUCK, 5, 5, 0, 0, 0, 2},
        {"two more on top of two", &large, CAUSE, NOT, 4, 4, 0, 0, 0, 2},
        {"25 on top of ten", &large, CAUSE, MANY, 25, 10, 0, 0, 0, 10},
        {"24 on top of ten", &large, CAUSE, NOT, 24, 24, 0, 0, 0, 10},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct kind_load load = {
            .class = rows[i].class,
            .now = {rows[i].threads, rows[i].still},
            .knows_usual = rows[i].usual >= 0,
            .usual = {{.median = MAX(rows[i].usual, 0), .spread = rows[i].spread},
                      {.median = rows[i].usual_still}}};
        expect(rows[i].what,
               rows[i].level > 0 ? stall_unusual_above(&load, rows[i].server, rows[i].level)
                                 : stall_unusual(&load, rows[i].server),
               rows[i].outcome);
    }
}

/* Four threads are idle for 20 rounds, wait for a mutex that thread 9 holds for 20, and then sleep
 * for no known cause for 20. */
static struct profile *three_phases(void)
{
    struct profile *profile = profile_create(true);
    uint32_t node = profile_add_node(profile, NO_NODE, profile_add_label(profile, "work"));
    struct wait mutex = {{.address = 64, .kind = WAIT_MUTEX},
                         .holder = {.tid = 9, .node = NO_NODE}};
    const struct context phases[] = {{.activity = ACTIVITY_IDLE},
                                     {.activity = ACTIVITY_LOCK,
                                      .cause = profile_add_string(profile, "a mutex"),
                                      .wait = profile_add_wait(profile, &mutex)},
                                     {.activity = ACTIVITY_WAIT}};
    for (int round = 0; round < 60; round++) {
        struct tally tally = {phases[round / 20], node};
        tally.context.state = STATE_SLEEPING;
        for (tally.context.tid = 1; tally.context.tid <= 4; tally.context.tid++)
            profile_add_sample(profile, profile_add_tally(profile, &tally), 1 + round % 20, 0);
        profile_end_round(profile, (round + 1) * 100000L);
    }
    VEC_PUSH(profile->runs, (struct run){.rounds = 60, .samples = 240, .elapsed = 6 * SECOND});
    return profile;
}

TEST(each_span_has_its_own_verdict)
{
    static const struct {
        const char *what;
        struct span span;
        enum stall_verdict verdict;
        int stalled_rounds;
    } rows[] = {
        {"all", {.first = 0, .end = 60}, VERDICT_STALL, 20},
        {"before the stall", {.first = 0, .end = 20}, VERDICT_CALM, 0},
        {"within it", {.first = 25, .end = 35}, VERDICT_STALL, 10},
        {"after it", {.first = 40, .end = SIZE_MAX}, VERDICT_CANNOT_TELL, 0},
    };
    AUTO_PROFILE struct profile *profile = three_phases();
    CLEANUP(tick_index_deinit) struct tick_index index;
    tick_index_init(&index, profile);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_PROFILE struct profile *part = span_extract(&index, &rows[i].span, NULL);
        CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnose(part);
        expect(rows[i].what, diagnosis.verdict, rows[i].verdict);
        if (diagnosis.verdict != VERDICT_STALL)
            continue;
        const struct finding *finding = diagnosis.findings.items;
        assert_int_equal(finding->extent.rounds, rows[i].stalled_rounds);
        assert_in_range(finding->extent.time / MILLISECOND, 100 * rows[i].stalled_rounds - 1,
                        100 * rows[i].stalled_rounds);
        assert_int_equal(finding->object.address, 64);
        assert_int_equal(finding->waiters.items->threads.count, 4);
        assert_int_equal(finding->holders.count, 1);
        assert_int_equal(finding->holders.items->tid, 9);
        assert_int_equal(finding->holders.items->role, HOLDER_KNOWN);
    }
}

RUN_TESTS(cmocka_unit_test(held_up), cmocka_unit_test(short_of_cpu),
          cmocka_unit_test(unusual_for_a_server), cmocka_unit_test(each_span_has_its_own_verdict))
