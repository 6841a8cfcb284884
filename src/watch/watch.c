/*
 * The loop's sink for pmp watch.
 *
 * One sampler runs for as long as the target does, and its thread shows each round to the triggers.
 * That is cheap, as only the stacks that are new get named and judged. Each departure from what is
 * usual, and each --when condition that holds, is an alarm. The episode gathers alarms into stalls,
 * and says when those are to be stored.
 *
 * The sampler's thread does nothing slow itself. When there is more to do, it pauses the sampler,
 * and the main thread does it between two rounds:
 *
 *  - Every few seconds, the counts so far become a slice in the ring. The sampler's dictionary of
 *    stacks would grow for ever, so it is replaced at such a moment once it is large.
 *  - When a stall begins, the command of --exec is started.
 *  - When the episode is due, a forked child joins the ring's slices into a run, and stores it. A
 *    thread would not do for that, since the watchdog can fork at any moment.
 *
 * The wall clock can be set back or forward at any time. So the times of rounds, and all that
 * follow from them, are steady times (see clock.h). The ring turns them into wall times as it
 * stores.
 */
#include "watch/watch.h"

#include "record/loop.h"
#include "util/interrupt.h"
#include "util/message.h"
#include "watch/episode.h"
#include "watch/hook.h"
#include "watch/metrics.h"
#include "watch/ring.h"
#include "watch/triggers.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* As a rule, the detector reports a departure within this time of its start. */
#define DETECTION_DELAY (3 * WALL_SECOND)
/* How long a run that is due may wait for a stall that seems to be beginning. */
#define LONGEST_POSTPONEMENT (60 * WALL_SECOND)
/* A slice is a sixth of --before, so that little more than that is kept; but within these bounds.
 */
#define SHORTEST_SLICE (200 * MILLISECOND)
#define LONGEST_SLICE (5 * SECOND)
/* A round stands for the time since the one before, but not for more of a gap than this. */
#define LONGEST_GAP (5 * SECOND)
/* How much longer the command of --exec may run once its stall has to be stored. */
#define HOOK_GRACE SECOND
/* This many seconds of the allowance for timelines are reserved for stalls that are new. */
#define TIMELINES_RESERVED 300
/* These bound the memory, at 16 bytes a sample. Half of the ring is kept free for a stall. */
enum { MOST_SAMPLES = 2000000, MOST_IN_CALM = MOST_SAMPLES / 2, MOST_IN_SLICE = MOST_SAMPLES / 4 };

struct watcher {
    const struct watch_settings *settings;
    int64_t interval;
    struct triggers triggers;
    struct ring ring;
    struct episode episode;
    struct hook hook;
    struct metrics metrics;
    size_t stalls_seen;   /* how many of the episode's stalls have had their turn with --exec */
    size_t hook_incident; /* the index, plus one, of the stall whose command has yet to end */
    struct allowance runs, commands, timelines;

    int64_t now;                       /* the steady time of the target's last round, or 0 */
    int64_t slice_length, slice_began; /* on the monotonic clock */
    bool slice_is_full, has_warned_of_size;
};

/* SIGUSR1 is blocked in every thread, and is polled for. */
static bool take_user_signal(void)
{
    sigset_t user_signal = signal_set(SIGUSR1, 0);
    return sigtimedwait(&user_signal, NULL, &(struct timespec){0}) > 0;
}

static void note_user_signal(struct watcher *self)
{
    if (take_user_signal())
        episode_note_event(&self->episode, self->now, "SIGUSR1 was sent");
}

/* A wait keeps its waker only within one slice, so no slice ends in a stall or just after it. */
static bool slice_is_due(const struct watcher *self)
{
    bool is_calm = !episode_is_stalled(&self->episode) &&
                   self->now > episode_ended(&self->episode) + WALL_SECOND;
    return self->slice_is_full ||
           (is_calm && clock_now() + self->interval / 2 >= self->slice_began + self->slice_length);
}

/* A run waits while another stall may be beginning, as it would take that stall's start with it. */
static bool run_is_due(const struct watcher *self)
{
    int64_t postponement = self->triggers.suspicion == INT64_MAX ? 0 : LONGEST_POSTPONEMENT;
    return self->now - postponement >= episode_due(&self->episode, self->settings->after) ||
           (self->episode.notes && self->ring.samples >= MOST_SAMPLES);
}

/* This runs in the sampler's thread. It returns false if the main thread has something to do. */
static bool take_round(void *arg, const struct profile *profile, struct catalog *catalog)
{
    struct watcher *self = arg;
    int64_t before = self->now;
    if (!self->now)
        self->slice_began = clock_now();
    self->now = profile->ticks.items[profile->ticks.count - 1].time;
    self->slice_is_full = profile->samples >= MOST_IN_SLICE;
    triggers_take_round(&self->triggers, profile, catalog);
    episode_begin_round(&self->episode, self->now);
    VEC_FOR (alarm, self->triggers.alarms) {
        AUTO_FREE struct text reason = {0};
        triggers_spell_reason(&self->triggers, alarm, &reason);
        episode_note(&self->episode, alarm, reason.data,
                     counter_kind(&self->triggers.counter, alarm->kind));
    }
    note_user_signal(self);
    int64_t stands_for = before
                             ? MIN((self->now - before) * MICROSECOND, self->interval + LONGEST_GAP)
                             : self->interval;
    metrics_add_round(&self->metrics, &self->triggers, (double)stands_for / SECOND,
                      episode_is_stalled(&self->episode), self->episode.begun);
    return self->stalls_seen == self->episode.stalls.count && !self->triggers.has_new_target &&
           !slice_is_due(self) && !run_is_due(self);
}

static void attend(void *arg, const struct progress *progress)
{
    struct watcher *self = arg;
    hook_attend(&self->hook);
    if (!progress && take_user_signal())
        message_warn("SIGUSR1 has no effect, as the target is down");
}

static void collect_output(struct watcher *self)
{
    if (hook_attend(&self->hook) || !self->hook_incident)
        return;
    struct profile *notes = self->episode.notes;
    AUTO_FREE char *output = hook_take_output(&self->hook);
    notes->incidents.items[self->hook_incident - 1].output = profile_add_string(notes, output);
    self->hook_incident = 0;
}

static void start_command(struct watcher *self, size_t index)
{
    struct profile *notes = self->episode.notes;
    struct incident *stall = &notes->incidents.items[index];
    const char *obstacle = self->hook_incident ? "the last one was still running"
                           : allowance_take(&self->commands, self->now, 1, 0)
                               ? NULL
                               : "it had been run too often";
    if (obstacle) {
        AUTO_FREE char *note = hook_skip(obstacle);
        stall->output = profile_add_string(notes, note);
        return;
    }
    hook_start(&self->hook, self->settings->command, self->triggers.pid,
               stall->began + ring_wall_offset(&self->ring), profile_string(notes, stall->reason));
    self->hook_incident = index + 1;
}

static void start_commands(struct watcher *self)
{
    collect_output(self);
    for (; self->stalls_seen < self->episode.stalls.count; self->stalls_seen++)
        if (self->settings->command)
            start_command(self, self->stalls_seen);
}

/* The ring keeps --before ahead of the earliest stall that is known, or that may yet be reported.
 */
static void trim_ring(struct watcher *self)
{
    struct ring *ring = &self->ring;
    int64_t start =
        self->episode.notes ? episode_began(&self->episode) : self->now - DETECTION_DELAY;
    start = MIN(start, self->triggers.suspicion);
    ring_trim(ring, start - self->settings->before / MICROSECOND);
    while (!self->episode.notes && ring->samples > MOST_IN_CALM && ring->slices.count > 1) {
        if (!self->has_warned_of_size)
            message_warn(
                "less than --before is kept, as that has over the limit of %d samples; use a longer -i",
                MOST_IN_CALM);
        self->has_warned_of_size = true;
        ring_trim(ring, run_end(ring->slices.items[1]->runs.items));
    }
}

static void end_slice(struct watcher *self, struct sampler *sampler)
{
    ring_add(&self->ring, sampler_make_run(sampler));
    self->slice_began = clock_now();
    self->slice_is_full = false;
    trim_ring(self);
}

static void store_episode(struct watcher *self)
{
    hook_end(&self->hook, HOOK_GRACE);
    collect_output(self);
    int64_t first =
        self->ring.slices.count ? self->ring.slices.items[0]->runs.items[0].started : self->now;
    bool with_timeline =
        allowance_take(&self->timelines, self->now, (double)(self->now - first) / WALL_SECOND,
                       episode_has_new_stall(&self->episode) ? 0 : TIMELINES_RESERVED);
    AUTO_PROFILE struct profile *notes = episode_close(&self->episode, first, self->now);
    self->stalls_seen = self->episode.stalls.count;
    ring_store(&self->ring, notes, with_timeline);
}

/*
 * Unless the ring is full, a run waits for its command, for the store and for its allowance. Stalls
 * that come in quick succession are thus gathered into fewer runs.
 */
static void work_in_pause(struct watcher *self, struct sampler *sampler)
{
    start_commands(self);
    bool stores = run_is_due(self) && (self->ring.samples >= MOST_SAMPLES ||
                                       (!self->hook_incident && !saver_is_busy(&self->ring.saver) &&
                                        allowance_take(&self->runs, self->now, 1, 0)));
    if (!stores && !slice_is_due(self))
        return;
    bool is_stalled = episode_is_stalled(&self->episode);
    end_slice(self, sampler);
    if (stores)
        store_episode(self);
    if (sampler_clear(sampler, !is_stalled))
        classifier_forget(&self->triggers.classifier);
    message_skip_repeats();
}

/* Stores all that there is of this target. If `event` is not NULL, that is stored as a stall. */
static void end_target(struct watcher *self, struct sampler *sampler, const char *event)
{
    if (self->now)
        note_user_signal(self);
    if (self->now && event) /* Its last round may have been stored already. */
        episode_note_end(&self->episode, MAX(self->now, self->episode.stored_until + 1), event);
    episode_give_up(&self->episode, "it had not ended when pmp did");
    start_commands(self);
    end_slice(self, sampler);
    if (self->episode.notes)
        store_episode(self);
    ring_drain(&self->ring);
    triggers_restart(&self->triggers);
    metrics_lose_target(&self->metrics);
    self->now = 0;
}

static enum loop_next take_run(void *arg, struct sampler *sampler, struct error *error)
{
    (void)error;
    struct watcher *self = arg;
    struct sampler_status status = sampler_status(sampler);
    if (!status.has_targets || self->triggers.has_new_target) {
        end_target(self, sampler, "the target ended");
        return LOOP_TARGET_REPLACED;
    }
    if (status.was_paused) {
        work_in_pause(self, sampler);
        return LOOP_GO_ON;
    }
    end_target(self, sampler,
               status.is_stuck ? "a read of the target's memory did not return" : NULL);
    return LOOP_END;
}

int watch(const struct watch_settings *settings, struct sample_settings *sample,
          const struct outputs *outputs)
{
    sample->is_sliced = sample->recurs = true;
    sample->epoch = clock_epoch();
    int64_t slice = MIN(MAX(settings->before / 6, SHORTEST_SLICE), LONGEST_SLICE);
    /*
     * A stall that comes and goes must not flood the store or the host. It gets five runs or
     * commands at once, and then one in ten seconds; and ten minutes of timelines an hour.
     */
    struct watcher self = {
        .settings = settings,
        .interval = sample->interval,
        .ring = {.saver.outputs = outputs, .every = settings->every, .epoch = sample->epoch},
        .runs = {.size = 5, .per_second = 0.1},
        .commands = {.size = 5, .per_second = 0.1},
        .timelines = {.size = 900, .per_second = 1.0 / 6},
        .slice_length = settings->every ? MIN(slice, settings->every) : slice};
    sigset_t user_signal = signal_set(SIGUSR1, 0);
    pthread_sigmask(SIG_BLOCK, &user_signal, NULL);
    loop_prepare(sample);
    struct error error = {0};
    struct sampler *sampler = sampler_create(sample, &error);
    const char *executable = outputs->save.executable;
    if (!sampler || !metrics_start(&self.metrics, settings->metrics,
                                   executable ? executable : sampler_program(sampler), &error)) {
        sampler_destroy(sampler);
        return error_report(&error);
    }

    triggers_init(&self.triggers, &settings->conditions, outputs->view.rename);
    triggers_restart(&self.triggers);
    saver_prepare(&self.ring.saver);
    struct loop loop = {.settings = sample,
                        .on_loss = LOSS_IS_EXPECTED,
                        .sink = {{attend, take_round}, take_run, &self}};
    bool is_stuck = !loop_run(&loop, sampler, &error);
    bool has_stored = ring_finish(&self.ring);
    if (is_stuck) /* It must fail, so that its supervisor starts it again. */
        _exit(EXIT_FAILURE);
    metrics_finish(&self.metrics);
    triggers_deinit(&self.triggers);
    episode_deinit(&self.episode);
    return error_report(&error) || !has_stored ? EXIT_FAILURE : EXIT_SUCCESS;
}
