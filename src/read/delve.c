/* The answer to Delve's `goroutines -t`, or to its `stack`. */
#include "read/backtrace.h"
#include "read/syntax.h"

/* Goroutine 7 - User: ./main.go:16 main.f (0x49b7d3) [chan receive], or (thread 812) if it has one.
 */
static void take_goroutine(struct reading *reading)
{
    const char *line = reading->record.text;
    backtrace_thread(reading, reading->fields.number, reading->fields.number, (struct span){0});
    if (strstr(line, ") [") && !strstr(line, "(thread "))
        reading->builder.context.state = STATE_SLEEPING;
}

static const struct rule rules[] = {
    {"%d 0x%x in %n", .take = backtrace_take_frame, .evidence = PROVES},
    {"at %F:%l", .take = reading_locate_frame, .evidence = HINTS},
    {"Goroutine %d - *", .take = take_goroutine, .evidence = PROVES},
    {"%* Goroutine %d - *", .take = take_goroutine, .evidence = PROVES},
    {"(truncated)", .take = backtrace_truncate},
    {"error: *", .take = backtrace_truncate},
    {"[%d goroutines]", .take = backtrace_end},
    {.pattern = "(dlv)*"},
    {.pattern = "Type 'help'*"},
    {.pattern = "at *"},
    {.pattern = "Labels: *"},
    {0}};

const struct reader delve_reader = {
    .name = "Delve",
    .rules = rules,
    .headings = (const char *const[]){"Goroutine %d - *", "%* Goroutine %d - *", NULL},
    .finish = backtrace_finish,
    .advice = "use goroutines -t",
};
