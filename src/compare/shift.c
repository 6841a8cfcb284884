/*
 * Each run gives a value to several series: its active threads, and those in each of the largest
 * statements, waits and innermost functions. For each series and each moment, the runs after that
 * moment are held against the earlier ones at the same time of day. The moment with the clearest
 * rise is the shift, if all the time since has been higher than nearly all the time before.
 */
#include "compare/shift.h"

#include "compare/subjects.h"
#include "util/clock.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SERIES = 64, SERIES_OF_TALLY = 3, MOST_SLOTS = 144, LEAST_RUNS = 3 };
/* The time after a shift is judged in so many parts, and that before it in at most so many. One of
 * the latter may have had a stall, if there are enough of them. */
enum { PARTS_AFTER = 3, PARTS_BEFORE = 8, PARTS_WITH_A_STALL = 6 };
#define STANDARD_ERRORS 4.5
#define LEAST_THREADS 0.05
#define DAY (86400 * WALL_SECOND)
/* A history tells a daily cycle if it is longer than a day by this much, and a rise must then have
 * lasted as long. */
#define LEAST_OVERLAP (3600 * WALL_SECOND)

struct history {
    const struct tick_index *index;
    size_t count; /* of the runs that know their time */
    size_t slot_count;
    uint8_t *slots; /* for each run, its time of day */
    size_t series_count;
    float *values; /* for each series and run, in threads. The first series is the total. */
};

/* The runs on each side of a moment, by their time of day. */
struct split {
    double sums[2][MOST_SLOTS], counts[2][MOST_SLOTS];
};

struct rise {
    double size, before; /* means, in threads */
    double weight;       /* its variance is that of one run, divided by this */
};

static const struct tick *tick_of(const struct history *history, size_t place)
{
    return &history->index->profile->ticks.items[history->index->by_time[place]];
}

/* A slot is at least as long as runs are apart, and the first run is in the middle of one. */
static void assign_slots(struct history *history)
{
    int64_t first = tick_of(history, 0)->time,
            length = tick_of(history, history->count - 1)->time - first;
    double runs_a_day = (double)DAY * (double)(history->count - 1) / (double)MAX(length, 1);
    history->slot_count =
        length < DAY + LEAST_OVERLAP ? 1 : (size_t)MAX(MIN(round(runs_a_day), MOST_SLOTS), 1);
    history->slots = xcalloc(history->count, sizeof(*history->slots));
    int64_t width = DAY / (int64_t)history->slot_count;
    for (size_t i = 0; i < history->count; i++)
        history->slots[i] = (uint8_t)((tick_of(history, i)->time - first + width / 2) % DAY /
                                      width % (int64_t)history->slot_count);
}

struct candidate {
    uint64_t samples;
    uint32_t series; /* or 0 if it is too small to get one */
};

static int compare_candidates(const void *left, const void *right)
{
    return COMPARE((*(struct candidate *const *)right)->samples,
                   (*(struct candidate *const *)left)->samples);
}

static void fill_series(struct history *history)
{
    const struct tick_index *index = history->index;
    const struct profile *profile = index->profile;
    CLEANUP(intern_deinit) struct intern names;
    intern_init(&names, sizeof(struct candidate));
    AUTO_FREE struct candidate *(*of_tally)[SERIES_OF_TALLY] =
        xcalloc(profile->tallies.count, sizeof(*of_tally));
    AUTO_FREE struct text wait = {0};
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        const char *own[SERIES_OF_TALLY] = {
            profile_frame_name(profile, profile_node(profile, tally->node)->frame),
            subject_statement(profile, &tally->context),
            subject_wait(profile, &tally->context, &wait)};
        for (size_t i = 0; i < SERIES_OF_TALLY && tally->context.activity != ACTIVITY_IDLE; i++) {
            of_tally[id][i] = intern_slot(&names, own[i], strlen(own[i]), NULL);
            of_tally[id][i]->samples += *own[i] ? profile_count(profile, id) : 0;
        }
    }
    AUTO_FREE VEC(void *) ranked = {0};
    for (uint32_t id = 0; id < names.count; id++)
        VEC_PUSH(ranked, intern_value(&names, id));
    VEC_SORT(ranked, compare_candidates);
    history->series_count = 1;
    VEC_FOR (each, ranked)
        if (((struct candidate *)*each)->samples && history->series_count < MOST_SERIES)
            ((struct candidate *)*each)->series = (uint32_t)history->series_count++;

    history->values = xcalloc(history->series_count * history->count, sizeof(float));
    for (size_t run = 0; run < history->count; run++)
        for (size_t k = 0; k < tick_moment_count(index, index->by_time[run]); k++) {
            const struct moment *moment = tick_moment(index, index->by_time[run], k);
            struct candidate **own = of_tally[moment->tally];
            float threads = (float)moment->count / (float)MAX(tick_of(history, run)->rounds, 1);
            history->values[run] += *own ? threads : 0;
            for (size_t i = 0; *own && i < SERIES_OF_TALLY; i++)
                history->values[own[i]->series * history->count + run] +=
                    own[i]->series ? threads : 0;
        }
}

static void split_add(struct split *split, bool is_after, size_t slot, double value, int sign)
{
    split->sums[is_after][slot] += sign * value;
    split->counts[is_after][slot] += sign;
}

static void split_at(struct split *split, const struct history *history, const float *values,
                     size_t first)
{
    *split = (struct split){0};
    for (size_t i = 0; i < history->count; i++)
        split_add(split, i >= first, history->slots[i], values[i], 1);
}

static bool is_shared(const struct split *split, size_t slot)
{
    return split->counts[0][slot] > 0 && split->counts[1][slot] > 0;
}

static struct rise measure_rise(const struct split *split, size_t slots)
{
    struct rise rise = {0};
    for (size_t slot = 0; slot < slots; slot++) {
        if (!is_shared(split, slot))
            continue;
        double before = split->sums[0][slot] / split->counts[0][slot],
               weight = 1 / (1 / split->counts[0][slot] + 1 / split->counts[1][slot]);
        rise.size += weight * (split->sums[1][slot] / split->counts[1][slot] - before);
        rise.before += weight * before;
        rise.weight += weight;
    }
    return rise.weight > 0
               ? (struct rise){rise.size / rise.weight, rise.before / rise.weight, rise.weight}
               : rise;
}

/* How much a run's value varies. Steps from run to run tell that, and a shift is only one of them.
 * The mean step is 2 / sqrt(pi) standard deviations. */
static double measure_noise(const struct history *history, const float *values)
{
    double steps = 0, largest = 0;
    for (size_t i = 1; i < history->count; i++) {
        steps += fabsf(values[i] - values[i - 1]);
        largest = MAX(largest, fabsf(values[i] - values[i - 1]));
    }
    return MAX((steps - largest) / (double)(history->count - 2) / M_2_SQRTPI,
               0.5 / MAX(tick_of(history, 0)->rounds, 1));
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* Cuts the shared runs of one side into parts, and gives each part's mean height above what was
 * usual at its times of day, lowest first. Returns their number. */
static size_t measure_parts(const struct history *history, const float *values,
                            const struct split *split, size_t first, size_t end, double *heights,
                            size_t most)
{
    size_t shared = 0, seen = 0, counts[PARTS_BEFORE] = {0};
    for (size_t i = first; i < end; i++)
        shared += is_shared(split, history->slots[i]);
    size_t parts = MIN(shared, most);
    for (size_t i = first; i < end && shared; i++) {
        size_t slot = history->slots[i];
        if (!is_shared(split, slot))
            continue;
        size_t part = seen++ * parts / shared;
        heights[part] +=
            (values[i] - split->sums[0][slot] / split->counts[0][slot] - heights[part]) /
            (double)++counts[part];
    }
    qsort(heights, parts, sizeof(*heights), compare_doubles);
    return parts;
}

static bool has_stayed(const struct history *history, const float *values, size_t first,
                       double rise)
{
    struct split split;
    split_at(&split, history, values, first);
    double before[PARTS_BEFORE] = {0}, after[PARTS_AFTER] = {0};
    size_t parts = measure_parts(history, values, &split, 0, first, before, PARTS_BEFORE);
    return measure_parts(history, values, &split, first, history->count, after, PARTS_AFTER) ==
               PARTS_AFTER &&
           parts && *after > rise / PARTS_AFTER &&
           *after > before[parts - 1 - (parts >= PARTS_WITH_A_STALL)];
}

/* Returns by how many standard errors the series has risen at its clearest shift; or 0 for none. */
static double find_clearest(const struct history *history, const float *values, double percent,
                            size_t *first)
{
    double noise = measure_noise(history, values), most = 0;
    int64_t latest =
        tick_of(history, history->count - 1)->time - (history->slot_count > 1 ? LEAST_OVERLAP : 0);
    struct rise clearest = {0};
    struct split split;
    split_at(&split, history, values, LEAST_RUNS);
    for (size_t i = LEAST_RUNS;
         i + LEAST_RUNS <= history->count && tick_of(history, i)->time <= latest; i++) {
        struct rise rise = measure_rise(&split, history->slot_count);
        double errors = rise.size * sqrt(rise.weight) / noise;
        if (errors > most) {
            most = errors;
            clearest = rise;
            *first = i;
        }
        split_add(&split, true, history->slots[i], values[i], -1);
        split_add(&split, false, history->slots[i], values[i], 1);
    }
    bool is_large = clearest.size > MAX(LEAST_THREADS, clearest.before * percent / 100);
    return most >= STANDARD_ERRORS && is_large && has_stayed(history, values, *first, clearest.size)
               ? most
               : 0;
}

struct shift shift_find(const struct tick_index *index, double percent)
{
    struct history history = {.index = index};
    while (history.count < index->profile->ticks.count &&
           tick_of(&history, history.count)->time > 0)
        history.count++;
    if (history.count < 2UL * LEAST_RUNS)
        return (struct shift){0};
    assign_slots(&history);
    fill_series(&history);
    struct shift shift = {true, .knows_days = history.slot_count > 1, .first = history.count / 2,
                          .is_compared = xcalloc(index->profile->ticks.count, sizeof(bool))};
    double most = 0;
    for (size_t series = 0; series < history.series_count; series++) {
        size_t first = 0;
        double errors =
            find_clearest(&history, history.values + series * history.count, percent, &first);
        shift.first = errors > most ? first : shift.first;
        most = MAX(most, errors);
    }
    shift.is_found = most > 0;

    struct split split;
    split_at(&split, &history, history.values, shift.first);
    struct rise rise = measure_rise(&split, history.slot_count);
    shift.is_possible = rise.weight > 0;
    shift.least_rise =
        fmax(STANDARD_ERRORS * measure_noise(&history, history.values) / sqrt(rise.weight),
             LEAST_THREADS);
    for (size_t i = 0; i < history.count; i++)
        shift.is_compared[index->by_time[i]] = is_shared(&split, history.slots[i]);
    free(history.slots);
    free(history.values);
    return shift;
}
