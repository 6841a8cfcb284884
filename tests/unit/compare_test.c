/* The regression finder, on seeded servers whose truth is known. */
#include "unit.h"

#include "compare/compare.h"
#include "compare/verdict.h"

enum { STEPS = 40, WORKERS = 8, DEAR_STEP = 2, ROUNDS = 400 };

struct server {
    unsigned stay; /* a worker moves on once in this many rounds */
    unsigned dearness, idle_threads;
    bool shares_helper;
    unsigned stuck_workers;
};

static uint32_t add_tally(struct profile *profile, const char *const *names,
                          enum thread_state state)
{
    struct tally tally = {.context.state = state, .node = NO_NODE};
    for (; *names; names++) {
        struct frame frame = {.name = profile_add_string(profile, *names)};
        tally.node = profile_add_node(profile, tally.node, profile_add_frame(profile, &frame));
    }
    return profile_add_tally(profile, &tally);
}

static unsigned cost_of(const struct server *server, unsigned step)
{
    return 1000 / (step + 1) * (step == DEAR_STEP ? server->dearness : 1);
}

static unsigned draw_step(const struct server *server)
{
    unsigned all = 0, step = 0;
    for (unsigned i = 0; i < STEPS; i++)
        all += cost_of(server, i);
    for (unsigned lot = (unsigned)random_below(all); lot >= cost_of(server, step); step++)
        lot -= cost_of(server, step);
    return step;
}

static struct profile *simulate(const struct server *server)
{
    struct profile *profile = profile_create(false);
    uint32_t tallies[STEPS],
        idle = add_tally(profile, (const char *[]){"start", "idle", "poll", NULL}, STATE_SLEEPING);
    uint32_t stuck = add_tally(profile, (const char *[]){"start", "serve", "lock", "sleep", NULL},
                               STATE_SLEEPING);
    for (unsigned i = 0; i < STEPS; i++) {
        AUTO_FREE char *name = xasprintf("step%u", i);
        const char *names[] = {"start", "serve", name, server->shares_helper ? "helper" : NULL,
                               NULL};
        tallies[i] = add_tally(profile, names, i % 5 == 4 ? STATE_SLEEPING : STATE_RUNNING);
    }
    unsigned steps[WORKERS] = {0}, streaks[WORKERS] = {0};
    for (unsigned round = 1; round <= ROUNDS; round++) {
        for (unsigned i = 0; i < server->stuck_workers; i++)
            profile_add_sample(profile, stuck, round, 0);
        for (unsigned i = server->stuck_workers; i < WORKERS; i++) {
            unsigned step =
                round == 1 || random_below(server->stay) == 0 ? draw_step(server) : steps[i];
            streaks[i] = step == steps[i] ? streaks[i] + 1 : 1;
            steps[i] = step;
            profile_add_sample(profile, tallies[step], streaks[i], CPU_UNKNOWN);
        }
        for (unsigned i = 0; i < server->idle_threads; i++)
            profile_add_sample(profile, idle, round, 0);
        profile_end_round(profile, round);
    }
    return profile;
}

static void compare(struct comparison *comparison, struct server base, struct server new)
{
    AUTO_PROFILE struct profile *before = simulate(&base);
    AUTO_PROFILE struct profile *after = simulate(&new);
    comparison_init(comparison, (const struct profile *[]){before, after},
                    (const char *[]){"base", "new"}, PER_CHOICE);
}

TEST(like_pairs_raise_few_alarms)
{
    for (unsigned stay = 1; stay <= 100; stay *= 10) {
        unsigned alarms = 0, doubts = 0;
        for (int pair = 0; pair < 100; pair++) {
            CLEANUP(comparison_deinit) struct comparison comparison;
            struct server server = {stay, 1, 3, true, 0};
            compare(&comparison, server, server);
            alarms += comparison.changes.count > 0;
            doubts += comparison.unproven.count > 0;
        }
        assert_in_range(alarms, 0, 5);
        assert_int_equal(doubts, 0);
    }
}

TEST(the_dearer_step_ranks_first)
{
    for (unsigned pair = 0; pair < 20; pair++) {
        CLEANUP(comparison_deinit) struct comparison comparison;
        compare(&comparison, (struct server){1, 1, 0, pair % 2, 0},
                (struct server){1, 3, pair < 10 ? 0 : 300, pair % 2, 0});
        assert_int_equal(comparison_judge(&comparison, 50).verdict, GATE_REGRESSION);
        assert_string_equal(profile_frame_name(comparison.both, comparison.changes.items[0].frame),
                            "step2");
    }
}

TEST(a_thread_asleep_throughout_is_one_fact)
{
    CLEANUP(comparison_deinit) struct comparison comparison;
    compare(&comparison, (struct server){1, 1, 10, true, 0}, (struct server){1, 1, 12, true, 0});
    assert_int_equal(comparison.changes.count, 0);
    assert_int_equal(comparison.unproven.count, 0);
}

TEST(a_stall_is_listed_apart)
{
    CLEANUP(comparison_deinit) struct comparison comparison;
    compare(&comparison, (struct server){1, 1, 300, true, 0}, (struct server){1, 1, 300, true, 7});
    assert_int_equal(comparison_judge(&comparison, 0).verdict, GATE_UNKNOWN);
    assert_true(comparison.unproven.count > 0);
    const struct change *first = &comparison.unproven.items[0];
    assert_string_equal(profile_frame_name(comparison.both, first->frame), "lock");
    assert_int_equal(first->role, ROLE_CAUSE);
    assert_true(first->weight[BASE] == 0 && first->weight[NEW] > 6.99);
}

RUN_TESTS(cmocka_unit_test(like_pairs_raise_few_alarms),
          cmocka_unit_test(the_dearer_step_ranks_first),
          cmocka_unit_test(a_thread_asleep_throughout_is_one_fact),
          cmocka_unit_test(a_stall_is_listed_apart))
