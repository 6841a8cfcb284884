/* Idle connections hold nobody up, but can use up a server's places, or keep transactions open. */
#include "diagnosis/steps.h"

/* The limit is worth a word from this share of it. */
#define NEAR_LIMIT 0.9
/* So many connections that come and go are a load of their own. */
enum { MANY_NEWCOMERS = 20 };

/* A short connection is seldom sampled, but the numbers of those that are show how many there were.
 */
static uint64_t count_newcomers(const struct diagnosis *diagnosis, struct intern *samples_by_id,
                                bool are_sequential)
{
    uint64_t brief = 0, lowest = UINT64_MAX, highest = 0;
    for (uint32_t place = 0; place < samples_by_id->count; place++) {
        uint64_t id = *(const uint64_t *)intern_key(samples_by_id, place);
        if (*(uint64_t *)intern_value(samples_by_id, place) > 2 || diagnosis->rounds < 10)
            continue;
        brief++;
        lowest = MIN(lowest, id);
        highest = MAX(highest, id);
    }
    uint64_t count = are_sequential && brief > 2 ? highest - lowest + 1 : brief;
    return count >= MANY_NEWCOMERS && !(diagnosis->limits & LIMIT_SEVERAL_RUNS) ? count : 0;
}

void idle_count(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    struct idle_connections *idle = &diagnosis->idle_connections;
    SUM_TABLE(by_user, uint64_t);
    SUM_TABLE(by_id, uint64_t);
    double connections = 0;
    bool are_sequential = true;
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        const struct session *session = profile_session(profile, context->session);
        uint64_t samples = profile_count(profile, id);
        double threads = diagnosis_threads(diagnosis, samples);
        diagnosis->has_connections |= session->connection != 0;
        if (session->connection && samples) {
            connections += threads;
            are_sequential &= !(session->flags & SESSION_IS_PROCESS);
            SUM_ADD(&by_id, samples, session->connection);
        }
        if (context->activity != ACTIVITY_IDLE || !samples)
            continue;
        *(session->connection ? &idle->all : &diagnosis->idle_threads) += threads;
        double of_user =
            session->connection
                ? diagnosis_threads(diagnosis, SUM_ADD(&by_user, samples, session->user))
                : 0;
        idle->user = of_user > idle->of_user ? session->user : idle->user;
        idle->of_user = MAX(idle->of_user, of_user);
        if (session->connection && (session->flags & SESSION_IN_TRANSACTION)) {
            idle->in_transaction += threads;
            idle->oldest = MAX(idle->oldest, profile_age(profile, context->session).length);
        }
    }
    VEC_FOR (run, profile->runs)
        if (connections >= NEAR_LIMIT * (double)run->connection_limit)
            idle->limit = (uint64_t)run->connection_limit;
    idle->newcomers = count_newcomers(diagnosis, &by_id, are_sequential);
}
