/*
 * The samples of each column, as few as the page's script needs.
 *
 * A long history of a busy server has too many distinct stacks for one file. Its columns are then
 * thinned: each gets a number of draws, which are spread evenly over its samples, and the samples
 * that no draw hits are counted with the next one of their kind that is hit. So the number of
 * samples of each activity, wait, statement, user and database stays exact. Only which stack and
 * thread they had becomes an unbiased estimate, as it would be with a longer interval.
 */
#include "write/page/page.h"

#include "activity/judge.h"
#include "profile/view.h"
#include "write/phrases.h"

#include <stdlib.h>

/* A spell takes up to some 35 bytes of the file, with its tally and its nodes. */
enum { MOST_SPELLS = 200000 };
/* Idle threads are many and tell little, so they get one in so many of the draws of the others. */
enum { IDLE_ONE_IN = 8 };

/* The samples of one tally in one column. */
struct cell {
    uint32_t tally;
    uint64_t samples;
};
typedef VEC(struct cell) cell_list;

struct thinning {
    uint64_t draws;   /* for each column; or 0 to keep all */
    bool mixes_kinds; /* even the kinds are too many, so only activities stay exact */
};

static uint32_t add_text(struct page_samples *samples, const char *text)
{
    return intern_add(&samples->texts, text ? text : "", text ? strlen(text) : 0);
}

static void name_wait(const struct profile *profile, const struct tally *tally, struct text *name)
{
    const struct context *context = &tally->context;
    const struct wait *wait = profile_wait(profile, context->wait);
    const struct session *session = profile_session(profile, context->session);
    if (activity_is_running(context->activity)) {
        text_add(name, "running");
    } else if (session->event) {
        text_add(name, profile_string(profile, session->event));
    } else if (context->cause) {
        phrase_cause(name, profile, context->cause, &wait->object);
    } else {
        AUTO_FREE struct text place = {0};
        activity_spell_place(profile, tally, &place);
        text_printf(name, "asleep%s%s", place.length ? " in " : "", place.length ? place.data : "");
    }
    text_add(name, wait->holder.deadlocked ? ", in a deadlock" : "");
}

static uint32_t add_kind(struct page_samples *samples, const struct profile *profile,
                         const struct tally *tally)
{
    const struct context *context = &tally->context;
    const struct session *session = profile_session(profile, context->session);
    struct page_kind kind = {.activity = ACTIVITY_IDLE};
    /* A thread that rests is no load, unless a statement has told it to. */
    if (context->activity != ACTIVITY_IDLE && (!context->is_expected || session->statement)) {
        AUTO_FREE struct text wait = {0};
        name_wait(profile, tally, &wait);
        kind = (struct page_kind){context->activity, add_text(samples, wait.data),
                                  add_text(samples, profile_string(profile, session_text(session))),
                                  add_text(samples, profile_string(profile, session->user)),
                                  add_text(samples, profile_string(profile, session->database))};
    }
    return intern_add(&samples->kinds, &kind, sizeof(kind));
}

static uint32_t add_thread(struct page_samples *samples, const struct profile *profile,
                           const struct context *context)
{
    const struct session *session = profile_session(profile, context->session);
    const char *name =
        !session->connection
            ? profile_string(profile, context->name ? context->name : context->process)
        : session->flags & SESSION_IS_PROCESS ? "pid"
                                              : "connection";
    struct page_thread thread = {session->connection ? session->connection : (uint64_t)context->tid,
                                 add_text(samples, name), session->connection != 0};
    return intern_add(&samples->threads, &thread, sizeof(thread));
}

static const struct page_tally *tally_at(const struct page_samples *samples, uint32_t id)
{
    return intern_key(&samples->tallies, id);
}

static uint32_t activity_of(const struct page_samples *samples, const struct cell *cell)
{
    return ((const struct page_kind *)intern_key(&samples->kinds,
                                                 tally_at(samples, cell->tally)->kind))
        ->activity;
}

/* What is alike comes together, so that a draw stands for samples that are like its own. */
static int compare_cells(const void *left, const void *right, void *samples)
{
    const struct page_tally *a = tally_at(samples, ((const struct cell *)left)->tally),
                            *b = tally_at(samples, ((const struct cell *)right)->tally);
    int order = COMPARE(activity_of(samples, left), activity_of(samples, right));
    return order                    ? order
           : a->kind != b->kind     ? COMPARE(a->kind, b->kind)
           : a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                    : COMPARE(a->node, b->node);
}

/* `places` has a zero for each of the page's tallies, and is left so. */
static cell_list gather(const struct page_samples *samples, const struct tick_index *index,
                        const struct column *column, uint32_t *places)
{
    cell_list cells = {0};
    for (const uint32_t *tick = index->by_time + column->first; tick < index->by_time + column->end;
         tick++)
        for (size_t i = 0; i < tick_moment_count(index, *tick); i++) {
            const struct moment *moment = tick_moment(index, *tick, i);
            uint32_t tally = samples->tally_of[moment->tally];
            if (!places[tally]) {
                VEC_PUSH(cells, (struct cell){tally, 0});
                places[tally] = (uint32_t)cells.count;
            }
            cells.items[places[tally] - 1].samples += moment->count;
        }
    VEC_FOR (cell, cells)
        places[cell->tally] = 0;
    VEC_SORT_WITH(cells, compare_cells, samples);
    return cells;
}

/* `last` has each tally's latest spell, plus one. */
static void add_cell(struct page_samples *samples, uint32_t *last, uint32_t column,
                     struct cell cell)
{
    struct spell *spell = last[cell.tally] ? &samples->spells.items[last[cell.tally] - 1] : NULL;
    if (spell && spell->first + spell->length == column && spell->samples == cell.samples) {
        spell->length++;
        return;
    }
    VEC_PUSH(samples->spells, (struct spell){cell.tally, column, 1, cell.samples});
    last[cell.tally] = (uint32_t)samples->spells.count;
}

/* Keeps the cells with `step` samples or more as they are. The others are laid end to end and cut
 * into pieces of that size, and each piece goes to the cell at a random point of it. */
static void thin_group(struct page_samples *samples, uint32_t *last, uint32_t column,
                       const struct cell *cells, size_t count, uint64_t step)
{
    uint64_t small = 0, passed = 0, given = 0;
    for (size_t i = 0; i < count; i++)
        small += cells[i].samples < step ? cells[i].samples : 0;
    uint64_t pieces = MAX(small / step, 1),
             random = intern_hash((uint32_t[]){column, cells->tally}, 2 * sizeof(uint32_t));
    double size = (double)small / (double)pieces, point = size * (double)(random % 1024) / 1024;
    for (uint64_t drawn = 0; count--; cells++) {
        struct cell cell = *cells;
        if (cell.samples < step) {
            passed += cell.samples;
            while (drawn < pieces && point + size * (double)drawn < (double)passed)
                drawn++;
            cell.samples = (drawn == pieces ? small : (uint64_t)(size * (double)drawn)) - given;
            given += cell.samples;
        }
        samples->is_thinned |= cell.samples != cells->samples;
        if (cell.samples)
            add_cell(samples, last, column, cell);
    }
}

static void add_column(struct page_samples *samples, uint32_t *last, uint32_t column,
                       const cell_list *cells, struct thinning thinning)
{
    uint64_t sums[2] = {0}; /* of the active threads, and of the idle ones */
    VEC_FOR (cell, *cells)
        sums[activity_of(samples, cell) == ACTIVITY_IDLE] += cell->samples;
    for (size_t first = 0, end = 0; first < cells->count; first = end) {
        const struct cell *cell = &cells->items[first];
        uint32_t activity = activity_of(samples, cell), kind = tally_at(samples, cell->tally)->kind;
        while (end < cells->count &&
               (thinning.mixes_kinds ? activity_of(samples, &cells->items[end]) == activity
                                     : tally_at(samples, cells->items[end].tally)->kind == kind))
            end++;
        uint64_t all = activity == ACTIVITY_IDLE ? sums[1] * IDLE_ONE_IN : sums[0];
        thin_group(samples, last, column, cell, end - first,
                   thinning.draws ? all / thinning.draws + 1 : 1);
    }
}

/* Returns false, and stops, if the spells are too many. */
static bool make_spells(struct page_samples *samples, const cell_list *cells, size_t columns,
                        struct thinning thinning)
{
    AUTO_FREE uint32_t *last = xcalloc(samples->tallies.count, sizeof(*last));
    size_t most = thinning.mixes_kinds && thinning.draws == 1 ? SIZE_MAX : MOST_SPELLS;
    samples->spells.count = 0;
    for (uint32_t column = 0; column < columns && samples->spells.count <= most; column++)
        add_column(samples, last, column, &cells[column], thinning);
    return samples->spells.count <= most;
}

void page_samples_init(struct page_samples *samples, const struct tick_index *index,
                       const column_list *columns)
{
    enum { FEWEST_DRAWS = 16 };
    const struct profile *profile = index->profile;
    *samples = (struct page_samples){.tally_of = xcalloc(profile->tallies.count, sizeof(uint32_t))};
    add_text(samples, "");
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        struct page_tally own = {add_kind(samples, profile, tally),
                                 add_thread(samples, profile, &tally->context), tally->node};
        samples->tally_of[id] = intern_add(&samples->tallies, &own, sizeof(own));
    }
    AUTO_FREE uint32_t *places = xcalloc(samples->tallies.count, sizeof(*places));
    AUTO_FREE cell_list *cells = xcalloc(columns->count, sizeof(*cells));
    for (size_t i = 0; i < columns->count; i++)
        cells[i] = gather(samples, index, &columns->items[i], places);

    uint64_t most_draws = 4UL * MOST_SPELLS / MAX(columns->count, 1) + FEWEST_DRAWS;
    struct thinning thinning = {0};
    while (!make_spells(samples, cells, columns->count, thinning))
        thinning = !thinning.draws ? (struct thinning){most_draws, false}
                   : thinning.draws <= FEWEST_DRAWS && !thinning.mixes_kinds
                       ? (struct thinning){most_draws, true}
                       : (struct thinning){thinning.draws * 2 / 3, thinning.mixes_kinds};
    for (size_t i = 0; i < columns->count; i++)
        free(cells[i].items);
}

void page_samples_deinit(struct page_samples *samples)
{
    intern_deinit(&samples->texts);
    intern_deinit(&samples->kinds);
    intern_deinit(&samples->threads);
    intern_deinit(&samples->tallies);
    free(samples->tally_of);
    free(samples->spells.items);
}
