#include "analysis/census.h"

#include "activity/judge.h"

#include <stdlib.h>

/* However far apart the rounds are, it takes three to show that anything lasts. */
#define LONGEST_SPAN (350 * MILLISECOND)
/* A target chooses its functions' names. Past these, the others are taken together. */
enum { MOST_KINDS = 256, MOST_PLACES = 4096 };

/* A kind's key begins with one of these. */
#define BY_CAUSE "c"
#define BY_PLACE "p"

struct stay {
    uint64_t next_step;
    uint32_t kind, node;
    int64_t stillness;
    int64_t since; /* the time of the last round in which that was 0 */
};

static uint32_t add_within(struct intern *table, const char *key, uint32_t most, const char *other)
{
    if (table->count >= most && intern_find(table, key, strlen(key)) == INTERN_NONE)
        key = other;
    return intern_add(table, key, strlen(key));
}

void census_init(struct census *census)
{
    *census = (struct census){.stays.value_size = sizeof(struct stay)};
    intern_add(&census->kinds, "idle", strlen("idle"));
    intern_add(&census->kinds, "running", strlen("running"));
    intern_add(&census->places, "", 0);
}

void census_deinit(struct census *census)
{
    intern_deinit(&census->kinds);
    intern_deinit(&census->places);
    thread_map_deinit(&census->stays);
    free(census->counts.items);
}

struct doing census_classify(struct census *census, const struct profile *profile,
                             const struct tally *tally, struct verdict verdict)
{
    if (verdict.activity == ACTIVITY_IDLE || activity_is_running(verdict.activity))
        return (struct doing){verdict.activity == ACTIVITY_IDLE ? KIND_IDLE : KIND_RUNNING, 0};
    AUTO_FREE struct text place = {0};
    activity_spell_place(profile, tally, &place);
    AUTO_FREE char *key = verdict.cause ? xasprintf(BY_CAUSE "%s", verdict.cause)
                                        : xasprintf(BY_PLACE "%s", place.data);
    return (struct doing){
        add_within(&census->kinds, key, verdict.cause ? UINT32_MAX : MOST_KINDS, BY_PLACE),
        add_within(&census->places, place.data, MOST_PLACES, "")};
}

const char *census_cause(const struct census *census, uint32_t kind)
{
    const char *key = intern_key(&census->kinds, kind);
    return starts_with(key, BY_CAUSE) ? key + 1 : "";
}

const char *census_place(const struct census *census, uint32_t place)
{
    return intern_key(&census->places, place);
}

void census_begin(struct census *census, const struct tick *tick, const struct run *run)
{
    /* The time of day can be put back. */
    int64_t gap = MIN(MAX(tick->time - census->to, 0), LONGEST_SPAN / MICROSECOND);
    census->span = census->number ? gap * MICROSECOND : 0;
    census->number++;
    census->from = tick->time;
    census->to = tick->time + (run ? run->elapsed / MICROSECOND : 0);
    census->rounds = MAX(tick->rounds, 1);
    census->is_run = run != NULL;
    census->threads = 0;
    census->cpus = -1;
    census->counts.count = 0;
    thread_map_end_round(&census->stays);
}

/* Returns since when it has stood still, or 0 if it does not. A thread that is stuck may still wake
 * each second, to look at its clock. */
static int64_t still_since(struct census *census, uint32_t kind, const struct tally *tally,
                           unsigned cpu)
{
    bool is_new;
    struct stay *stay = thread_map_get(&census->stays, tally->context.tid, &is_new);
    bool has_moved = cpu == CPU_UNKNOWN ? stay->node != tally->node : cpu > 0;
    int64_t stillness = stay->stillness + (has_moved ? -census->span : census->span);
    if (stay->next_step != census->number || stay->kind != kind)
        stillness = 0;
    *stay = (struct stay){census->number + 1, kind, tally->node,
                          MIN(MAX(stillness, 0), CENSUS_STILL_TIME + LONGEST_SPAN),
                          stillness > 0 ? stay->since : census->from};
    return stillness >= CENSUS_STILL_TIME ? stay->since : 0;
}

void census_count(struct census *census, struct doing doing, const struct tally *tally,
                  const struct moment *moment)
{
    double threads = (double)moment->count / (double)census->rounds;
    census->threads += threads;
    if (!census->is_run && moment->cpu != CPU_UNKNOWN)
        census->cpus = MAX(census->cpus, 0) + (double)moment->cpu / 100;
    if (doing.kind == KIND_IDLE)
        return;
    size_t at = 0;
    while (at < census->counts.count &&
           memcmp(&census->counts.items[at].doing, &doing, sizeof(doing)) != 0)
        at++;
    if (at == census->counts.count)
        VEC_PUSH(census->counts, (struct headcount){.doing = doing});
    struct headcount *count = &census->counts.items[at];
    count->threads += threads;
    if (doing.kind == KIND_RUNNING)
        return;
    int64_t since = census->is_run ? 0 : still_since(census, doing.kind, tally, moment->cpu);
    count->still_since = MAX(count->still_since, since);
    if (census->is_run ? moment->cpu == 0 : since != 0)
        count->still += threads;
}
