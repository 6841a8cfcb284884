/* The two captures in which every thread has its turn: ptrace, which works wherever gdb does, and
 * perf. */
#include "capture/live/method.h"

static int64_t begin_round(struct capturer *capturer, bool is_last)
{
    struct ptrace_round *round = &live_capturer_of(capturer)->ptrace;
    if (!round->backlog.rounds.count) /* unless it has been read ahead */
        ptrace_round_open(round, is_last);
    return round->backlog.rounds.items[0].time;
}

static struct capture *next(struct capturer *capturer)
{
    return ptrace_round_next(&live_capturer_of(capturer)->ptrace);
}

static bool take_feedback(struct capturer *capturer, const struct capture *capture,
                          const struct capture_feedback *feedback)
{
    struct ptrace_round *round = &live_capturer_of(capturer)->ptrace;
    struct turn turn;
    bool again = ptrace_round_take_feedback(round, capture, feedback, &turn);
    if (again)
        ptrace_round_add(round, turn);
    return again;
}

const struct live_method ptrace_method = {
    .choice = CHOOSE_PTRACE,
    .kind = CAPTURED_BY_PTRACE,
    .name = "ptrace",
    .size = sizeof(struct live_capturer),
    .reads_ahead = true,
    .ops = {.begin_round = begin_round, .next = next, .take_feedback = take_feedback}};

struct perf_capturer {
    struct live_capturer live;
    struct perf_requests requests;
};

/* Events that miss the kernel's time would bend the shares, so `auto` does not take those. */
static bool init_perf(struct live_capturer *live, struct error *error)
{
    struct perf_requests *requests = &((struct perf_capturer *)live)->requests;
    live->ptrace.reader.perf = requests;
    return perf_requests_init(requests, live->settings.choice == CHOOSE_AUTO, error);
}

static void deinit_perf(struct live_capturer *live)
{
    perf_requests_deinit(live->ptrace.reader.perf);
}

const struct live_method perf_method = {
    .choice = CHOOSE_PERF,
    .kind = CAPTURED_BY_PERF,
    .name = "perf",
    .option = "perf",
    .size = sizeof(struct perf_capturer),
    .reads_ahead = true,
    .init = init_perf,
    .deinit = deinit_perf,
    .ops = {.begin_round = begin_round, .next = next, .take_feedback = take_feedback}};
