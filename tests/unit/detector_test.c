/* The default trigger, on seeded loads whose stalls are known. */
#include "unit.h"

#include "diagnosis/detector.h"
#include "watch/episode.h"

enum { CLIENTS = 32, A_SECOND = 10 /* rounds */, A_MINUTE = 60 * A_SECOND };

/* Of a hundred rounds, each client spends so many in a commit. The stuck ones wait for a lock. */
struct load {
    unsigned clients, committing, stuck;
};

struct rig {
    struct profile *profile;
    struct thread_counter counter;
    struct detector detector;
    struct category commit, lock;
    int64_t interval; /* in microseconds */
    int64_t rounds, departing_rounds, departures;
    bool is_departing;
    struct departure first, last; /* by their starts */
};

static int set_up(void **state)
{
    struct rig *rig = *state = xcalloc(1, sizeof(*rig));
    rig->profile = profile_create(false);
    rig->interval = 100000;
    counter_init(&rig->counter);
    struct tally tally = {
        {.state = STATE_SLEEPING},
        profile_add_node(rig->profile, NO_NODE, profile_add_label(rig->profile, "wait"))};
    rig->commit = counter_classify(&rig->counter, rig->profile, &tally,
                                   (struct verdict){ACTIVITY_DISK, .cause = "a commit"});
    rig->lock = counter_classify(&rig->counter, rig->profile, &tally,
                                 (struct verdict){ACTIVITY_LOCK, .cause = "a lock"});
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    detector_deinit(&rig->detector);
    counter_deinit(&rig->counter);
    profile_destroy(rig->profile);
    free(rig);
    return 0;
}

static int64_t time_of(const struct rig *rig, int64_t round)
{
    return (1000 + round) * rig->interval;
}

static void run(struct rig *rig, int64_t rounds, struct load load)
{
    for (; rounds > 0; rounds--) {
        counter_begin(&rig->counter, &(struct tick){time_of(rig, rig->rounds++), 1, 0}, NULL);
        /* A group commit takes most clients with it. */
        unsigned committing = random_below(2 * load.committing + 1);
        for (unsigned client = 0; client < CLIENTS; client++) {
            bool is_stuck = client < load.stuck;
            struct category category = is_stuck                 ? rig->lock
                                       : client >= load.clients ? (struct category){KIND_IDLE, 0}
                                       : load.committing >= 100 || random_below(100) < committing
                                           ? rig->commit
                                           : (struct category){KIND_RUNNING, 0};
            counter_add(&rig->counter, category,
                        &(struct tally){.context.tid = (int32_t)client + 1},
                        &(struct moment){.count = 1,
                                         .cpu = !is_stuck || (rig->interval < 1000000 &&
                                                              rig->rounds % A_SECOND == 0)});
        }
        rig->is_departing = detector_take(&rig->detector, &rig->counter);
        rig->departing_rounds += rig->is_departing;
        rig->departures = (int64_t)rig->detector.last_number;
        VEC_FOR (departure, rig->detector.departures) {
            if (departure->number == 1)
                rig->first = *departure;
            if (departure->number == rig->detector.last_number)
                rig->last = *departure;
        }
    }
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
static const struct load steady = {16, 40, 0};

static void hours_of_a_noisy_load_raise_no_alarm(void **state)
{
    struct rig *rig = *state;
    run(rig, 120L * A_MINUTE, steady);
    assert_int_equal(rig->departures, 0);
}

static void nor_does_a_slow_rise(void **state)
{
    struct rig *rig = *state;
    for (unsigned clients = 1; clients <= CLIENTS; clients++)
        run(rig, 10L * A_SECOND, (struct load){clients, 10 + clients, 0});
    assert_int_equal(rig->departures, 0);
}

static void each_short_stall_is_found_with_its_times(void **state)
{
    struct rig *rig = *state;
    for (int stall = 1; stall <= 100; stall++) {
        run(rig, 6 * A_SECOND + random_below(10 * A_SECOND), steady);
        int64_t began = rig->rounds;
        bool is_lock = stall % 2;
        run(rig, 2L * A_SECOND, is_lock ? (struct load){16, 40, 2} : (struct load){16, 100, 0});
        run(rig, 2L * A_SECOND, steady);
        const struct departure *found = &rig->last;
        assert_int_equal(rig->departures, stall);
        assert_int_equal(found->category.kind, is_lock ? rig->lock.kind : rig->commit.kind);
        assert_in_range(found->began, time_of(rig, began - 5), time_of(rig, began + 4));
        assert_in_range(found->ended, time_of(rig, began + 19), time_of(rig, began + 26));
    }
}

static void with_slow_rounds_it_begins_at_the_first_that_is_stalled(void **state)
{
    struct rig *rig = *state;
    rig->interval = 1990000;
    run(rig, 6, (struct load){0});
    run(rig, 5, (struct load){0, 0, 6});
    const struct departure *found = &rig->last;
    assert_int_equal(found->began, time_of(rig, 6));
    assert_int_equal(found->ended, time_of(rig, 10));
    assert_true(found->usual == 0);
}

static void a_long_stall_is_never_learnt(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, steady);
    run(rig, 60L * A_MINUTE, (struct load){16, 100, 0});
    assert_true(rig->is_departing);
    assert_int_equal(rig->departures, 1);
    assert_in_range(rig->last.usual, 5, 7);
    run(rig, A_SECOND, steady);
    assert_false(rig->is_departing);
}

static void a_stall_at_the_start_is_one_with_no_usual(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, (struct load){16, 40, 8});
    assert_true(rig->is_departing);
    assert_true(rig->last.usual < 0);
}

static void a_new_load_becomes_usual_after_ten_minutes(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, (struct load){0});
    run(rig, 30L * A_MINUTE, steady);
    assert_int_equal(rig->departures, 1);
    assert_true(rig->last.became_usual);
    assert_in_range(rig->departing_rounds, 9 * A_MINUTE, 11 * A_MINUTE);
}

static void a_stall_is_suspected_from_its_first_round(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, (struct load){0});
    for (unsigned stuck = 2; stuck <= 8; stuck += 6) {
        run(rig, 5L * A_SECOND, (struct load){0, 0, stuck == 2 ? 0 : 2});
        assert_true(detector_suspicion(&rig->detector) == INT64_MAX);
        int64_t began = time_of(rig, rig->rounds), known = rig->departures;
        for (run(rig, 1, (struct load){0, 0, stuck}); rig->departures == known;
             run(rig, 1, (struct load){0, 0, stuck}))
            assert_int_equal(detector_suspicion(&rig->detector), began);
    }
}

static const struct load standing = {16, 40, 2};

static void plant_beside_standing_wait(struct rig *rig)
{
    for (int stall = 1; stall <= 20; stall++) {
        run(rig, A_MINUTE + random_below(A_MINUTE), standing);
        int64_t began = rig->rounds;
        bool is_lock = stall % 2;
        run(rig, 2L * A_SECOND, is_lock ? (struct load){16, 40, 12} : (struct load){16, 100, 2});
        run(rig, 2L * A_SECOND, standing);
        assert_int_equal(rig->departures, 1 + stall);
        assert_true(rig->last.is_over);
        assert_int_equal(rig->last.category.kind, is_lock ? rig->lock.kind : rig->commit.kind);
        assert_in_range(rig->last.began, time_of(rig, began - 5), time_of(rig, began + 4));
        assert_in_range(rig->last.ended, time_of(rig, began + 19), time_of(rig, began + 26));
    }
    assert_false(rig->first.is_over);
    assert_in_range(100 * rig->first.threads, 199, 201);
}

static void a_standing_wait_hides_no_new_or_larger_cause(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, steady);
    run(rig, 120L * A_MINUTE, standing);
    plant_beside_standing_wait(rig);
}

static void nor_does_one_from_the_start(void **state)
{
    plant_beside_standing_wait(*state);
}

static void nor_does_one_that_a_stall_leaves_behind(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, steady);
    run(rig, A_MINUTE, (struct load){16, 40, 16});
    run(rig, 5L * A_SECOND, standing);
    run(rig, 2L * A_SECOND, (struct load){16, 40, 16});
    assert_int_equal(rig->departures, 2);
}

static void beside_one_a_slow_rise_raises_no_alarm(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, (struct load){1, 10, 0});
    for (unsigned clients = 3; clients <= CLIENTS; clients++)
        run(rig, 20L * A_SECOND, (struct load){clients, 10 + clients, 2});
    run(rig, 30L * A_MINUTE, (struct load){CLIENTS, 42, 2});
    assert_int_equal(rig->departures, 1);
    run(rig, A_MINUTE, (struct load){CLIENTS, 42, 0});
    assert_int_equal(rig->departures, 1);
    assert_false(rig->is_departing);
}

static void a_queue_that_grows_is_one_stall_and_its_end_is_none(void **state)
{
    struct rig *rig = *state;
    run(rig, A_MINUTE, steady);
    for (unsigned stuck = 1; stuck <= CLIENTS; stuck++)
        run(rig, A_SECOND, (struct load){16, 40, stuck});
    run(rig, 10L * A_MINUTE, (struct load){16, 40, CLIENTS});
    run(rig, A_MINUTE, steady);
    assert_int_equal(rig->departures, 1);
    assert_false(rig->is_departing);
}

static void nor_is_the_end_of_one_from_the_start(void **state)
{
    struct rig *rig = *state;
    run(rig, 5L * A_MINUTE, (struct load){16, 40, 16});
    run(rig, A_MINUTE, steady);
    assert_int_equal(rig->departures, 1);
}

static void note_round(struct episode *episode, int64_t now, const struct alarm *alarm)
{
    episode_begin_round(episode, now);
    episode_note(episode, &(struct alarm){.began = 1, .ended = now, .departure = 1}, "standing",
                 "");
    if (alarm)
        episode_note(episode, alarm, "outage", "");
}

TEST(a_stall_is_news_and_whole_beside_one_that_has_stood_for_hours)
{
    const int64_t second = SECOND / MICROSECOND, hour = 3600 * second;
    CLEANUP(episode_deinit) struct episode episode = {0};
    note_round(&episode, hour, NULL);
    profile_destroy(episode_close(&episode, 1, hour));
    note_round(&episode, hour + second, NULL);
    assert_false(episode_has_new_stall(&episode));
    int64_t now = hour + 61 * second;
    note_round(&episode, now,
               &(struct alarm){.began = now - 2 * second, .ended = now, .departure = 2});
    assert_true(episode_has_new_stall(&episode));
    assert_true(episode_due(&episode, 0) > now);
}

RUN_TESTS(cmocka_unit_test(a_stall_is_news_and_whole_beside_one_that_has_stood_for_hours),
          RIG_TEST(hours_of_a_noisy_load_raise_no_alarm), RIG_TEST(nor_does_a_slow_rise),
          RIG_TEST(each_short_stall_is_found_with_its_times),
          RIG_TEST(with_slow_rounds_it_begins_at_the_first_that_is_stalled),
          RIG_TEST(a_long_stall_is_never_learnt),
          RIG_TEST(a_stall_at_the_start_is_one_with_no_usual),
          RIG_TEST(a_new_load_becomes_usual_after_ten_minutes),
          RIG_TEST(a_standing_wait_hides_no_new_or_larger_cause),
          RIG_TEST(nor_does_one_from_the_start),
          RIG_TEST(a_stall_is_suspected_from_its_first_round),
          RIG_TEST(nor_does_one_that_a_stall_leaves_behind),
          RIG_TEST(beside_one_a_slow_rise_raises_no_alarm),
          RIG_TEST(a_queue_that_grows_is_one_stall_and_its_end_is_none),
          RIG_TEST(nor_is_the_end_of_one_from_the_start))
