/* The stacks that systemd-coredump logs, and that coredumpctl info shows. */
#include "read/backtrace.h"

static void take_process(struct reading *reading)
{
    backtrace_end(reading);
    builder_end_round(&reading->builder);
    reading->backtrace.pid = reading->fields.number;
}

static const struct rule rules[] = {
    {"#%d 0x%x in *", .take = reading_leave_out}, /* gdb's */
    {"#%d 0x%x %n (%m + 0x*)", .take = backtrace_take_frame, .evidence = PROVES},
    {"#%d 0x%x %N (%m)", .take = backtrace_take_frame, .evidence = HINTS},
    {"#%d *", .take = reading_leave_out},
    {"Stack trace of thread %d*", .take = backtrace_take_thread, .evidence = PROVES},
    {"*Stack trace of thread %d*", .take = backtrace_take_thread},
    {"*Process %d* dumped core*", .take = take_process},
    {.pattern = "*"}, /* the core's description, whose fields differ from version to version */
    {0}};

const struct reader coredumpctl_reader = {
    .name = "coredumpctl",
    .rules = rules,
    .finish = backtrace_finish,
};
