#include "unit.h"

#include "capture/pauses.h"
#include "sample/schedule.h"

TEST(each_round_falls_anywhere_in_its_own_interval)
{
    struct sample_settings settings = {.interval = 1000};
    struct schedule schedule;
    unsigned tenths[10] = {0};
    schedule_init(&schedule, &settings, 5000);
    assert_int_equal(schedule_next(&schedule, 5000), 5000);
    for (int64_t tick = 1, now = 5000; tick <= 10000; tick++) {
        schedule_take(&schedule);
        now = schedule_next(&schedule, now);
        assert_int_equal((now - 5000) / 1000, tick);
        tenths[now % 1000 / 100]++;
    }
    for (size_t i = 0; i < COUNT_OF(tenths); i++)
        assert_in_range(tenths[i], 850, 1150);
    assert_int_equal(schedule.dropped, 0);
}

TEST(only_whole_intervals_are_dropped)
{
    struct sample_settings settings = {.interval = 1000, .duration = 9000, .no_jitter = true};
    struct schedule schedule;
    schedule_init(&schedule, &settings, 0);
    schedule_take(&schedule);
    assert_int_equal(schedule_next(&schedule, 1999), 1000);
    schedule_take(&schedule);
    assert_int_equal(schedule_next(&schedule, 5500), 5000);
    assert_int_equal(schedule.dropped, 3);
    schedule_take(&schedule);
    assert_int_equal(schedule_next(&schedule, 50000), SCHEDULE_OVER);
    assert_int_equal(schedule.dropped, 6);
}

TEST(median_pause)
{
    static struct pauses pauses;
    for (int64_t pause = 1; pause <= 2001; pause++)
        pauses_add(&pauses, pause * 1000);
    assert_in_range(pauses_median(&pauses), 1001000, 1035000);
    assert_int_equal(pauses.longest, 2001000);
    assert_int_equal(pauses.long_count, 1001);
}

RUN_TESTS(cmocka_unit_test(each_round_falls_anywhere_in_its_own_interval),
          cmocka_unit_test(only_whole_intervals_are_dropped), cmocka_unit_test(median_pause))
