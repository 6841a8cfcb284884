#include "sample/profile_sink.h"

#include "capture/capturer.h"
#include "profile/coarsen_waits.h"
#include "util/clock.h"

#include <stdlib.h>

/* Beyond so many distinct wakings, new ones do not say which thread it was. The long waits, which
 * are what a stall is made of, have room kept for them. */
enum { MOST_WAKINGS = 10000, MOST_WITH_LONG_WAITS = 20000, SAMPLES_OF_LONG_WAIT = 5 };

static size_t delay_bucket(uint64_t delay)
{
    size_t bucket = 0;
    for (delay /= MICROSECOND; delay && bucket < DELAY_BUCKETS - 1; delay /= 2)
        bucket++;
    return bucket;
}

/* The same as count_usage(), with no look-up for the many threads that have not run. */
static unsigned count_rest(struct profile_sink *sink, const struct sample *sample,
                           struct counted *last)
{
    struct intern *usages = &sink->profile->usages;
    struct thread_id thread = {sample->context.pid, sample->context.tid};
    sink->run.cpu_use[cpu_bucket(0)]++;
    if (!sink->settings->keep_ids)
        return 0;
    if (last->usage >= usages->count ||
        memcmp(intern_key(usages, last->usage), &thread, sizeof(thread)) != 0) {
        profile_add_usage(sink->profile, thread, &(struct usage){.has_single_delays = true});
        last->usage = intern_find(usages, &thread, sizeof(thread));
    }
    ((struct usage *)intern_value(usages, last->usage))->watched += sample->cpu.span;
    return 0;
}

/* Returns the thread's use of a CPU, in percent. */
static unsigned count_usage(struct profile_sink *sink, const struct sample_round *round,
                            const struct sample *sample)
{
    const struct cpu_interval *cpu = &sample->cpu;
    if (!sink->settings->usage || !cpu->span)
        return CPU_UNKNOWN;
    if (!cpu->slices && !cpu->on_cpu && !cpu->queued && round->has_single_delays)
        return count_rest(sink, sample, &sink->last_round.items[sample - round->samples]);
    struct usage usage = {.watched = cpu->span,
                          .on_cpu = cpu->on_cpu,
                          .queued = cpu->queued,
                          .slices = cpu->slices,
                          .has_single_delays = round->has_single_delays};
    size_t bucket = delay_bucket(cpu->queued / MAX(cpu->slices, 1));
    unsigned percent = (unsigned)MIN((100 * cpu->on_cpu + cpu->span - 1) / cpu->span, 100);
    usage.delays[bucket] = cpu->slices > 0 && !round->has_single_delays;
    sink->run.cpu_use[cpu_bucket(percent)]++;
    sink->run.delays[bucket] += usage.delays[bucket];
    if (sink->settings->keep_ids)
        profile_add_usage(sink->profile,
                          (struct thread_id){sample->context.pid, sample->context.tid}, &usage);
    return percent;
}

static void count_delays(struct profile_sink *sink, const struct thread_delays *delays)
{
    struct usage usage = {.has_single_delays = true};
    delays_add(usage.delays, delays->counts);
    delays_add(sink->run.delays, delays->counts);
    if (sink->settings->keep_ids)
        profile_add_usage(sink->profile, delays->thread, &usage);
}

static struct tally as_counted(const struct profile_sink *sink, struct tally tally)
{
    if (!sink->settings->keep_ids)
        tally.context.pid = tally.context.tid = 0;
    return tally;
}

static void count_ended_wait(struct profile_sink *sink, struct ended_wait ended)
{
    struct profile *profile = sink->profile;
    struct tally tally = as_counted(sink, ended.sleeper);
    ended.waking.tally = profile_add_tally(profile, &tally);
    ended.waking.tick = (uint32_t)profile->ticks.count;
    /* The wait may have begun before the sink was last cleared. */
    if (!sink->settings->is_sliced)
        ended.sum.samples = MIN(ended.sum.samples, profile->rounds + 1);
    size_t most = ended.sum.samples >= SAMPLES_OF_LONG_WAIT ? MOST_WITH_LONG_WAITS : MOST_WAKINGS;
    if (profile->wakings.count >= most &&
        intern_find(&profile->wakings, &ended.waking, sizeof(ended.waking)) == INTERN_NONE)
        ended.waking = waking_made_anonymous(&ended.waking);
    profile_add_waking(profile, &ended.waking, &ended.sum);
}

static void count_queues(struct profile *profile, const struct sample_round *round)
{
    CLEANUP(intern_deinit) struct intern lengths;
    intern_init(&lengths, sizeof(uint32_t));
    for (size_t i = 0; i < round->count; i++) {
        const struct object *object =
            &profile_wait(profile, round->samples[i].context.wait)->object;
        struct lock_id lock = {object->address, (uint64_t)object->pid};
        if (wait_is_for_lock(object->kind))
            queue_note(intern_slot(&profile->queues, &lock, sizeof(lock), NULL), profile->rounds,
                       ++*(uint32_t *)intern_slot(&lengths, &lock, sizeof(lock), NULL));
    }
}

/* Saves most look-ups: a sample is usually like the one at its place in the last round, or like the
 * one before it in this round.
 */
static uint32_t find_tally(struct profile_sink *sink, size_t place, struct tally tally)
{
    if (place == sink->last_round.count)
        VEC_PUSH(sink->last_round, (struct counted){.tally.node = NO_NODE, .id = NO_TALLY});
    struct counted *last = &sink->last_round.items[place];
    if (last->id == NO_TALLY || memcmp(&last->tally, &tally, sizeof(tally)) != 0) {
        bool is_alike = place && memcmp(&last[-1].tally, &tally, sizeof(tally)) == 0;
        *last = (struct counted){tally, .id = is_alike ? last[-1].id
                                                       : profile_add_tally(sink->profile, &tally)};
    }
    return last->id;
}

static void take_round(struct sample_sink *base, const struct sample_round *round)
{
    struct profile_sink *sink = (struct profile_sink *)base;
    struct profile *profile = sink->profile;
    for (size_t i = 0; i < round->count; i++) {
        const struct sample *sample = &round->samples[i];
        uint32_t id =
            find_tally(sink, i, as_counted(sink, (struct tally){sample->context, sample->stack}));
        /* A streak may have begun before the sink was last cleared. */
        profile_add_sample(profile, id, MIN(sample->streak, profile->rounds + 1),
                           count_usage(sink, round, sample));
        sink->stats.by_method[sample->method]++;
        sink->stats.truncated += sample->is_truncated;
    }
    for (size_t i = 0; i < round->ended_wait_count; i++)
        count_ended_wait(sink, round->ended_waits[i]);
    for (size_t i = 0; i < round->delay_count; i++)
        count_delays(sink, &round->delays[i]);
    if (sink->settings->capture.waits)
        count_queues(profile, round);
    sink->stats.threads += round->new_threads;
    sink->stats.processes += round->new_processes;
    if (round->connection_limit)
        sink->run.connection_limit = round->connection_limit;
    if (!sink->run.started)
        sink->run.started = round->time;
    profile_end_round(profile, round->time);
}

void profile_sink_init(struct profile_sink *sink, const struct sample_settings *settings)
{
    *sink = (struct profile_sink){.sink.take_round = take_round,
                                  .settings = settings,
                                  .profile = profile_create(settings->timeline)};
}

void profile_sink_deinit(struct profile_sink *sink)
{
    profile_destroy(sink->profile);
    free(sink->last_round.items);
}

struct profile *profile_sink_make_run(const struct profile_sink *sink, struct catalog *catalog)
{
    const struct sample_settings *settings = sink->settings;
    struct profile *named = naming_apply(catalog, sink->profile, settings->lines);
    if (settings->capture.waits) {
        AUTO_PROFILE struct profile *fine = named;
        named = coarsen_waits(fine);
    }
    struct run run = sink->run;
    run.lacks = (settings->keep_ids ? 0 : FACT_PIDS | FACT_TIDS | FACT_USAGE) |
                (settings->timeline ? 0 : FACT_ORDER) | (settings->capture.waits ? 0 : FACT_WAITS) |
                (settings->usage ? 0 : FACT_USAGE);
    for (uint32_t id = 0; id < named->frames.count; id++) {
        run.has_lines |= profile_frame(named, id)->file != NO_STRING;
        run.has_kernel |= (profile_frame(named, id)->flags & FRAME_KERNEL) != 0;
    }
    run.rounds = (int64_t)named->rounds;
    run.samples = (int64_t)named->samples;
    run.threads = (int64_t)sink->stats.threads;
    run.reused = (int64_t)sink->stats.by_method[CAPTURE_UNCHANGED];
    run.asleep = (int64_t)sink->stats.by_method[CAPTURE_ASLEEP];
    run.stopped = (int64_t)sink->stats.by_method[CAPTURE_STOPPED];
    run.truncated = (int64_t)sink->stats.truncated;
    VEC_PUSH(named->runs, run);
    return named;
}

void profile_sink_clear(struct profile_sink *sink)
{
    profile_clear(sink->profile);
    sink->stats =
        (struct run_stats){.threads = sink->stats.threads, .processes = sink->stats.processes};
    sink->run = (struct run){0};
}
