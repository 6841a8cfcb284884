/* Wakers and run-queue delays, from a capturer that plays a script, to the writers and the store.
 */
#include "made_up.h"

#include "activity/judge.h"
#include "diagnosis/span.h"
#include "profile/derive.h"
#include "sample/profile_sink.h"
#include "sample/round.h"
#include "store/sqlite/db.h"
#include "store/store.h"
#include "util/clock.h"
#include "write/format.h"

enum { THREADS = 8, FIRST_TID = MADE_UP_PID + 1, INTERVAL_MS = 100 };
enum { A = FIRST_TID, B, C, D };

static struct stage {
    struct capturer capturer;
    struct profile_sink sink;
    struct made_up made;
    struct process process;
    struct sample_settings settings;
    struct round_driver driver;
    char folder[32], path[48];

    /* For each thread: 'r' runs, 's' sleeps, 'e' sleeps elsewhere, and 'L' waits for a row lock. */
    const char *states;
    size_t next_thread, next_waking;
    int64_t now;
    VEC(struct waking_capture) wakings;
    uint32_t delays; /* of A, in bucket 5 */
    unsigned feedbacks;
} stage;

static int64_t begin_round(__attribute__((unused)) struct capturer *capturer,
                           __attribute__((unused)) bool is_last)
{
    return stage.now / MICROSECOND;
}

static struct capture *capture_thread(pid_t tid, char state, size_t words)
{
    struct scene scene = state == 'e' ? doubtful_scene() : plain_scene();
    struct capture *capture = made_up_capture(&stage.process.space, &scene, CAPTURE_STOPPED, words);
    capture->tid = tid;
    capture->time = stage.now;
    capture->state = state == 'r' ? STATE_RUNNING : STATE_SLEEPING;
    capture->counters = (struct task_counters){.run_time = (uint64_t)stage.now / 2,
                                               .switches = (uint64_t)stage.now / MILLISECOND};
    snprintf(capture->name, sizeof(capture->name), "%c", 'A' + (tid - A) % THREADS);
    return capture;
}

static struct capture *next(__attribute__((unused)) struct capturer *capturer)
{
    size_t i = stage.next_thread++;
    return stage.states[i] ? capture_thread(A + (pid_t)i, stage.states[i], STACK_WORDS) : NULL;
}

static bool take_feedback(__attribute__((unused)) struct capturer *capturer,
                          __attribute__((unused)) const struct capture *capture,
                          __attribute__((unused)) const struct capture_feedback *feedback)
{
    stage.feedbacks++;
    return false;
}

static struct process *process_of(__attribute__((unused)) struct capturer *capturer,
                                  __attribute__((unused)) pid_t pid)
{
    return &stage.process;
}

static bool next_waking(__attribute__((unused)) struct capturer *capturer,
                        struct waking_capture *waking)
{
    if (stage.next_waking == stage.wakings.count)
        return false;
    *waking = stage.wakings.items[stage.next_waking++];
    return true;
}

static bool next_delays(__attribute__((unused)) struct capturer *capturer,
                        struct thread_delays *delays)
{
    *delays = (struct thread_delays){{MADE_UP_PID, A}, {[5] = stage.delays}};
    stage.delays = 0;
    return delays->counts[5];
}

static int set_up(__attribute__((unused)) void **state)
{
    static const struct capturer_ops ops = {.begin_round = begin_round,
                                            .next = next,
                                            .take_feedback = take_feedback,
                                            .process = process_of,
                                            .next_waking = next_waking,
                                            .next_delays = next_delays};
    stage = (struct stage){
        .capturer = {.ops = &ops, .kind = CAPTURED_BY_BPF},
        .settings = {.capture = {.wakers = true, .delays = true, .statements = STATEMENTS_SHAPE},
                     .keep_ids = true,
                     .timeline = true,
                     .usage = true},
        .folder = "/tmp/pmp-test.XXXXXX"};
    assert_non_null(mkdtemp(stage.folder));
    snprintf(stage.path, sizeof(stage.path), "%s/s.db", stage.folder);
    made_up_init(&stage.made, &stage.process.space);
    profile_sink_init(&stage.sink, &stage.settings);
    round_driver_init(&stage.driver, &stage.settings, &stage.capturer, stage.sink.profile,
                      &stage.sink.sink);
    return 0;
}

static void remove_store(void)
{
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *path = xasprintf("%s%s", stage.path, suffixes[i]);
        unlink(path);
    }
}

static int tear_down(__attribute__((unused)) void **state)
{
    round_driver_deinit(&stage.driver);
    profile_sink_deinit(&stage.sink);
    space_deinit(&stage.process.space);
    catalog_deinit(&stage.made.catalog);
    free(stage.wakings.items);
    remove_store();
    return rmdir(stage.folder);
}

/* The first round is at 100 ms, the second at 200, and so on. */
static void play(unsigned rounds, const char *states)
{
    struct profile *dictionary = stage.sink.profile;
    struct wait lock = {
        .object = {.kind = WAIT_SERVER_LOCK, .name = profile_add_string(dictionary, "row lock")},
        .holder.node = NO_NODE};
    stage.states = states;
    while (rounds--) {
        stage.now += INTERVAL_MS * MILLISECOND;
        stage.next_thread = 0;
        round_begin(&stage.driver, false);
        round_collect(&stage.driver);
        VEC_FOR (sample, stage.driver.samples)
            if (states[sample->context.tid - A] == 'L') {
                sample->context.wait = profile_add_wait(dictionary, &lock);
                sample->session.began = 1;
            }
        round_finish(&stage.driver);
    }
}

/* `by` is a thread, or a kind of waker. The sleep's times are in milliseconds. */
static struct waking_capture *wake(pid_t sleeper, int by, int64_t from, int64_t to)
{
    VEC_PUSH(stage.wakings, (struct waking_capture){
                                .sleeper = {MADE_UP_PID, sleeper},
                                .time = to * MILLISECOND,
                                .slept = (to - from) * MILLISECOND,
                                .kind = by >= A ? WAKER_THREAD : (enum waker_kind)by,
                                .waker = by >= A ? capture_thread(by, 'r', STACK_WORDS) : NULL});
    return &stage.wakings.items[stage.wakings.count - 1];
}

/* Each waking as "sleeper<waker<start waits/samples/milliseconds". A ~ marks a resumed one. */
static void check(const struct profile *profile, const char *wanted)
{
    static const char *const kinds[] = {"", "?", "timeout", "interrupt", "outsider"};
    AUTO_FREE struct text text = {0};
    text_cut(&text, 0);
    for (uint32_t id = 0; id < profile->wakings.count; id++) {
        const struct waking *waking = profile_waking(profile, id);
        const struct waking_sum *sum = profile_waking_sum(profile, id);
        text_printf(&text, "%s%s<%s%s%s%s %u/%u/%u%s", id ? ", " : "",
                    profile_string(profile, profile_tally(profile, waking->tally)->context.name),
                    waking->waker.tid ? profile_string(profile, waking->waker.name)
                                      : kinds[waking->waker.kind],
                    waking->resumed ? "~" : "", waking->start.kind ? "<" : "",
                    profile_string(profile, waking->start.name), (unsigned)sum->waits,
                    (unsigned)sum->samples, (unsigned)(sum->total / MILLISECOND),
                    sum->longer_waits ? "+" : "");
    }
    assert_string_equal(text.data, wanted);
}

static void finds(const char *wanted)
{
    check(stage.sink.profile, wanted);
}

static size_t depth_of(const struct profile *profile, uint32_t node)
{
    AUTO_FREE frame_list frames = {0};
    profile_stack(profile, node, &frames);
    return frames.count;
}

TEST(a_waking_is_tied_to_the_last_sample_of_its_sleep)
{
    play(2, "er");
    play(3, "sr");
    wake(A, B, 250, 560);
    play(1, "er");
    finds("A<B 1/3/310");
    const struct profile *profile = stage.sink.profile;
    assert_int_equal(profile_count(profile, profile_waking(profile, 0)->tally), 3);
    assert_int_equal(profile_tally(profile, profile_waking(profile, 0)->tally)->node,
                     stage.driver.samples.items[1].stack);
    assert_int_equal(depth_of(profile, profile_waking(profile, 0)->waker.node), 3);
    assert_int_equal(stage.feedbacks, profile->samples);
}

TEST(a_short_copy_of_a_waker_is_truncated)
{
    play(1, "sr");
    struct waking_capture *waking = wake(A, B, 50, 150);
    capture_destroy(waking->waker);
    waking->waker = capture_thread(B, 'r', 3);
    play(1, "rr");
    const struct profile *profile = stage.sink.profile;
    AUTO_FREE frame_list frames = {0};
    profile_stack(profile, profile_waking(profile, 0)->waker.node, &frames);
    assert_string_equal(profile_frame_name(profile, frames.items[0]), LABEL_TRUNCATED);
}

TEST(a_sleep_that_was_not_sampled_is_tied_to_nothing)
{
    play(1, "rsr");
    wake(A, C, 110, 150);
    wake(B, C, 120, 150);
    wake(D, C, 10, 150);
    play(1, "rsr");
    finds("");
}

TEST(a_sleep_can_end_in_the_round_that_sampled_it)
{
    play(1, "rr");
    wake(A, B, 150, 201);
    play(1, "sr");
    finds("A<B 1/1/51");
}

TEST(a_waker_gets_no_samples_of_earlier_sleeps)
{
    play(10, "srL");
    wake(A, B, 850, 1050);
    wake(C, B, 850, 1050); /* but one statement's wait for a server's lock is one wait */
    play(1, "rrr");
    finds("A<B 1/2/200, C<B 1/10/950+");
}

TEST(looks_at_the_clock_are_part_of_the_wait)
{
    stage.sink.profile->has_timeline = false; /* with one, each round has its own wakings */
    play(10, "sr");
    wake(A, WAKER_TIMEOUT, 90, 1050)->began_earlier = true;
    play(10, "sr");
    wake(A, WAKER_TIMEOUT, 1051, 2099);
    play(1, "rr"); /* it is caught in the act */
    play(2, "sr");
    wake(A, B, 2101, 2350);
    play(1, "rr");
    finds("A<timeout~ 2/0/2008+, A<B 1/22/2260+");
}

TEST(timeouts_with_a_gap_are_not_one_wait)
{
    play(1, "sr");
    wake(A, WAKER_TIMEOUT, 95, 105);
    play(1, "sr");
    wake(A, B, 195, 204);
    play(1, "rr");
    finds("A<timeout~ 1/0/10, A<B 1/1/9");
}

TEST(a_timeout_or_an_interrupt_can_end_a_wait)
{
    play(3, "sssL");
    wake(A, WAKER_TIMEOUT, 50, 350);
    wake(B, WAKER_TIMEOUT, 50, 351);
    wake(C, WAKER_INTERRUPT, 50, 352);
    wake(D, WAKER_INTERRUPT, 50, 353);
    play(2, "ersL");
    finds("A<timeout 1/3/300, C<interrupt 1/3/302, D<interrupt~ 1/0/303, B<timeout 1/3/301");
}

TEST(a_chain_leads_back_to_its_start)
{
    play(10, "rLLL");
    wake(B, A, 50, 1010);
    wake(C, B, 50, 1020);
    play(1, "rrsL");
    wake(C, B, 1095, 1105); /* a mutex on its way */
    wake(D, C, 50, 1110);
    play(1, "rrrr");
    finds("B<A 1/10/960, C<B<A 1/10/970, C<B 1/1/10, D<C<A 1/11/1060");
}

TEST(a_waker_that_waited_only_briefly_is_the_start)
{
    play(9, "rrs");
    play(1, "rss");
    wake(B, A, 990, 1010);
    wake(C, B, 50, 1020);
    play(1, "rrr");
    finds("B<A 1/1/20, C<B 1/10/970");
}

TEST(a_chain_does_not_begin_before_the_wait)
{
    play(3, "rssr");
    wake(B, A, 50, 310);
    wake(C, B, 50, 400);
    play(1, "rrrs");
    wake(D, C, 350, 410);
    play(1, "rrrr");
    finds("B<A 1/3/260, C<B<A 1/3/350, D<C<B 1/1/60");
}

TEST(whoever_gave_the_committer_work_is_not_to_blame)
{
    play(5, "rsLsL");
    wake(B, A, 50, 510);
    wake(C, B, 50, 520);
    wake(D, WAKER_OUTSIDER, 50, 530);
    wake(D + 1, D, 50, 540);
    play(1, "rrrrr");
    finds("B<A 1/5/460, C<B 1/5/470, D<outsider 1/5/480, E<D 1/5/490");
}

TEST(endless_wakers_take_bounded_room)
{
    stage.sink.profile->has_timeline = false; /* with one, each round has its own wakings */
    enum { MANY = 10500 };
    for (int i = 0; i < MANY; i++) {
        play(1, "s");
        wake(A, A + THREADS + i, stage.now / MILLISECOND - 1, stage.now / MILLISECOND + 1);
    }
    play(6, "s");
    wake(A, B, stage.now / MILLISECOND - 550, stage.now / MILLISECOND + 1);
    play(1, "r");
    const struct profile *profile = stage.sink.profile;
    assert_int_equal(profile->wakings.count, 10002);
    assert_int_equal(profile_waking_sum(profile, 10000)->waits, MANY - 10000);
    assert_int_equal(profile_waking(profile, 10001)->waker.tid, B);
    profile_sink_clear(&stage.sink);
    finds("");
}

/* A commits, which ends the waits of B and so of C. D is not woken. */
static struct profile *play_commit(void)
{
    play(10, "rLLs");
    struct session_copy *session = xmalloc(sizeof(*session));
    *session = (struct session_copy){
        .connection = 15, .user = "app@localhost", .text_address = 1, .text = "COMMIT"};
    session->statement = (struct statement){
        .bytes = session->text, .size = strlen(session->text), .dialect = &(struct sql_dialect){0}};
    wake(B, A, 50, 1050)->waker->stack->session = session;
    wake(C, B, 50, 1060);
    stage.delays = 7;
    play(1, "rrrs");
    struct profile *run = profile_sink_make_run(&stage.sink, &stage.made.catalog);
    struct run *facts = &run->runs.items[0];
    facts->capture = CAPTURED_BY_BPF;
    facts->lacks = 0;
    facts->uid = 1;
    facts->host = facts->executable = profile_add_string(run, "made-up");
    return run;
}
#define COMMIT_WAKINGS "B<A 1/10/1000, C<B<A 1/10/1010"

static struct verdict *judge_as_locks(const struct profile *profile)
{
    struct verdict *verdicts = activity_judge(profile);
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_tally(profile, id)->context.wait)
            verdicts[id] = (struct verdict){ACTIVITY_LOCK, .cause = "a row lock"};
    return verdicts;
}

static void says(const struct profile *profile, const char *format, const char *wanted)
{
    AUTO_PROFILE struct profile *viewed =
        view_apply(&(struct view){.judge = judge_as_locks}, profile, format_named(format)->shape);
    AUTO_FREE char *text = NULL;
    size_t size;
    struct printout out = {.profile = viewed, .stream = open_memstream(&text, &size)};
    format_named(format)->write(&out);
    fclose(out.stream);
    if (!strstr(text, wanted))
        assert_string_equal(text, wanted);
}

static void names_the_commit(const struct profile *profile)
{
    says(
        profile, "why",
        "  blocked by connection 15 (app@localhost) directly or through a chain; it let go 2 times, after 1 s on average\n"
        "             COMMIT\n");
    says(profile, "waits",
         "       10  B-1002, after 1 s\n           leaf,plain,root\n"
         "           in a chain that began with connection 15 (app@localhost)\n"
         "           COMMIT\n           leaf,plain,root\n");
}

TEST(a_chain_whose_start_was_missed_names_no_holder)
{
    play(10, "rLLL");
    wake(C, B, 50, 1050);
    wake(D, C, 50, 1060);
    play(1, "rrrr");
    AUTO_PROFILE struct profile *run = profile_sink_make_run(&stage.sink, &stage.made.catalog);
    says(run, "why", "  holder     not known\n  blocked by B-1002 ");
}

TEST(views_keep_the_wakers_of_the_samples_that_they_keep)
{
    AUTO_PROFILE struct profile *run = play_commit();
    names_the_commit(run);
    CLEANUP(tick_index_deinit) struct tick_index index;
    tick_index_init(&index, run);
    AUTO_PROFILE struct profile *part =
        span_extract(&index, &(struct span){0, SIZE_MAX, .facts = FACT_WAITS}, NULL);
    check(part, COMMIT_WAKINGS);
    AUTO_PROFILE struct profile *viewed =
        view_apply(&(struct view){.tids = &(pid_t){C}, .tid_count = 1}, run, SHAPE_STACKS);
    check(viewed, "C<B<A 1/10/1010");
}

static struct profile *load(struct store *store, unsigned details)
{
    struct profile *profile = profile_create(true);
    AUTO_FREE run_list runs = {0};
    store_list(store, &(struct selector){0}, profile, &runs);
    store_load(store, runs.items, runs.count, profile, details);
    return profile;
}

static int64_t count_rows(struct store *store)
{
    return db_number(store, "SELECT (SELECT count(*) FROM waking) + (SELECT count(*) FROM waker)",
                     NULL);
}

TEST(a_store_gives_the_wakers_back_until_they_are_pruned)
{
    AUTO_PROFILE struct profile *run = play_commit();
    AUTO_ERROR struct error error = {0};
    CLEANUP(store_close) struct store store;
    store_open(&store, stage.path, STORE_WRITE, &error);
    assert_true(store_append(&store, run));
    run->runs.items[0].id = 1;
    store.kind->replace(&store, run);
    store.kind->sweep(&store);
    const unsigned details[] = {LOAD_ALL, LOAD_ALL & ~LOAD_IDS};
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        AUTO_PROFILE struct profile *loaded = load(&store, details[i]);
        check(loaded, COMMIT_WAKINGS);
        names_the_commit(loaded);
        assert_int_equal(loaded->runs.items[0].capture, CAPTURED_BY_BPF);
    }
    assert_int_equal(count_rows(&store), 4);
    store_prune(&store, "made-up", "made-up", INT64_MAX);
    assert_int_equal(count_rows(&store), 0);
    assert_true(store_was_sound(&store));
}

TEST(a_damaged_waking_is_refused_or_harmless)
{
    static const char *const columns[] = {
        "waking SET node",    "waking SET context", "waking SET trace",   "waking SET waker",
        "waking SET start",   "waking SET waits",   "waking SET samples", "waking SET total",
        "waking SET longest", "waker SET kind",     "waker SET tid",      "waker SET node",
        "waker SET session"};
    static const long long values[] = {-1, 0, 3, INT64_MAX};
    AUTO_PROFILE struct profile *run = play_commit();
    size_t refused = 0;
    for (size_t i = 0; i < COUNT_OF(columns) * COUNT_OF(values); i++) {
        AUTO_ERROR struct error error = {0};
        CLEANUP(store_close) struct store store;
        store_open(&store, stage.path, STORE_WRITE, &error);
        AUTO_FREE char *damage =
            xasprintf("UPDATE OR IGNORE %s = %lld", columns[i / COUNT_OF(values)],
                      values[i % COUNT_OF(values)]);
        store_append(&store, run);
        db_script(&store, "BEGIN"); /* closing the store rolls it back */
        db_script(&store, damage);
        assert_false(store.failed);
        AUTO_PROFILE struct profile *sums = load(&store, LOAD_ALL & ~LOAD_IDS);
        AUTO_PROFILE struct profile *traces = load(&store, LOAD_ALL);
        refused += store.failed;
        if (!store.failed) {
            says(sums, "waits", "woken by");
            says(traces, "why", "a row lock");
            says(traces, "html", "a row lock");
        }
    }
    assert_in_range(refused, 20, 40);
}

TEST(single_delays_and_means_are_never_added_up)
{
    AUTO_PROFILE struct profile *single = play_commit();
    says(single, "threads",
         "each wait for a CPU\n        microseconds    waits\n            16 to 32        7 ");

    profile_sink_clear(&stage.sink);
    stage.capturer.kind = CAPTURED_BY_PTRACE;
    play(3, "rrrrr");
    AUTO_PROFILE struct profile *both = profile_sink_make_run(&stage.sink, &stage.made.catalog);
    says(both, "threads",
         "not single waits\n        microseconds    means\n              0 to 1       14 ");
    profile_absorb(both, single, &(struct derivation){0});
    says(both, "threads",
         "captured by BPF\n        microseconds    waits\n            16 to 32        7 ");
    says(both, "html", "\"delays\":[0,0,0,0,0,7,0,");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
RUN_TESTS(CASE(a_waking_is_tied_to_the_last_sample_of_its_sleep),
          CASE(a_short_copy_of_a_waker_is_truncated),
          CASE(a_sleep_that_was_not_sampled_is_tied_to_nothing),
          CASE(a_sleep_can_end_in_the_round_that_sampled_it),
          CASE(a_waker_gets_no_samples_of_earlier_sleeps),
          CASE(looks_at_the_clock_are_part_of_the_wait), CASE(timeouts_with_a_gap_are_not_one_wait),
          CASE(a_timeout_or_an_interrupt_can_end_a_wait), CASE(a_chain_leads_back_to_its_start),
          CASE(a_waker_that_waited_only_briefly_is_the_start),
          CASE(a_chain_does_not_begin_before_the_wait),
          CASE(whoever_gave_the_committer_work_is_not_to_blame),
          CASE(endless_wakers_take_bounded_room),
          CASE(a_chain_whose_start_was_missed_names_no_holder),
          CASE(views_keep_the_wakers_of_the_samples_that_they_keep),
          CASE(a_store_gives_the_wakers_back_until_they_are_pruned),
          CASE(a_damaged_waking_is_refused_or_harmless),
          CASE(single_delays_and_means_are_never_added_up))
