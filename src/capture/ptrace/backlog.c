#include "capture/ptrace/backlog.h"

#include "util/clock.h"

#include <stdlib.h>

void backlog_deinit(struct backlog *backlog)
{
    while (backlog->rounds.count)
        backlog_close_oldest(backlog);
    free(backlog->rounds.items);
}

void backlog_open(struct backlog *backlog, bool is_last)
{
    VEC_PUSH(
        backlog->rounds,
        (struct open_round){.number = ++backlog->newest, .time = clock_wall(), .is_last = is_last});
}

struct open_round *backlog_round(struct backlog *backlog, uint64_t number)
{
    return &backlog->rounds.items[number - backlog->rounds.items[0].number];
}

void backlog_add(struct backlog *backlog, uint64_t round, struct capture *capture)
{
    backlog->bytes += capture_size(capture);
    VEC_PUSH(backlog_round(backlog, round)->captures, capture);
}

struct capture *backlog_take(struct backlog *backlog)
{
    struct open_round *oldest = backlog->rounds.items;
    if (oldest->next == oldest->captures.count) {
        oldest->next = oldest->captures.count = 0;
        return NULL;
    }
    struct capture *capture = oldest->captures.items[oldest->next++];
    backlog->bytes -= capture_size(capture);
    return capture;
}

void backlog_close_oldest(struct backlog *backlog)
{
    for (struct capture *capture; (capture = backlog_take(backlog));)
        capture_destroy(capture);
    struct open_round *rounds = backlog->rounds.items;
    free(rounds->captures.items);
    memmove(rounds, rounds + 1, --backlog->rounds.count * sizeof(*rounds));
}
