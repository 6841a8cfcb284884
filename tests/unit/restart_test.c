/* The table of system calls, and what is made of it. tests/calls.test holds it against a kernel. */
#include "unit.h"

#include "capture/call_table.h"
#include "capture/syscall_restart.h"
#include "util/alloc.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { RUN_AGAIN = -514, IO_URING_ENTER = 426, FUTEX_WAIT_CALL = 455, X32_BIT = 1 << 30 };

#define CALL(call, ...) (&(struct system_call){.number = (call), .args = {__VA_ARGS__}})

static void check_classed(const char *name)
{
    if (!*call_table_find(name)->names)
        print_error("the table lacks %s\n", name);
    assert_true(*call_table_find(name)->names);
}

TEST(every_call_of_the_headers_is_classed)
{
    static const struct {
        const char *name;
        long number;
    } calls[] = {
#define SYSCALL(name) {#name, __NR_##name},
#include "syscall-list.h"
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        check_classed(calls[i].name);
        assert_string_equal(syscall_name(calls[i].number), calls[i].name);
    }
}

TEST(so_is_every_newer_call_that_has_a_name)
{
    assert_string_equal(syscall_name(FUTEX_WAIT_CALL), "futex_wait");
    for (long number = 0; number < 1024; number++)
        if (strcmp(syscall_name(number), "unknown") != 0)
            check_classed(syscall_name(number));
}

TEST(no_call_is_in_two_rows)
{
    for (const struct call_row *row = call_table; row < call_table + call_table_size; row++) {
        char *names = xstrdup(row->names), *rest = names;
        while (rest)
            assert_ptr_equal(call_table_find(strsep(&rest, " ")), row);
        free(names);
    }
}

TEST(an_unknown_call_is_fragile)
{
    const struct system_call *calls[] = {
        CALL(400, 0),
        CALL(9999, 0),
        CALL(-2, 0),
        CALL(X32_BIT | SYS_futex, 0),
        CALL(SYS_ioctl, 3, 0x12345678),
        CALL(SYS_waitid, 0xf7f00000), /* io_getevents, by `int 0x80` */
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        assert_false(restart_is_unseen(calls[i]));
        assert_true(restart_cuts_short(calls[i]));
        assert_int_equal(restart_mend(0, calls[i], -EINTR, true), -EINTR);
    }
    assert_false(restart_is_unseen(CALL(NO_SYSTEM_CALL, 0)));
    assert_false(restart_cuts_short(CALL(NO_SYSTEM_CALL, 0)));
}

TEST(what_is_restarted)
{
    const struct system_call *timed = CALL(SYS_epoll_pwait, [3] = 400);
    const struct system_call *endless = CALL(SYS_epoll_pwait, [3] = UINT32_MAX);
    assert_int_equal(restart_mend(0, timed, -EINTR, true), RUN_AGAIN);
    assert_int_equal(restart_mend(0, timed, -EINTR, false), -EINTR);
    assert_int_equal(restart_mend(0, endless, -EINTR, false), RUN_AGAIN);
    assert_int_equal(restart_mend(0, timed, 1, true), 1);
    assert_int_equal(restart_mend(0, CALL(SYS_ioctl, 3, TCSBRK, 1), -EINTR, false), RUN_AGAIN);
    assert_int_equal(restart_mend(0, CALL(SYS_ioctl, 3, TCSBRK, 0), -EINTR, false), -EINTR);
    assert_int_equal(restart_mend(0, CALL(SYS_close, 3), -EINTR, true), -EINTR);
    assert_int_equal(restart_mend(0, CALL(SYS_sendto, [3] = MSG_FASTOPEN), -EINTR, true), -EINTR);
}

TEST(what_is_resumed_unseen)
{
    assert_true(restart_is_unseen(CALL(FUTEX_WAIT_CALL, 0)));
    assert_true(restart_is_unseen(CALL(SYS_futex, 0, FUTEX_WAIT_PRIVATE)));
    assert_false(restart_is_unseen(CALL(SYS_futex, 0, FUTEX_WAIT_REQUEUE_PI_PRIVATE)));
    assert_false(restart_is_unseen(CALL(SYS_flock, 3)));
}

/* To spare a thread costs samples, so the usual waits of a server must not count. */
TEST(what_is_cut_short)
{
    assert_true(restart_cuts_short(CALL(SYS_write, 3, 0, 1 << 20)));
    assert_false(restart_cuts_short(CALL(SYS_write, 3, 0, 100)));
    assert_false(restart_cuts_short(CALL(SYS_pwrite64, 3, 0, 1 << 20)));
    assert_true(restart_cuts_short(CALL(SYS_recvmmsg, 3, 0, 8)));
    assert_false(restart_cuts_short(CALL(SYS_recvmmsg, 3, 0, 8, MSG_WAITFORONE)));
    assert_true(restart_cuts_short(CALL(SYS_io_getevents, 0, 2)));
    assert_false(restart_cuts_short(CALL(SYS_io_getevents, 0, 1)));
    assert_true(restart_cuts_short(CALL(IO_URING_ENTER, 3, 1, 1, 1)));
    assert_false(restart_cuts_short(CALL(IO_URING_ENTER, 3, 0, 1, 1)));
    assert_false(restart_cuts_short(CALL(IO_URING_ENTER, 3, 1, 0, 0)));
}

RUN_TESTS(cmocka_unit_test(every_call_of_the_headers_is_classed),
          cmocka_unit_test(so_is_every_newer_call_that_has_a_name),
          cmocka_unit_test(no_call_is_in_two_rows), cmocka_unit_test(an_unknown_call_is_fragile),
          cmocka_unit_test(what_is_restarted), cmocka_unit_test(what_is_resumed_unseen),
          cmocka_unit_test(what_is_cut_short))
