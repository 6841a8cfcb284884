#include "diagnosis/thread_counter.h"

#include "activity/judge.h"

#include <stdlib.h>

/* A round stands for at most so long. However far apart the rounds are, it thus takes three of them
 * to show that anything lasts. */
#define LONGEST_SPAN (350 * MILLISECOND)
/* A target can have any number of functions. Those past these limits are counted together. */
enum { MOST_KINDS = 256, MOST_PLACES = 4096 };

/* A kind's key begins with one of these. */
#define BY_CAUSE "c"
#define BY_DISK_CAUSE "d"
#define BY_PLACE "p"

/* A thread's wait so far. */
struct stay {
    uint64_t next_step;
    uint32_t kind, node;
    int64_t stillness; /* grows while it uses no CPU, and shrinks while it does */
    int64_t since;     /* the time of the last round in which that was 0 */
};

static uint32_t add_within(struct intern *table, const char *key, uint32_t most, const char *other)
{
    if (table->count >= most && intern_find(table, key, strlen(key)) == INTERN_NONE)
        key = other;
    return intern_add(table, key, strlen(key));
}

struct category_count *category_count_in(category_counts *counts, struct category category)
{
    VEC_FOR (count, *counts)
        if (count->category.kind == category.kind && count->category.place == category.place)
            return count;
    VEC_PUSH(*counts, (struct category_count){.category = category});
    return &counts->items[counts->count - 1];
}

void counter_init(struct thread_counter *counter)
{
    *counter = (struct thread_counter){.stays.value_size = sizeof(struct stay)};
    intern_add(&counter->kinds, "idle", strlen("idle"));
    intern_add(&counter->kinds, "running", strlen("running"));
    intern_add(&counter->places, "", 0);
}

void counter_deinit(struct thread_counter *counter)
{
    intern_deinit(&counter->kinds);
    intern_deinit(&counter->places);
    thread_map_deinit(&counter->stays);
    free(counter->counts.items);
}

char *stall_kind(struct verdict verdict, const char *place)
{
    return activity_is_running(verdict.activity) ? xstrdup("running")
           : !verdict.cause
               ? xasprintf(BY_PLACE "%s", place)
               : xasprintf("%s%s", verdict.activity == ACTIVITY_DISK ? BY_DISK_CAUSE : BY_CAUSE,
                           verdict.cause);
}

struct category counter_classify(struct thread_counter *counter, const struct profile *profile,
                                 const struct tally *tally, struct verdict verdict)
{
    if (verdict.activity == ACTIVITY_IDLE || activity_is_running(verdict.activity))
        return (struct category){verdict.activity == ACTIVITY_IDLE ? KIND_IDLE : KIND_RUNNING, 0};
    AUTO_FREE struct text place = {0};
    activity_spell_place(profile, tally, &place);
    AUTO_FREE char *key = stall_kind(verdict, place.data);
    return (struct category){
        add_within(&counter->kinds, key, verdict.cause ? UINT32_MAX : MOST_KINDS, BY_PLACE),
        add_within(&counter->places, place.data, MOST_PLACES, "")};
}

const char *counter_cause(const struct thread_counter *counter, uint32_t kind)
{
    const char *key = intern_key(&counter->kinds, kind);
    return starts_with(key, BY_CAUSE) || starts_with(key, BY_DISK_CAUSE) ? key + 1 : "";
}

const char *counter_kind(const struct thread_counter *counter, uint32_t kind)
{
    return intern_key(&counter->kinds, kind);
}

bool counter_is_of_disk(const struct thread_counter *counter, uint32_t kind)
{
    return starts_with(counter_kind(counter, kind), BY_DISK_CAUSE);
}

const char *counter_place(const struct thread_counter *counter, uint32_t place)
{
    return intern_key(&counter->places, place);
}

void counter_begin(struct thread_counter *counter, const struct tick *tick, const struct run *run)
{
    /* The time of day can be put back. */
    int64_t gap = MIN(MAX(tick->time - counter->to, 0), LONGEST_SPAN / MICROSECOND);
    counter->span = counter->step ? gap * MICROSECOND : 0;
    counter->step++;
    counter->from = tick->time;
    counter->to = tick->time + (run ? run->elapsed / MICROSECOND : 0);
    counter->rounds = MAX(tick->rounds, 1);
    counter->is_run = run != NULL;
    counter->threads = 0;
    counter->cpus = -1;
    counter->counts.count = 0;
    thread_map_end_round(&counter->stays);
}

/* Returns since when the thread has stood still, or 0 if it does not. One short move does not end
 * that, as a thread that is stuck may wake each second to look at its clock. */
static int64_t still_since(struct thread_counter *counter, uint32_t kind, const struct tally *tally,
                           unsigned cpu)
{
    bool is_new;
    struct stay *stay = thread_map_get(&counter->stays, tally->context.tid, &is_new);
    bool has_moved = cpu == CPU_UNKNOWN ? stay->node != tally->node : cpu > 0;
    int64_t stillness = stay->stillness + (has_moved ? -counter->span : counter->span);
    if (stay->next_step != counter->step || stay->kind != kind)
        stillness = 0;
    *stay = (struct stay){counter->step + 1, kind, tally->node,
                          MIN(MAX(stillness, 0), STALL_STILL_TIME + LONGEST_SPAN),
                          stillness > 0 ? stay->since : counter->from};
    return stillness >= STALL_STILL_TIME ? stay->since : 0;
}

void counter_add(struct thread_counter *counter, struct category category,
                 const struct tally *tally, const struct moment *moment)
{
    double threads = (double)moment->count / (double)counter->rounds;
    counter->threads += threads;
    if (!counter->is_run && moment->cpu != CPU_UNKNOWN)
        counter->cpus = MAX(counter->cpus, 0) + (double)moment->cpu / 100;
    if (category.kind == KIND_IDLE)
        return;
    struct category_count *count = category_count_in(&counter->counts, category);
    count->threads += threads;
    if (category.kind == KIND_RUNNING)
        return;
    int64_t since = counter->is_run ? 0 : still_since(counter, category.kind, tally, moment->cpu);
    count->still_since = MAX(count->still_since, since);
    if (counter->is_run ? moment->cpu == 0 : since != 0)
        count->still += threads;
}
