#include "unit.h"

#include "cli/command_line.h"
#include "util/clock.h"
#include "util/parse.h"

#include <errno.h>

#define PARSE(name, ...)                                                                           \
    const char *name##_words[] = {"pmp", __VA_ARGS__, NULL};                                       \
    CLEANUP(options_deinit) struct options name;                                                   \
    assert_true(command_line_parse(&(name), COUNT_OF(name##_words) - 1, (char **)name##_words,     \
                                   &(struct error){0}))

TEST(times)
{
    static const struct {
        const char *text;
        int64_t value;
    } good[] = {{"0.5", SECOND / 2},
                {".25s", SECOND / 4},
                {"10ms", 10 * MILLISECOND},
                {"0", 0},
                {"1us", 1000},
                {"1.5m", 90 * SECOND},
                {"2h", 7200 * SECOND},
                {"1d", 86400 * SECOND}};
    int64_t value;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_int_equal(parse_time(good[i].text, &value), 0);
        assert_int_equal(value, good[i].value);
    }
    static const char *const bad[] = {"",    ".",    "nan", "inf", "-1",
                                      "1e3", "0x10", "1 s", "s",   "1..2"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(parse_time(bad[i], &value), -EINVAL);
    assert_int_equal(parse_time("0,5", &value), -EILSEQ);
    assert_int_equal(parse_time("99999999999999999999999", &value), -ERANGE);
    assert_int_equal(parse_time("0.0000000000001", &value), -ERANGE);
}

TEST(rounds_by_default)
{
    PARSE(once, "-p", "1");
    assert_int_equal(once.sample.rounds, 1);
    assert_int_equal(once.sample.interval, 100 * MILLISECOND);
    PARSE(timed, "-p", "1", "-d", "5");
    assert_int_equal(timed.sample.rounds, 0);
    PARSE(counted, "-p1", "-d5", "--iterations", "7");
    assert_int_equal(counted.sample.rounds, 7);
    PARSE(command, "-i", "1ms", "--", "ls", "-l", "--help");
    assert_int_equal(command.sample.rounds, 0);
    assert_string_equal(command.command[2], "--help");
}

TEST(lists_of_ids)
{
    PARSE(options, "record", "-p", "1,2", "3", "4\n5", "-t", "6", "7", "--pid", "8 9");
    assert_int_equal(options.sample.capture.processes.pids.count, 7);
    assert_int_equal(options.sample.capture.processes.pids.items[6], 9);
    assert_int_equal(options.sample.capture.tids.count, 2);
}

RUN_TESTS(cmocka_unit_test(times), cmocka_unit_test(rounds_by_default),
          cmocka_unit_test(lists_of_ids))
