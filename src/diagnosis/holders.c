/* Chooses whom to name as a lock's holder, from all whom its waiters' samples list. */
#include "diagnosis/steps.h"

#include "activity/judge.h"

#include <stdlib.h>

/* A known holder is worth naming if this share of the waiting went on while it had the lock. */
#define KNOWN_SHARE 0.2
/* The true holder is there for the whole of a wait, so a suspect is worth naming only if it was
 * listed for this share of one. That wait must be half as long as the longest, or more. */
#define CONSTANT_SHARE 0.9
/* A lock is mostly taken by a function of its own, in the function that needs it. */
enum { NEIGHBOURING_FRAMES = 2 };

/* One connection or thread, in one role. */
struct candidate {
    struct holder holder; /* as it was seen for the most samples */
    uint64_t holder_samples;
    uint64_t samples;   /* that waited meanwhile */
    uint64_t positions; /* the sum of its positions in those samples' lists, which are ranked */
    bool is_constant;
    bool is_waiter; /* it waits for the same thing at other times */
};
typedef VEC(struct candidate) candidate_list;

static int compare_candidates(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct candidate *a = left, *b = right;
    return a->is_waiter != b->is_waiter   ? COMPARE(a->is_waiter, b->is_waiter)
           : a->samples != b->samples     ? COMPARE(b->samples, a->samples)
           : a->positions != b->positions ? COMPARE(a->positions, b->positions)
                                          : COMPARE(a->holder.tid, b->holder.tid);
}

/* A sample of the holder that has its stack is better than any that has none. */
static void keep_best_sample(struct candidate *candidate, const struct holder *holder,
                             uint64_t samples)
{
    if (!candidate->holder_samples ||
        (holder->node != NO_NODE &&
         (samples > candidate->holder_samples || candidate->holder.node == NO_NODE))) {
        candidate->holder = *holder;
        candidate->holder_samples = samples;
    }
}

/* Returns them with the likeliest first, and notes where the known ones mostly are. */
static candidate_list list_candidates(const struct profile *profile, struct finding *finding)
{
    SUM_TABLE(candidates, struct candidate);
    SUM_TABLE(by_waiter, uint64_t);
    SUM_TABLE(by_pair, uint64_t);
    SUM_TABLE(by_sample, uint64_t);
    SUM_TABLE(by_stack, uint64_t);
    uint64_t longest_wait = 0, most_at_stack = 0;
    VEC_FOR (id, finding->tallies) {
        const struct context *context = &profile_tally(profile, *id)->context;
        uint64_t waited = SUM_ADD(&by_waiter, profile_count(profile, *id),
                                  thread_identity(profile, context->session, context->tid));
        longest_wait = MAX(longest_wait, waited);
    }
    VEC_FOR (id, finding->tallies) {
        const struct context *context = &profile_tally(profile, *id)->context;
        uint64_t waiter = thread_identity(profile, context->session, context->tid),
                 waited = SUM_ADD(&by_waiter, 0, waiter), samples = profile_count(profile, *id);
        const struct wait *wait = profile_wait(profile, context->wait);
        for (size_t position = 0; holder_is_named(&wait->holder);
             position++, wait = profile_wait(profile, wait->more)) {
            const struct holder *holder = &wait->holder;
            uint64_t who = thread_identity(profile, holder->session, holder->tid),
                     meanwhile = SUM_ADD(&by_pair, samples, waiter, who, holder->role);
            struct candidate *candidate = SUM_AT(&candidates, who, holder->role);
            candidate->samples += samples;
            candidate->positions += position * samples;
            candidate->is_waiter = SUM_ADD(&by_waiter, 0, who) > 0;
            candidate->is_constant |=
                2 * waited >= longest_wait && (double)meanwhile >= CONSTANT_SHARE * (double)waited;
            keep_best_sample(
                candidate, holder,
                SUM_ADD(&by_sample, samples, who, holder->role, holder->session, holder->node));
            finding->may_lack_holders |= position + 1 == MOST_HOLDERS;
            uint64_t at_stack = holder->node != NO_NODE && holder->role == HOLDER_KNOWN
                                    ? SUM_ADD(&by_stack, samples, holder->node)
                                    : 0;
            finding->convoy_holder = at_stack > most_at_stack ? *holder : finding->convoy_holder;
            most_at_stack = MAX(most_at_stack, at_stack);
        }
    }
    candidate_list list = {0};
    SUM_RANK(&candidates, list, compare_candidates, NULL);
    return list;
}

static bool is_worth_naming(const struct candidate *candidate, uint64_t of_samples)
{
    return candidate->holder.role == HOLDER_SUSPECT
               ? candidate->is_constant
               : (double)candidate->samples >= KNOWN_SHARE * (double)of_samples;
}

/* Whether the stack has the function of that other node. */
static bool is_under(const struct profile *profile, uint32_t node, uint32_t other)
{
    uint32_t name = profile_frame(profile, profile_node(profile, other)->frame)->name;
    while (node != NO_NODE &&
           profile_frame(profile, profile_node(profile, node)->frame)->name != name)
        node = profile_node(profile, node)->parent;
    return node != NO_NODE;
}

/* A lock that records no owner is likely held by a thread that is inside the same function as its
 * waiters, does not wait for it, and stays there. */
static void suspect_neighbours(const struct diagnosis *diagnosis, struct finding *finding)
{
    const struct profile *profile = diagnosis->profile;
    size_t own_frames = 0;
    for (uint32_t node = finding->node;
         node != NO_NODE && own_frames < NEIGHBOURING_FRAMES && !finding->holders.count;
         node = profile_node(profile, node)->parent) {
        if (activity_name_tells_nothing(
                profile_frame_name(profile, profile_node(profile, node)->frame)))
            continue;
        own_frames++;
        for (uint32_t id = 0; id < profile->tallies.count; id++) {
            const struct tally *tally = profile_tally(profile, id);
            const struct context *context = &tally->context;
            /* Where it waits for another such lock, the two may be a deadlock. */
            uint64_t address = profile_wait(profile, context->wait)->object.address;
            bool is_apart =
                address && finding->object.address && address != finding->object.address;
            if (context->tid && (context->activity != ACTIVITY_LOCK || is_apart) &&
                context->activity != ACTIVITY_IDLE &&
                (double)profile_count(profile, id) >=
                    CONSTANT_SHARE * (double)finding->extent.rounds &&
                is_under(profile, tally->node, node))
                VEC_PUSH(finding->holders,
                         (struct holder){context->tid, context->name, context->session,
                                         HOLDER_SUSPECT, tally->node, context->state,
                                         context->syscall,
                                         .awaits = profile_wait(profile, context->wait)->object});
        }
    }
}

bool diagnosis_rolls_back(const struct diagnosis *diagnosis, const struct holder *holder)
{
    const char *remark = activity_remark(diagnosis->profile, diagnosis->programs, holder->node);
    return remark && strcmp(remark, REMARK_ROLLBACK) == 0;
}

/* Nothing is offered against a holder that is held up itself, or is about to let go. With requests
 * unread, the holder's own COMMIT may be one of them. */
static const struct ending *find_ending(const struct diagnosis *diagnosis,
                                        const struct finding *finding)
{
    const struct ending *ending = NULL;
    if (!finding->is_server_lock || finding->may_lack_holders || !finding->extent.is_whole)
        return NULL;
    VEC_FOR (holder, finding->holders) {
        const struct session *session = profile_session(diagnosis->profile, holder->session);
        if (holder->role == HOLDER_AHEAD)
            continue;
        if (holder->role == HOLDER_SUSPECT ||
            !(session->connection || (session->flags & SESSION_IS_PREPARED)) ||
            holder->awaits.kind == WAIT_SERVER_LOCK || diagnosis_rolls_back(diagnosis, holder) ||
            (!holder->tid && session->connection && (finding->evidence & EVIDENCE_UNREAD)))
            return NULL;
        ending = activity_ending(diagnosis->programs, session->flags & SESSION_IS_PROCESS);
    }
    return ending;
}

void holders_choose(const struct diagnosis *diagnosis, struct finding *finding)
{
    const struct profile *profile = diagnosis->profile;
    finding->convoy_holder.node = NO_NODE;
    AUTO_FREE candidate_list candidates = list_candidates(profile, finding);
    finding->convoy_holder.session = NO_SESSION;
    /* In a server's queue, most wait behind another waiter, and only the first for the holder. */
    uint64_t all = finding->own.samples,
             for_holder = finding->is_server_lock ? MIN(all, finding->extent.rounds) : all;
    bool has_outsider = false;
    VEC_FOR (candidate, candidates)
        has_outsider |= !candidate->is_waiter && is_worth_naming(candidate, for_holder);

    size_t named = 0;
    VEC_FOR (candidate, candidates) {
        struct holder holder = candidate->holder;
        if (!has_outsider) {
            finding->convoy_threads += holder.role == HOLDER_KNOWN;
            continue;
        }
        if (holder.role == HOLDER_KNOWN && candidate->is_waiter)
            holder.role = HOLDER_AHEAD;
        if (!is_worth_naming(candidate, holder.role == HOLDER_AHEAD ? all : for_holder) ||
            (holder.role == HOLDER_SUSPECT && finding->waker_is_decisive))
            continue;
        VEC_PUSH(finding->holders, holder);
        named += holder.role != HOLDER_AHEAD;
    }
    bool is_lock = finding->activity == ACTIVITY_LOCK && !named && !finding->convoy_threads &&
                   !(finding->evidence & (EVIDENCE_HOLDER_GONE | EVIDENCE_NO_WAKER));
    if (is_lock && !finding->is_server_lock && !finding->is_io && finding->is_stall &&
        !finding->waker_is_decisive)
        suspect_neighbours(diagnosis, finding);
    finding->lacks_holder = is_lock && !finding->holders.count;
    finding->ending = find_ending(diagnosis, finding);
}
