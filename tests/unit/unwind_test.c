/* The unwinder, on made-up captures. */
#include "made_up.h"

#include "sample/resolve.h"

static struct made_up made;
static struct space space;
static struct resolver resolver;

static int set_up(__attribute__((unused)) void **state)
{
    made_up_init(&made, &space);
    resolver_init(&resolver);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    resolver_deinit(&resolver);
    space_deinit(&space);
    catalog_deinit(&made.catalog);
    return 0;
}

static enum resolution resolve_once(struct capture *capture)
{
    enum resolution resolution = resolve(&resolver, &space, capture, &(struct walk_memory){0});
    capture_destroy(capture);
    return resolution;
}

#define ASSERT_WALK(ending, ...)                                                                   \
    do {                                                                                           \
        const char *const wanted[] = {__VA_ARGS__};                                                \
        assert_int_equal(resolver.walk.frames.count, COUNT_OF(wanted));                            \
        for (size_t i = 0; i < COUNT_OF(wanted); i++)                                              \
            assert_int_equal(resolver.walk.frames.items[i].pc, AT(wanted[i]));                     \
        assert_int_equal(resolver.walk.end, ending);                                               \
    } while (0)

TEST(a_sleeper_needs_only_sp_and_pc)
{
    struct scene scene = plain_scene();
    assert_int_equal(resolve_once(made_up_capture(&space, &scene, CAPTURE_ASLEEP, 8)), RESOLVED);
    ASSERT_WALK(WALK_ROOT, leaf_return, plain_return, root_return);
    assert_int_equal(resolver.walk.frames.items[1].address, AT(plain_return) - 1);
    assert_in_range(resolver.hints.top, SLOT(5), SLOT(5) + CPU_RED_ZONE);
}

TEST(a_short_copy_asks_for_more)
{
    struct scene scene = plain_scene();
    assert_int_equal(resolve_once(made_up_capture(&space, &scene, CAPTURE_ASLEEP, 3)),
                     NEEDS_MORE_STACK);
    assert_int_equal(resolver.walk.frames.count, 2);
    assert_int_equal(resolver.walk.missed, SLOT(4));
}

TEST(a_lone_fit_stands_in_for_the_frame_pointer)
{
    struct scene scene = doubtful_scene();
    scene.words[4] = 0;
    assert_int_equal(resolve_once(made_up_capture(&space, &scene, CAPTURE_ASLEEP, STACK_WORDS)),
                     RESOLVED);
    ASSERT_WALK(WALK_ROOT, leaf_return, sized_return, root_second_return);
}

TEST(two_fits_ask_for_registers)
{
    struct scene scene = doubtful_scene();
    assert_int_equal(resolve_once(made_up_capture(&space, &scene, CAPTURE_ASLEEP, STACK_WORDS)),
                     NEEDS_REGISTERS);
    ASSERT_WALK(WALK_IN_DOUBT, leaf_return, sized_return);
    assert_int_equal(resolve_once(made_up_capture(&space, &scene, CAPTURE_STOPPED, STACK_WORDS)),
                     RESOLVED);
    ASSERT_WALK(WALK_ROOT, leaf_return, sized_return, root_second_return);
    assert_int_equal(resolver.walk.last_sp, SLOT(41));
}

TEST(a_copy_from_before_a_dlopen_counts_if_it_is_all_in_the_program)
{
    struct scene scene = plain_scene();
    made.target.sees_exec = true;
    struct capture *capture = made_up_capture(&space, &scene, CAPTURE_ASLEEP, 8);
    assert_int_equal(space_reset(&space), 0);
    assert_int_equal(resolve_once(capture), RESOLVED);
    ASSERT_WALK(WALK_ROOT, leaf_return, plain_return, root_return);
}

TEST(a_copy_from_before_an_exec_gives_no_frame)
{
    struct scene scene = plain_scene();
    struct capture *capture = made_up_capture(&space, &scene, CAPTURE_ASLEEP, 8);
    made.target.sees_exec = true;
    capture->stack->generation = space.first_generation - 1;
    assert_int_equal(resolve_once(capture), STALE_MAP);
    assert_int_equal(resolver.walk.frames.count, 0);
}

TEST(a_torn_copy_counts_only_if_the_thread_has_slept_so_before)
{
    struct scene scene = plain_scene();
    struct walk_memory memory = {0};
    struct capture *capture = made_up_capture(&space, &scene, CAPTURE_ASLEEP, 8);
    capture->stack->is_torn = true;
    assert_int_equal(resolve(&resolver, &space, capture, &memory), TORN);
    ASSERT_WALK(WALK_LOST, leaf_return);
    capture->stack->is_torn = false;
    assert_int_equal(resolve(&resolver, &space, capture, &memory), RESOLVED);
    capture->stack->is_torn = true;
    assert_int_equal(resolve(&resolver, &space, capture, &memory), RESOLVED);
    ASSERT_WALK(WALK_ROOT, leaf_return, plain_return, root_return);
    capture_destroy(capture);

    scene.words[4] = AT(root_second_return);
    capture = made_up_capture(&space, &scene, CAPTURE_ASLEEP, 8);
    capture->stack->is_torn = true;
    assert_int_equal(resolve(&resolver, &space, capture, &memory), TORN);
    capture_destroy(capture);
}

TEST(a_smashed_stack_gives_only_its_sure_frames)
{
    for (int i = 0; i < 200; i++) {
        struct scene scene = plain_scene();
        for (size_t word = 1; word < STACK_WORDS; word++)
            scene.words[word] =
                random_below(2) ? random_below(UINT32_MAX) : SLOT(random_below(600));
        scene.fp = SLOT(random_below(600));
        resolve_once(made_up_capture(&space, &scene, CAPTURE_STOPPED, STACK_WORDS));
        assert_int_equal(resolver.walk.frames.count, 2);
        assert_int_not_equal(resolver.walk.end, WALK_ROOT);
    }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
RUN_TESTS(CASE(a_sleeper_needs_only_sp_and_pc), CASE(a_short_copy_asks_for_more),
          CASE(a_lone_fit_stands_in_for_the_frame_pointer), CASE(two_fits_ask_for_registers),
          CASE(a_copy_from_before_a_dlopen_counts_if_it_is_all_in_the_program),
          CASE(a_copy_from_before_an_exec_gives_no_frame),
          CASE(a_torn_copy_counts_only_if_the_thread_has_slept_so_before),
          CASE(a_smashed_stack_gives_only_its_sure_frames))
