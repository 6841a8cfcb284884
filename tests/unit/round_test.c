/* The driver of a round and its retries, with a capturer that plays one thread from a script. */
#include "made_up.h"

#include "sample/round.h"

static struct stage {
    struct capturer capturer;
    struct sample_sink sink;
    struct made_up made;
    struct process process;
    struct sample_settings settings;
    struct profile *dictionary;
    struct round_driver driver;

    /* The script. */
    struct scene scene;
    unsigned short_copies, stale_copies; /* how many of those come before a good one */
    bool refuses_stops, is_unchanged;

    struct capture_feedback feedback;
    unsigned captures, samples;
    struct sample sample;
} stage;

static int64_t begin_round(__attribute__((unused)) struct capturer *capturer,
                           __attribute__((unused)) bool is_last)
{
    stage.feedback = (struct capture_feedback){.again = true};
    stage.captures = 0;
    return 0;
}

static struct capture *next(__attribute__((unused)) struct capturer *capturer)
{
    if (!stage.feedback.again)
        return NULL;
    stage.feedback.again = false;
    struct capture *capture =
        made_up_capture(&stage.process.space, &stage.scene,
                        stage.feedback.request.needs_registers ? CAPTURE_STOPPED : CAPTURE_ASLEEP,
                        stage.captures < stage.short_copies ? 3 : STACK_WORDS);
    capture->request = stage.feedback.request;
    capture->stack->generation -= stage.captures < stage.stale_copies;
    if (stage.is_unchanged && stage.captures == 0) {
        struct capture unchanged = *capture;
        unchanged.method = CAPTURE_UNCHANGED;
        unchanged.stack = NULL;
        capture_destroy(capture);
        capture = memcpy(xmalloc(sizeof(unchanged)), &unchanged, sizeof(unchanged));
    }
    stage.captures++;
    return capture;
}

static bool take_feedback(__attribute__((unused)) struct capturer *capturer,
                          __attribute__((unused)) const struct capture *capture,
                          const struct capture_feedback *feedback)
{
    stage.feedback = *feedback;
    stage.feedback.again &= !(stage.refuses_stops && feedback->request.needs_registers);
    return stage.feedback.again;
}

static struct process *process_of(__attribute__((unused)) struct capturer *capturer,
                                  __attribute__((unused)) pid_t pid)
{
    return &stage.process;
}

static void take_round(__attribute__((unused)) struct sample_sink *sink,
                       const struct sample_round *round)
{
    stage.samples = (unsigned)round->count;
    stage.sample = round->samples[0];
}

static int set_up(__attribute__((unused)) void **state)
{
    static const struct capturer_ops ops = {.begin_round = begin_round,
                                            .next = next,
                                            .take_feedback = take_feedback,
                                            .process = process_of};
    stage = (struct stage){.capturer.ops = &ops,
                           .sink.take_round = take_round,
                           .scene = plain_scene(),
                           .dictionary = profile_create(false)};
    made_up_init(&stage.made, &stage.process.space);
    round_driver_init(&stage.driver, &stage.settings, &stage.capturer, stage.dictionary,
                      &stage.sink);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    round_driver_deinit(&stage.driver);
    space_deinit(&stage.process.space);
    catalog_deinit(&stage.made.catalog);
    profile_destroy(stage.dictionary);
    return 0;
}

/* Whatever it takes, the thread is counted once. `depth` includes the label of a truncated stack.
 */
static void play_round(unsigned captures, size_t depth, bool is_truncated)
{
    round_begin(&stage.driver, false);
    round_collect(&stage.driver);
    round_finish(&stage.driver);
    AUTO_FREE frame_list frames = {0};
    profile_stack(stage.dictionary, stage.sample.stack, &frames);
    assert_int_equal(stage.samples, 1);
    assert_int_equal(stage.captures, captures);
    assert_int_equal(frames.count, depth);
    assert_int_equal(stage.sample.is_truncated, is_truncated);
}

TEST(a_whole_stack_takes_one_capture)
{
    play_round(1, 3, false);
    assert_true(stage.feedback.may_reuse);
}

TEST(a_short_copy_is_taken_again)
{
    stage.short_copies = 2;
    play_round(3, 3, false);
}

TEST(retries_end_with_the_sure_frames)
{
    stage.short_copies = 1000;
    play_round(MOST_ATTEMPTS, 3, true);
    assert_false(stage.feedback.may_reuse);
}

TEST(a_stale_map_never_gives_frames)
{
    stage.stale_copies = 1000;
    play_round(MOST_ATTEMPTS, 1, true);
    stage.stale_copies = 1;
    play_round(2, 3, false);
}

TEST(doubt_is_settled_by_one_stop)
{
    stage.scene = doubtful_scene();
    play_round(2, 3, false);
    assert_int_equal(stage.sample.method, CAPTURE_STOPPED);
    /* The thread sleeps on, so the registers of that stop serve again. */
    play_round(1, 3, false);
    assert_int_equal(stage.sample.method, CAPTURE_ASLEEP);
}

TEST(doubt_that_no_stop_may_settle_is_shown)
{
    stage.scene = doubtful_scene();
    stage.refuses_stops = true;
    play_round(1, 3, true);
}

TEST(an_unchanged_thread_keeps_its_stack_and_lengthens_its_streak)
{
    stage.is_unchanged = true;
    play_round(2, 3, false); /* there is no stack to keep yet */
    play_round(1, 3, false);
    assert_int_equal(stage.sample.method, CAPTURE_UNCHANGED);
    assert_int_equal(stage.sample.streak, 2);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
RUN_TESTS(CASE(a_whole_stack_takes_one_capture), CASE(a_short_copy_is_taken_again),
          CASE(retries_end_with_the_sure_frames), CASE(a_stale_map_never_gives_frames),
          CASE(doubt_is_settled_by_one_stop), CASE(doubt_that_no_stop_may_settle_is_shown),
          CASE(an_unchanged_thread_keeps_its_stack_and_lengthens_its_streak))
