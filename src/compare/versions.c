#include "compare/versions.h"

#include "util/clock.h"
#include "util/intern.h"

#include <stdlib.h>

/* Versions that have run side by side are both current, unless one has been gone for this long. */
#define GONE_TIME (3600 * WALL_SECOND)

struct lifetime {
    struct version version;
    int64_t first, last; /* the starts of its first and its last run */
    int64_t since;       /* when it last became the current one */
    size_t place;        /* by its first run */
};
typedef VEC(struct lifetime) lifetime_list;

static lifetime_list measure_lifetimes(const run_list *runs)
{
    lifetime_list lives = {0};
    CLEANUP(intern_deinit) struct intern seen = {0};
    VEC_FOR (run, *runs) {
        struct version version = version_of(run);
        size_t place = intern_add(&seen, &version, sizeof(version));
        if (place >= lives.count)
            VEC_PUSH(lives,
                     (struct lifetime){version, run->started, run->started, run->started, place});
        lives.items[place].last =
            MAX(lives.items[place].last, run->sum.runs ? run->sum.ended : run->started);
    }
    return lives;
}

/* A run that stands for many may have been at any time. */
static bool ran_during(const run_list *runs, struct version version, const struct lifetime *other)
{
    VEC_FOR (run, *runs)
        if (run->executable == version.executable && run_version(run) == version.name &&
            (run->sum.runs || (run->started > other->first && run->started < other->last)))
            return true;
    return false;
}

/* Whether it has outlasted all later versions, as when they were taken back. */
static bool has_returned(const run_list *runs, const lifetime_list *lives,
                         const struct lifetime *life)
{
    const struct lifetime *latest = NULL;
    for (const struct lifetime *later = life + 1; later < lives->items + lives->count; later++) {
        if (later->version.executable != life->version.executable)
            continue;
        if (later->last >= life->last)
            return false;
        latest = !latest || later->last > latest->last ? later : latest;
    }
    return latest &&
           (life->last - latest->last > GONE_TIME || !ran_during(runs, life->version, latest));
}

static int compare_lifetimes(const void *left, const void *right)
{
    const struct lifetime *a = left, *b = right;
    return a->since != b->since ? COMPARE(a->since, b->since) : COMPARE(a->place, b->place);
}

version_steps versions_in_order(const run_list *runs)
{
    AUTO_FREE lifetime_list lives = measure_lifetimes(runs);
    VEC_FOR (life, lives)
        life->since = has_returned(runs, &lives, life) ? life->last : life->first;
    VEC_SORT(lives, compare_lifetimes);

    version_steps steps = {0};
    CLEANUP(intern_deinit)
    struct intern latest; /* for each executable, its last step's place plus one */
    intern_init(&latest, sizeof(size_t));
    VEC_FOR (life, lives) {
        size_t *place = intern_slot(&latest, &life->version.executable, sizeof(uint32_t), NULL);
        struct version_step step = {.version = life->version, .is_newest = true};
        if (*place && steps.items) {
            steps.items[*place - 1].is_newest = false;
            step.before = steps.items[*place - 1].version;
            step.has_before = true;
        }
        VEC_PUSH(steps, step);
        *place = steps.count;
    }
    return steps;
}
