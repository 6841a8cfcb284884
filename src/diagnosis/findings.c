/* Groups the tallies into findings, works out which findings wait behind others, and ranks them. */
#include "diagnosis/steps.h"

#include "activity/judge.h"

#include <stdlib.h>

/* Followers of a group commit also queue when their leader has no CPU. So they count as behind the
 * leader's wait only if it was in that for this share of their time. */
#define BUSY_LEADER_SHARE 0.25
/* A lock's waiters are behind its holder only if that was sampled for this share of the waiting. */
#define SEEN_HOLDER_SHARE 0.25
/* In a queue, only the first waits for the holder, and the rest for each other. So the holder's
 * wait need account for only one in so many of the samples. */
enum { LONGEST_QUEUE = 32 };
/* A holder at the end of a chain lasts if it keeps somebody waiting for one in so many rounds. */
enum { LASTING_ONE_IN = 2, LONGEST_CHAIN = 64 };

struct finding_key {
    struct object object;
    uint64_t end; /* the holder at the end of its chain, where that tells it from another finding */
    uint32_t activity, cause;
    uint32_t place; /* where the cause says little, as an id in `places` */
    uint32_t is_expected;
};

struct grouping {
    struct diagnosis *diagnosis;
    struct intern keys;    /* their ids are the findings' places before the ranking */
    struct intern objects; /* from a struct object to its struct waited */
    struct intern stacks;  /* from a node to the struct waited of its largest tally */
    struct intern threads; /* from a thread_identity() to its struct main_tally */
    struct intern ends;    /* from a cause and the end of a chain to the samples that wait for it */
    struct intern causes;  /* from a cause to its number of lasting ends */
    struct intern places, places_of_nodes;
};

struct main_tally {
    uint64_t samples;
    uint32_t id;
};

/* How much was waited for an object or at a stack, and in which finding. */
struct waited {
    uint64_t samples;
    uint32_t finding; /* its place, plus one */
};

static const struct wait *wait_of(const struct profile *profile, uint32_t tally)
{
    return profile_wait(profile, profile_tally(profile, tally)->context.wait);
}

static struct waited *waited_for(struct grouping *grouping, const struct object *object)
{
    return intern_slot(&grouping->objects, object, sizeof(*object), NULL);
}

/* A lock of the C library's is a finding of its own if it has a waiter for a whole batch of rounds.
 * Smaller ones are taken together. So are a server's of one kind, as one holder may have them all.
 */
static bool stands_alone(struct grouping *grouping, const struct object *object)
{
    return wait_is_for_lock(object->kind) &&
           waited_for(grouping, object)->samples * BATCHES >= grouping->diagnosis->profile->rounds;
}

/* The one whom a wait can be said to be for: its only proven holder, or else the first ahead; or
 * NULL. */
static const struct holder *main_holder(const struct profile *profile, const struct wait *wait,
                                        bool must_be_only)
{
    const struct holder *known = NULL, *ahead = NULL;
    for (; holder_is_named(&wait->holder); wait = profile_wait(profile, wait->more)) {
        if (wait->holder.role == HOLDER_KNOWN && known && must_be_only)
            return NULL;
        known = !known && wait->holder.role == HOLDER_KNOWN ? &wait->holder : known;
        ahead = !ahead && wait->holder.role == HOLDER_AHEAD ? &wait->holder : ahead;
    }
    return known ? known : ahead;
}

static struct main_tally *main_tally_of(struct grouping *grouping, uint32_t session, int32_t tid)
{
    return SUM_AT(&grouping->threads, thread_identity(grouping->diagnosis->profile, session, tid));
}

/* Follows who waits for whom, by what each mostly did. Returns the last one's identity, or 0. */
static uint64_t end_of_chain(struct grouping *grouping, uint32_t tally)
{
    const struct profile *profile = grouping->diagnosis->profile;
    for (uint64_t end = 0, links = 0; links < LONGEST_CHAIN; links++) {
        const struct wait *wait = wait_of(profile, tally);
        const struct holder *holder = main_holder(profile, wait, false);
        if (!holder || wait->object.kind != WAIT_SERVER_LOCK)
            return end;
        end = thread_identity(profile, holder->session, holder->tid);
        const struct main_tally *next = main_tally_of(grouping, holder->session, holder->tid);
        if (!next->samples)
            return end;
        tally = next->id;
    }
    return 0;
}

static bool end_lasts(const struct grouping *grouping, uint64_t samples)
{
    return samples * LASTING_ONE_IN >= grouping->diagnosis->rounds;
}

/* Waits for one kind of server's lock are one finding, unless they lead to several lasting holders.
 */
static void find_ends(struct grouping *grouping)
{
    const struct profile *profile = grouping->diagnosis->profile;
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        struct main_tally *usual = main_tally_of(grouping, context->session, context->tid);
        if (profile_count(profile, id) > usual->samples)
            *usual = (struct main_tally){profile_count(profile, id), id};
    }
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        uint64_t end = end_of_chain(grouping, id), samples = profile_count(profile, id),
                 cause = profile_tally(profile, id)->context.cause,
                 sum = SUM_ADD(&grouping->ends, samples, cause, end);
        if (end && end_lasts(grouping, sum) && !end_lasts(grouping, sum - samples))
            SUM_ADD(&grouping->causes, 1, cause);
    }
}

static struct finding_key key_of(struct grouping *grouping, uint32_t id, enum wait_class class)
{
    const struct profile *profile = grouping->diagnosis->profile;
    const struct tally *tally = profile_tally(profile, id);
    const struct context *context = &tally->context;
    const struct wait *wait = wait_of(profile, id);
    if (class == CLASS_DEADLOCK || class == CLASS_RUNNING)
        return (struct finding_key){.activity = class == CLASS_RUNNING ? ACTIVITY_RUNNING
                                                                       : ACTIVITY_UNKNOWN};
    struct finding_key key = {.activity = context->activity,
                              .cause = context->cause,
                              .is_expected = class == CLASS_EXPECTED};
    if (context->activity == ACTIVITY_LOCK && stands_alone(grouping, &wait->object))
        key.object = wait->object;
    uint64_t end =
        SUM_ADD(&grouping->causes, 0, context->cause) > 1 ? end_of_chain(grouping, id) : 0;
    key.end =
        end && end_lasts(grouping, SUM_ADD(&grouping->ends, 0, context->cause, end)) ? end : 0;
    if (!context->cause ||
        (context->activity == ACTIVITY_WAIT && (wait->evidence & EVIDENCE_UNREAD))) {
        uint32_t *place = SUM_AT(&grouping->places_of_nodes, tally->node);
        AUTO_FREE struct text name = {0};
        if (!*place) {
            activity_spell_place(profile, tally, &name);
            *place = 1 + intern_add(&grouping->places, name.data, name.length);
        }
        key.place = *place;
    }
    return key;
}

static void add_tally(struct grouping *grouping, uint32_t id)
{
    struct diagnosis *diagnosis = grouping->diagnosis;
    const struct tally *tally = profile_tally(diagnosis->profile, id);
    const struct count *count = profile_full_count(diagnosis->profile, id);
    const struct context *context = &tally->context;
    const struct wait *wait = wait_of(diagnosis->profile, id);
    enum wait_class class =
        stall_class(context_verdict(diagnosis->profile, context), wait->holder.deadlocked);
    if (class == CLASS_IDLE || !count->samples)
        return;
    struct finding_key key = key_of(grouping, id, class);
    uint32_t place = intern_add(&grouping->keys, &key, sizeof(key));
    if (place == diagnosis->findings.count)
        VEC_PUSH(
            diagnosis->findings,
            (struct finding){.class = class,
                             .behind = NO_FINDING,
                             .activity = class == CLASS_DEADLOCK ? ACTIVITY_LOCK : key.activity,
                             .cause = context->cause,
                             .object = key.object});
    struct finding *finding = &diagnosis->findings.items[place];
    VEC_PUSH(finding->tallies, id);
    count_add(&finding->own, count);
    if (class != CLASS_EXPECTED)
        count_add(&diagnosis->active, count);
    diagnosis->finding_of_tally[id] = place;
    waited_for(grouping, &wait->object)->finding = place + 1;
    struct waited *at_stack = SUM_AT(&grouping->stacks, tally->node);
    if (context->state != STATE_RUNNING && count->samples > at_stack->samples)
        *at_stack = (struct waited){count->samples, place + 1};
}

/* The finding whose threads do the work that these wait for, as in a group commit; or NO_FINDING.
 */
static uint32_t find_leader(const struct diagnosis *diagnosis, uint32_t place)
{
    const struct finding *followers = &diagnosis->findings.items[place];
    const char *cause = profile_string(diagnosis->profile, followers->cause);
    uint32_t found = NO_FINDING;
    double most = BUSY_LEADER_SHARE * (double)MIN(followers->extent.rounds, followers->own.samples);
    VEC_FOR (other, diagnosis->findings)
        if (followers->cause && other->cause && (double)other->own.samples > most &&
            activity_cause_follows(cause, profile_string(diagnosis->profile, other->cause))) {
            found = (uint32_t)(other - diagnosis->findings.items);
            most = (double)other->own.samples;
        }
    return found;
}

/* A wait that is not for a lock has lost its address in the counts, and is found by its stack. */
static uint32_t finding_of_holder(struct grouping *grouping, const struct holder *holder)
{
    if (holder->state == STATE_RUNNING)
        return NO_FINDING;
    const struct main_tally *usual = main_tally_of(grouping, holder->session, holder->tid);
    if (usual->samples &&
        profile_tally(grouping->diagnosis->profile, usual->id)->node == holder->node)
        return grouping->diagnosis->finding_of_tally[usual->id];
    uint32_t kind = holder->awaits.kind;
    bool has_object = wait_is_for_lock(kind) || kind == WAIT_SERVER_LOCK || wait_is_for_io(kind);
    uint32_t by_object = has_object ? waited_for(grouping, &holder->awaits)->finding : 0;
    const struct waited *at_stack = SUM_AT(&grouping->stacks, holder->node);
    return (by_object ? by_object : at_stack->finding) - 1;
}

/* The finding that this one waits behind, or NO_FINDING. Each sample votes for what its lock's
 * holder was waiting for. A holder in the same finding is only a link, and gives no vote. */
static uint32_t find_blocker(struct grouping *grouping, uint32_t place)
{
    const struct diagnosis *diagnosis = grouping->diagnosis;
    const struct finding *finding = &diagnosis->findings.items[place];
    uint32_t leader = find_leader(diagnosis, place), winner = NO_FINDING;
    if (leader != NO_FINDING)
        return leader;
    SUM_TABLE(votes, uint64_t);
    uint64_t seen = 0, cast = 0, most = 0;
    VEC_FOR (tally, finding->tallies) {
        const struct holder *holder =
            main_holder(diagnosis->profile, wait_of(diagnosis->profile, *tally), true);
        uint64_t samples = profile_count(diagnosis->profile, *tally);
        if (!holder || holder->node == NO_NODE)
            continue;
        seen += samples;
        uint32_t other = finding_of_holder(grouping, holder);
        if (other == place)
            continue;
        leader = other == NO_FINDING ? other : find_leader(diagnosis, other);
        other = leader == NO_FINDING ? other : leader;
        cast += samples;
        uint64_t count = SUM_ADD(&votes, samples, other);
        winner = count > most ? other : winner;
        most = MAX(most, count);
    }
    bool is_clear = most * 2 > cast && most * LONGEST_QUEUE >= seen &&
                    (double)seen > SEEN_HOLDER_SHARE * (double)finding->own.samples;
    return is_clear && winner != NO_FINDING && diagnosis->findings.items[winner].cause ? winner
                                                                                       : NO_FINDING;
}

static uint32_t root_of(const struct finding *findings, uint32_t place)
{
    while (findings[place].behind != NO_FINDING)
        place = findings[place].behind;
    return place;
}

static void find_followers(struct grouping *grouping)
{
    struct diagnosis *diagnosis = grouping->diagnosis;
    struct finding *findings = diagnosis->findings.items;
    VEC_FOR (finding, diagnosis->findings)
        finding->extent = extent_measure(diagnosis, &finding->own);
    for (uint32_t place = 0; place < diagnosis->findings.count; place++) {
        uint32_t other =
            findings[place].class == CLASS_DEADLOCK ? NO_FINDING : find_blocker(grouping, place);
        if (other != NO_FINDING && root_of(findings, other) != place)
            findings[place].behind = other;
    }
    for (uint32_t place = 0; place < diagnosis->findings.count; place++) {
        uint32_t root = root_of(findings, place);
        findings[place].behind = root == place ? NO_FINDING : root;
        count_add(&findings[root].total, &findings[place].own);
        if (root != place)
            findings[place].total = findings[place].own;
    }
}

/* Unlike a thread's id, it is the same in a store as in the live run. */
static uint32_t first_stack(const struct profile *profile, const struct finding *finding)
{
    uint32_t first = profile_tally(profile, *finding->tallies.items)->node;
    VEC_FOR (id, finding->tallies) {
        uint32_t node = profile_tally(profile, *id)->node;
        first = node != first && compare_nodes(profile, node, first) < 0 ? node : first;
    }
    return first;
}

static int compare_own(const struct profile *profile, const struct finding *a,
                       const struct finding *b)
{
    int order = COMPARE(b->own.samples, a->own.samples);
    if (!order)
        order = strcmp(profile_string(profile, a->cause), profile_string(profile, b->cause));
    if (!order)
        order = COMPARE(a->object.address, b->object.address);
    if (!order)
        order = compare_nodes(profile, first_stack(profile, a), first_stack(profile, b));
    if (!order)
        order = COMPARE(profile_tally(profile, *a->tallies.items)->context.tid,
                        profile_tally(profile, *b->tallies.items)->context.tid);
    return order ? order : COMPARE(a->activity, b->activity);
}

/* Trees go by their roots. Within a tree, the root comes first. */
static int compare_places(const void *left, const void *right, void *arg)
{
    const struct diagnosis *diagnosis = arg;
    const struct finding *findings = diagnosis->findings.items;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct finding *root_a = &findings[root_of(findings, a)],
                         *root_b = &findings[root_of(findings, b)];
    if (root_a == root_b) {
        int order = COMPARE(&findings[a] != root_a, &findings[b] != root_a);
        return order ? order : compare_own(diagnosis->profile, &findings[a], &findings[b]);
    }
    int order = stall_rank(root_a->class) - stall_rank(root_b->class);
    if (!order)
        order = COMPARE(root_b->total.samples, root_a->total.samples);
    return order ? order : compare_own(diagnosis->profile, root_a, root_b);
}

static void rank(struct diagnosis *diagnosis)
{
    AUTO_FREE index_list order = {0};
    for (uint32_t place = 0; place < diagnosis->findings.count; place++)
        VEC_PUSH(order, place);
    VEC_SORT_WITH(order, compare_places, diagnosis);
    AUTO_FREE struct finding *unranked = diagnosis->findings.items;
    diagnosis->findings = (__typeof__(diagnosis->findings)){0};
    uint32_t root = 0;
    VEC_FOR (place, order) {
        struct finding finding = unranked[*place];
        uint32_t here = (uint32_t)diagnosis->findings.count;
        if (finding.behind == NO_FINDING)
            root = here;
        else
            finding.behind = root;
        VEC_FOR (tally, finding.tallies)
            diagnosis->finding_of_tally[*tally] = here;
        VEC_PUSH(diagnosis->findings, finding);
    }
}

void findings_make(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    struct grouping grouping = {.diagnosis = diagnosis};
    intern_init(&grouping.objects, sizeof(struct waited));
    intern_init(&grouping.stacks, sizeof(struct waited));
    intern_init(&grouping.threads, sizeof(struct main_tally));
    struct intern *sums[] = {&grouping.ends, &grouping.causes, &grouping.places_of_nodes,
                             &grouping.places, &grouping.keys};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        intern_init(sums[i], sizeof(uint64_t));
    find_ends(&grouping);
    diagnosis->finding_of_tally = xcalloc(profile->tallies.count, sizeof(uint32_t));
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        diagnosis->finding_of_tally[id] = NO_FINDING;
        waited_for(&grouping, &wait_of(profile, id)->object)->samples += profile_count(profile, id);
    }
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        add_tally(&grouping, id);
    find_followers(&grouping);
    rank(diagnosis);
    /* The wakings of idle threads are left out, as a store has none. */
    for (uint32_t id = 0; id < profile->wakings.count; id++) {
        uint32_t place = diagnosis->finding_of_tally[profile_waking(profile, id)->tally];
        if (place != NO_FINDING)
            VEC_PUSH(diagnosis->findings.items[place].wakings, id);
    }
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        intern_deinit(sums[i]);
    intern_deinit(&grouping.threads);
    intern_deinit(&grouping.objects);
    intern_deinit(&grouping.stacks);
}
