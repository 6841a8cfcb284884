#include "watch/episode.h"

#include "util/clock.h"

#define A_SECOND (SECOND / MICROSECOND)
/* Periods that are closer than this are one stall. */
#define CLOSE A_SECOND
#define LONGEST_PIECE (60 * A_SECOND)

bool allowance_take(struct allowance *allowance, int64_t now, double amount)
{
    double regained =
        (double)MAX(now - allowance->time, 0) / SECOND * MICROSECOND * allowance->per_second;
    allowance->spent = MAX(allowance->spent - regained, 0);
    allowance->time = now;
    if (allowance->spent + MIN(amount, 1) > allowance->size)
        return false;
    allowance->spent += amount;
    return true;
}

struct incident *episode_last(const struct episode *episode)
{
    return episode->notes ? &episode->notes->incidents.items[episode->notes->incidents.count - 1]
                          : NULL;
}

bool episode_note(struct episode *episode, int64_t began, int64_t ended, const char *reason)
{
    struct incident *last = episode_last(episode);
    bool continues = !last && episode->continues_from && began <= episode->continues_from + CLOSE;
    bool is_new = last ? began > last->ended + CLOSE : !continues;
    if (ended <= episode->stored_until)
        return false;
    if (!episode->notes)
        episode->notes = profile_create(false);
    struct profile *notes = episode->notes;
    if (is_new || continues) {
        began = continues ? episode->continues_from : MAX(began, episode->stored_until + 1);
        VEC_PUSH(notes->incidents, (struct incident){.began = began});
        last = episode_last(episode);
    }
    /* The longest part of a stall says best what it was. */
    if (!last->reason || ended - MAX(began, last->began) >= episode->told_of) {
        last->reason = profile_add_string(notes, reason);
        episode->told_of = ended - MAX(began, last->began);
    }
    last->ended = MAX(last->ended, ended);
    return is_new;
}

void episode_remark(struct episode *episode, const char *remark)
{
    struct incident *last = episode_last(episode);
    AUTO_FREE char *reason =
        xasprintf("%s; %s", profile_string(episode->notes, last->reason), remark);
    last->reason = profile_add_string(episode->notes, reason);
}

int64_t episode_due(const struct episode *episode, int64_t after)
{
    if (!episode->notes)
        return INT64_MAX;
    return episode->is_stalled ? episode->notes->incidents.items[0].began + LONGEST_PIECE
                               : episode_last(episode)->ended + after / MICROSECOND;
}

void episode_close(struct episode *episode, int64_t time)
{
    int64_t continues_from =
        episode->notes && episode->is_stalled ? episode_last(episode)->ended : 0;
    profile_destroy(episode->notes);
    *episode = (struct episode){.stored_until = time, .continues_from = continues_from};
}
