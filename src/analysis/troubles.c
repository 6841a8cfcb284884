#include "analysis/troubles.h"

#include "activity/table.h"
#include "util/clock.h"

#include <stdlib.h>

/* A stall holds up this many threads, and this share of the active ones. */
#define LEAST_THREADS 0.5
#define LEAST_SHARE 0.25
/* Or it holds up each of its threads for this many rounds on end. */
#define LONG_STAY 10
#define NEARLY_ALL 0.8
#define BUSY_LEADER 0.25

/* Of so many that wait behind one another, at least the first must wait behind another trouble. */
enum { LONGEST_QUEUE = 32 };
/* In a timeline, fewer rounds on end than this are chance. */
enum { STREAK = 3 };

struct trouble_key {
    struct object object;
    uint32_t activity, cause;
};

struct sorter {
    struct troubles *troubles;
    struct intern keys;    /* their ids are the troubles' first places */
    struct intern objects; /* from a struct object to its struct awaited */
    struct intern stacks;  /* from a node to that of its largest tally, as a struct awaited */
};

struct awaited {
    uint64_t samples;
    uint32_t trouble; /* its place, plus one */
};

static const struct wait *wait_of(const struct profile *profile, uint32_t tally)
{
    return profile_wait(profile, profile_tally(profile, tally)->context.wait);
}

static struct awaited *awaited_at(struct sorter *sorter, const struct object *object)
{
    return intern_slot(&sorter->objects, object, sizeof(*object), NULL);
}

static struct awaited *awaited_in(struct sorter *sorter, uint32_t node)
{
    return intern_slot(&sorter->stacks, &node, sizeof(node), NULL);
}

/* Small locks are taken together. So are a server's of one kind, as one holder may have them all.
 */
static bool stands_alone(struct sorter *sorter, const struct object *object)
{
    const struct profile *profile = sorter->troubles->profile;
    return wait_is_for_lock(object->kind) &&
           awaited_at(sorter, object)->samples * BATCHES >= profile->rounds;
}

static void add_tally(struct sorter *sorter, uint32_t id)
{
    struct troubles *troubles = sorter->troubles;
    const struct context *context = &profile_tally(troubles->profile, id)->context;
    const struct wait *wait = wait_of(troubles->profile, id);
    bool is_deadlock = wait->holder.deadlocked;
    struct trouble_key key = {.activity = context->activity, .cause = context->cause};
    if (is_deadlock)
        key = (struct trouble_key){.activity = ACTIVITY_UNKNOWN};
    else if (activity_is_running(context->activity))
        key.activity = ACTIVITY_RUNNING;
    else if (context->activity == ACTIVITY_LOCK && stands_alone(sorter, &wait->object))
        key.object = wait->object;

    uint32_t place = intern_add(&sorter->keys, &key, sizeof(key));
    if (place == troubles->list.count)
        VEC_PUSH(troubles->list,
                 (struct trouble){is_deadlock ? ACTIVITY_LOCK : key.activity, context->cause,
                                  key.object, is_deadlock, .behind = NO_TROUBLE});
    struct trouble *trouble = &troubles->list.items[place];
    VEC_PUSH(trouble->tallies, id);
    count_add(&trouble->own, profile_full_count(troubles->profile, id));
    count_add(&troubles->active, profile_full_count(troubles->profile, id));
    awaited_at(sorter, &wait->object)->trouble = place + 1;
    struct awaited *at_stack = awaited_in(sorter, profile_tally(troubles->profile, id)->node);
    if (context->state != STATE_RUNNING && profile_count(troubles->profile, id) > at_stack->samples)
        *at_stack = (struct awaited){profile_count(troubles->profile, id), place + 1};
}

static bool has_cause(const struct troubles *troubles, const struct trouble *trouble,
                      const char *cause)
{
    return strcmp(profile_string(troubles->profile, trouble->cause), cause) == 0;
}

/* Followers also queue when their leader has no CPU, so it must be in its trouble for much of the
 * time. */
static uint32_t find_leader(const struct troubles *troubles, const struct trouble *followers)
{
    uint32_t found = NO_TROUBLE;
    double most = BUSY_LEADER * (double)MIN(troubles_measure(troubles, &followers->own).rounds,
                                            followers->own.samples);
    for (const struct cause_link *link = cause_links; link->follower; link++) {
        if (!has_cause(troubles, followers, link->follower))
            continue;
        VEC_FOR (trouble, troubles->list)
            if (has_cause(troubles, trouble, link->leader) && (double)trouble->own.samples > most) {
                found = (uint32_t)(trouble - troubles->list.items);
                most = (double)trouble->own.samples;
            }
    }
    return found;
}

/* A wait that is no lock's has lost its address in the counts, and is found by its stack. */
static uint32_t trouble_of_holder(struct sorter *sorter, const struct holder *holder)
{
    if (holder->state == STATE_RUNNING)
        return NO_TROUBLE;
    bool is_lock = wait_is_for_lock(holder->awaits.kind) || holder->awaits.kind == WAIT_SERVER_LOCK;
    uint32_t by_object = is_lock || wait_is_for_io(holder->awaits.kind)
                             ? awaited_at(sorter, &holder->awaits)->trouble
                             : 0;
    return (by_object ? by_object : awaited_in(sorter, holder->node)->trouble) - 1;
}

/* The trouble that a lock's holder is in for most of the waiting, or NO_TROUBLE. A holder that
 * waits in the same trouble is only a link, and has no say. */
static uint32_t find_holders_trouble(struct sorter *sorter, uint32_t place)
{
    const struct troubles *troubles = sorter->troubles;
    const struct trouble *trouble = &troubles->list.items[place];
    uint32_t leader = find_leader(troubles, trouble);
    if (leader != NO_TROUBLE)
        return leader;
    CLEANUP(intern_deinit) struct intern votes;
    intern_init(&votes, sizeof(uint64_t));
    uint64_t seen = 0, cast = 0, most = 0;
    uint32_t other = NO_TROUBLE;
    VEC_FOR (tally, trouble->tallies) {
        const struct wait *wait = wait_of(troubles->profile, *tally);
        const struct holder *holder = &wait->holder;
        uint64_t samples = profile_count(troubles->profile, *tally);
        if (holder->node == NO_NODE || holder->role == HOLDER_SUSPECT || wait->more)
            continue;
        seen += samples;
        uint32_t its = trouble_of_holder(sorter, holder);
        if (its == place)
            continue;
        leader = its == NO_TROUBLE ? its : find_leader(troubles, &troubles->list.items[its]);
        its = leader == NO_TROUBLE ? its : leader;
        cast += samples;
        uint64_t *count = intern_slot(&votes, &its, sizeof(its), NULL);
        if ((*count += samples) > most) {
            most = *count;
            other = its;
        }
    }
    bool is_clear =
        most * 2 > cast && seen * 4 > trouble->own.samples && most * LONGEST_QUEUE >= seen;
    return is_clear && other != NO_TROUBLE && other != place && troubles->list.items[other].cause
               ? other
               : NO_TROUBLE;
}

static uint32_t root_of(const struct troubles *troubles, uint32_t place)
{
    while (troubles->list.items[place].behind != NO_TROUBLE)
        place = troubles->list.items[place].behind;
    return place;
}

static void follow_chains(struct sorter *sorter)
{
    struct troubles *troubles = sorter->troubles;
    struct trouble *list = troubles->list.items;
    for (uint32_t place = 0; place < troubles->list.count; place++) {
        uint32_t other = list[place].is_deadlock ? NO_TROUBLE : find_holders_trouble(sorter, place);
        if (other != NO_TROUBLE && root_of(troubles, other) != place)
            list[place].behind = other;
    }
    for (uint32_t place = 0; place < troubles->list.count; place++) {
        uint32_t root = root_of(troubles, place);
        list[place].behind = root == place ? NO_TROUBLE : root;
        count_add(&list[root].held_up, &list[place].own);
    }
}

static int compare_own(const struct profile *profile, const struct trouble *a,
                       const struct trouble *b)
{
    int order = COMPARE(b->own.samples, a->own.samples);
    if (!order)
        order = strcmp(profile_string(profile, a->cause), profile_string(profile, b->cause));
    if (!order)
        order = COMPARE(a->object.address, b->object.address);
    return order ? order : COMPARE(a->activity, b->activity);
}

static int grade(const struct trouble *trouble)
{
    return trouble->is_deadlock                                      ? 0
           : trouble->cause || trouble->activity == ACTIVITY_RUNNING ? 1
                                                                     : 2;
}

static int compare_places(const void *left, const void *right, void *arg)
{
    const struct troubles *troubles = arg;
    const struct trouble *list = troubles->list.items;
    uint32_t places[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    const struct trouble *a = &list[root_of(troubles, places[0])],
                         *b = &list[root_of(troubles, places[1])];
    if (a != b)
        return grade(a) != grade(b) ? COMPARE(grade(a), grade(b))
               : a->held_up.samples != b->held_up.samples
                   ? COMPARE(b->held_up.samples, a->held_up.samples)
                   : compare_own(troubles->profile, a, b);
    int order = COMPARE(&list[places[0]] != a, &list[places[1]] != a);
    return order ? order : compare_own(troubles->profile, &list[places[0]], &list[places[1]]);
}

static void rank(struct troubles *troubles)
{
    AUTO_FREE VEC(uint32_t) order = {0};
    for (uint32_t place = 0; place < troubles->list.count; place++)
        VEC_PUSH(order, place);
    VEC_SORT_WITH(order, compare_places, troubles);
    AUTO_FREE struct trouble *old = troubles->list.items;
    troubles->list = (__typeof__(troubles->list)){0};
    uint32_t root = 0;
    VEC_FOR (place, order) {
        struct trouble trouble = old[*place];
        uint32_t here = (uint32_t)troubles->list.count;
        if (trouble.behind == NO_TROUBLE)
            root = here;
        else
            trouble.behind = root;
        VEC_FOR (tally, trouble.tallies)
            troubles->of_tally[*tally] = here;
        VEC_PUSH(troubles->list, trouble);
    }
}

void troubles_init(struct troubles *troubles, const struct profile *profile)
{
    *troubles = (struct troubles){.profile = profile,
                                  .of_tally = xcalloc(profile->tallies.count, sizeof(uint32_t))};
    struct sorter sorter = {.troubles = troubles};
    intern_init(&sorter.objects, sizeof(struct awaited));
    intern_init(&sorter.stacks, sizeof(struct awaited));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        awaited_at(&sorter, &wait_of(profile, id)->object)->samples += profile_count(profile, id);
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        troubles->of_tally[id] = NO_TROUBLE;
        if (profile_count(profile, id) &&
            profile_tally(profile, id)->context.activity != ACTIVITY_IDLE)
            add_tally(&sorter, id);
    }
    follow_chains(&sorter);
    rank(troubles);
    intern_deinit(&sorter.keys);
    intern_deinit(&sorter.objects);
    intern_deinit(&sorter.stacks);
}

void troubles_deinit(struct troubles *troubles)
{
    VEC_FOR (trouble, troubles->list)
        free(trouble->tallies.items);
    free(troubles->list.items);
    free(troubles->of_tally);
}

static double total_time(const struct profile *profile)
{
    double time = 0;
    VEC_FOR (run, profile->runs)
        time += (double)run->elapsed;
    return MIN(time, (double)(INT64_MAX / 2));
}

struct extent troubles_measure(const struct troubles *troubles, const struct count *count)
{
    const struct profile *profile = troubles->profile;
    const uint32_t *rounds = profile->batching.rounds;
    struct extent extent = {.stay =
                                1 + (double)count->persistence / (double)MAX(count->samples, 1)};
    double peak = 0, samples = 0, active = 0;
    for (size_t i = 0; i < BATCHES; i++)
        peak = MAX(peak, rounds[i] ? (double)count->batches[i] / rounds[i] : 0);
    /* Where the same threads stay, a lull is the stall's end. Otherwise it can be chance. */
    bool has_ends = extent.stay >= 4 || peak >= 4;
    for (size_t i = 0; i < BATCHES; i++)
        if (rounds[i] && (!has_ends || (double)count->batches[i] / rounds[i] >= peak / 8)) {
            extent.rounds += rounds[i];
            samples += count->batches[i];
            active += troubles->active.batches[i];
        }
    if (!extent.rounds || (profile_lacks(profile) & FACT_ROUNDS))
        return (struct extent){.rounds = 1,
                               .threads = (double)count->samples,
                               .active = (double)troubles->active.samples,
                               .is_whole = true,
                               .stay = 1};
    extent.stay = MIN(extent.stay, (double)extent.rounds);
    extent.time = (int64_t)((double)extent.rounds / (double)profile->rounds * total_time(profile));
    extent.threads = samples / (double)extent.rounds;
    extent.active = active / (double)extent.rounds;
    extent.is_whole = (double)extent.rounds >= NEARLY_ALL * (double)profile->rounds;
    extent.is_standstill =
        extent.rounds == profile->rounds && extent.stay >= NEARLY_ALL * (double)profile->rounds;
    /* Even a thread that is stuck may wake now and then, to look at its clock. */
    if (extent.is_standstill) {
        extent.threads = (double)(uint64_t)(extent.threads + 0.5);
        extent.active = (double)(uint64_t)(extent.active + 0.5);
    }
    return extent;
}

/* A stall that is shorter than a batch seems as long as that, and as much smaller. The batches of
 * several runs do not even line up. */
static bool batches_will_do(const struct profile *profile, const struct extent *extent)
{
    double stride = (double)profile->batching.stride;
    return profile_run_count(profile) <= 1 &&
           (stride * (double)extent->time <= (double)extent->rounds * SECOND ||
            extent->stay >= 2 * stride);
}

struct turnout {
    uint32_t threads, active;
};

/* Returns one for each round, or NULL if the order of some is not known. The caller frees it. */
static struct turnout *count_rounds(const struct troubles *troubles, uint32_t root, bool own)
{
    const struct profile *profile = troubles->profile;
    if (!profile->has_timeline || (profile_lacks(profile) & FACT_ORDER) ||
        profile->ticks.count != profile->rounds)
        return NULL;
    struct turnout *rounds = xcalloc(profile->ticks.count, sizeof(*rounds));
    VEC_FOR (moment, profile->timeline) {
        uint32_t place = troubles->of_tally[moment->tally];
        if (place == NO_TROUBLE || moment->tick >= profile->ticks.count)
            continue;
        rounds[moment->tick].active += (uint32_t)moment->count;
        if ((own ? place : root_of(troubles, place)) == root)
            rounds[moment->tick].threads += (uint32_t)moment->count;
    }
    return rounds;
}

static uint32_t fewest_in_streak(const struct turnout *first)
{
    uint32_t fewest = UINT32_MAX;
    for (size_t i = 0; i < STREAK; i++)
        fewest = MIN(fewest, first[i].threads);
    return fewest;
}

/* The rounds that count are those in a streak with an eighth of the highest streak's threads. It
 * may find none. */
static struct extent measure_rounds(const struct profile *profile, const struct turnout *rounds)
{
    uint64_t peak = 1;
    for (size_t tick = 0; tick + STREAK <= profile->ticks.count; tick++)
        peak = MAX(peak, fewest_in_streak(rounds + tick));
    struct extent extent = {0};
    double time = 0;
    for (size_t tick = 0, end = 0; tick < profile->ticks.count; tick++) {
        if (tick + STREAK <= profile->ticks.count &&
            UINT64_C(8) * fewest_in_streak(rounds + tick) >= peak)
            end = tick + STREAK;
        if (tick >= end)
            continue;
        const struct run *run = &profile->runs.items[profile->ticks.items[tick].run];
        time += (double)run->elapsed / (double)MAX(run->rounds, 1);
        extent.rounds++;
        extent.threads += rounds[tick].threads;
        extent.active += rounds[tick].active;
    }
    extent.time = (int64_t)MIN(time, total_time(profile));
    extent.threads /= (double)MAX(extent.rounds, 1);
    extent.active /= (double)MAX(extent.rounds, 1);
    return extent;
}

struct extent troubles_measure_closely(const struct troubles *troubles, const struct trouble *root,
                                       bool own)
{
    const struct profile *profile = troubles->profile;
    const struct count *count = own ? &root->own : &root->held_up;
    struct extent rough = troubles_measure(troubles, count);
    if (rough.is_whole || profile->batching.stride <= 2)
        return rough;
    AUTO_FREE struct turnout *rounds =
        count_rounds(troubles, (uint32_t)(root - troubles->list.items), own);
    struct extent extent = rounds ? measure_rounds(profile, rounds) : (struct extent){0};
    /* The details are of all its samples, so those rounds must have most of them. */
    bool has_most = extent.threads * (double)extent.rounds >= NEARLY_ALL * (double)count->samples;
    if (!has_most && batches_will_do(profile, &rough))
        return rough;
    if (!has_most)
        extent =
            (struct extent){.rounds = profile->rounds,
                            .threads = (double)count->samples / (double)profile->rounds,
                            .active = (double)troubles->active.samples / (double)profile->rounds,
                            .is_vague = true};
    extent.stay = rough.stay;
    return extent;
}

bool troubles_is_stall(const struct troubles *troubles, const struct trouble *trouble)
{
    struct extent extent = troubles_measure(troubles, &trouble->held_up);
    return trouble->is_deadlock ||
           (trouble->cause &&
            (extent.stay >= LONG_STAY ||
             (extent.threads >= LEAST_THREADS && extent.threads >= LEAST_SHARE * extent.active)));
}
