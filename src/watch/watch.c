/*
 * The sampler's thread looks at each round, and hands back when something is to be done: a slice to
 * be put into the ring, a command to be started, a run to be stored. That is done while it is away.
 */
#include "watch/watch.h"

#include "job/live_run.h"
#include "target/process_identity.h"
#include "util/interrupt.h"
#include "util/message.h"
#include "watch/episode.h"
#include "watch/hook.h"
#include "watch/ring.h"
#include "watch/triggers.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define A_SECOND (SECOND / MICROSECOND)
/* As a rule, the detector knows of a departure this soon. */
#define LATEST_NEWS (3 * A_SECOND)
#define LONGEST_SUSPENSE (60 * A_SECOND)
#define SHORTEST_SLICE (200 * MILLISECOND)
#define LONGEST_SLICE (5 * SECOND)
/* How soon to look again for a server that has gone, and how long a command has when pmp must go
 * on. */
#define RETRY (250 * MILLISECOND)
#define LAST_PATIENCE SECOND
/* So many seconds of timelines are never spent on a stall that has stood for long. */
#define TIMELINES_FOR_NEWS 300
/* Of the ring, and of a slice. They take 16 bytes each. */
enum { MOST_SAMPLES = 2000000, MOST_IN_SLICE = MOST_SAMPLES / 4 };

struct watcher {
    const struct watch_settings *settings;
    struct sample_settings *sample;
    struct sampler *sampler;
    struct triggers triggers;
    struct ring ring;
    struct episode episode;
    struct hook hook;
    size_t greeted;       /* so many of its incidents have had their turn with the command */
    size_t hook_incident; /* its place plus one, until it has its output */
    struct allowance runs, commands, timelines;

    int64_t now;                       /* the time of the last round, in microseconds since 1970 */
    int64_t slice_length, slice_began; /* on the monotonic clock */
    bool slice_is_full, has_warned_of_size;
};

static atomic_bool is_signalled;

static void note_signal(int number)
{
    (void)number;
    is_signalled = true;
}

static void heed_signal(struct watcher *self)
{
    if (atomic_exchange(&is_signalled, false))
        episode_note_event(&self->episode, self->now, "SIGUSR1 was sent");
}

/* A wait is told best within one slice, so none ends in a stall or just after it. */
static bool slice_is_due(const struct watcher *self)
{
    bool is_calm =
        !episode_is_stalled(&self->episode) && self->now > episode_ended(&self->episode) + A_SECOND;
    return self->slice_is_full || (is_calm && clock_now() + self->sample->interval / 2 >=
                                                  self->slice_began + self->slice_length);
}

/* A run waits while another stall may be beginning, as it would take that one's start with it. */
static bool run_is_due(const struct watcher *self)
{
    int64_t suspense = self->triggers.suspicion == INT64_MAX ? 0 : LONGEST_SUSPENSE;
    return self->now - suspense >= episode_due(&self->episode, self->settings->after) ||
           (self->episode.notes && self->ring.samples >= MOST_SAMPLES);
}

static bool look_at_round(void *arg, const struct profile *profile, struct catalog *catalog)
{
    struct watcher *self = arg;
    self->now = profile->ticks.items[profile->ticks.count - 1].time;
    self->slice_is_full = profile->samples >= MOST_IN_SLICE;
    triggers_take_round(&self->triggers, profile, catalog);
    episode_begin_round(&self->episode, self->now);
    VEC_FOR (alarm, self->triggers.alarms) {
        AUTO_FREE struct text reason = {0};
        triggers_spell_reason(&self->triggers, alarm, &reason);
        episode_note(&self->episode, alarm, reason.data);
    }
    heed_signal(self);
    return self->greeted == self->episode.stalls.count && !self->triggers.has_new_target &&
           !slice_is_due(self) && !run_is_due(self);
}

static void attend_to_hook(void *arg, const struct progress *progress)
{
    (void)progress;
    hook_attend(&((struct watcher *)arg)->hook);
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

static void start_command(struct watcher *self, size_t place)
{
    struct profile *notes = self->episode.notes;
    struct incident *stall = &notes->incidents.items[place];
    const char *obstacle = self->hook_incident ? "the last one was still running"
                           : allowance_take(&self->commands, self->now, 1, 0)
                               ? NULL
                               : "it had been run too often";
    if (obstacle) {
        AUTO_FREE char *note = hook_skip(obstacle);
        stall->output = profile_add_string(notes, note);
        return;
    }
    hook_start(&self->hook, self->settings->command, self->triggers.pid, stall->began,
               profile_string(notes, stall->reason));
    self->hook_incident = place + 1;
}

static void greet_stalls(struct watcher *self)
{
    collect_output(self);
    for (; self->greeted < self->episode.stalls.count; self->greeted++)
        if (self->settings->command)
            start_command(self, self->greeted);
}

static void trim_ring(struct watcher *self)
{
    struct ring *ring = &self->ring;
    int64_t start = self->episode.notes ? episode_began(&self->episode) : self->now - LATEST_NEWS;
    start = MIN(start, self->triggers.suspicion);
    ring_trim(ring, start - self->settings->before / MICROSECOND);
    while (!self->episode.notes && ring->samples > MOST_SAMPLES / 2 && ring->slices.count > 1) {
        if (!self->has_warned_of_size)
            message_warn(
                "less than --before is kept, as that has over the limit of %d samples; use a longer -i",
                MOST_SAMPLES / 2);
        self->has_warned_of_size = true;
        ring_trim(ring, ring->slices.items[1]->runs.items[0].started +
                            ring->slices.items[1]->runs.items[0].elapsed / MICROSECOND);
    }
}

static void cut_slice(struct watcher *self)
{
    ring_add(&self->ring, sampler_make_run(self->sampler));
    self->slice_began = clock_now();
    self->slice_is_full = false;
    trim_ring(self);
}

static void store_episode(struct watcher *self)
{
    hook_end(&self->hook, LAST_PATIENCE);
    collect_output(self);
    int64_t first =
        self->ring.slices.count ? self->ring.slices.items[0]->runs.items[0].started : self->now;
    bool with_timeline = allowance_take(&self->timelines, self->now,
                                        (double)(self->now - first) / SECOND * MICROSECOND,
                                        episode_has_news(&self->episode) ? 0 : TIMELINES_FOR_NEWS);
    AUTO_PROFILE struct profile *notes = episode_close(&self->episode, first, self->now);
    self->greeted = self->episode.stalls.count;
    ring_store(&self->ring, notes, with_timeline);
}

/* A run waits for its command and for the store. Stalls that come in quick succession are gathered
 * into fewer runs.
 */
static void attend(struct watcher *self)
{
    greet_stalls(self);
    bool stores = run_is_due(self) && (self->ring.samples >= MOST_SAMPLES ||
                                       (!self->hook_incident && !saver_is_busy(&self->ring.saver) &&
                                        allowance_take(&self->runs, self->now, 1, 0)));
    if (!stores && !slice_is_due(self))
        return;
    bool is_stalled = episode_is_stalled(&self->episode);
    cut_slice(self);
    if (stores)
        store_episode(self);
    sampler_clear(self->sampler);
    if (sampler_shed_dictionary(self->sampler, !is_stalled))
        classifier_forget(&self->triggers.classifier);
    message_skip_repeats();
}

/* Returns whether the target has gone, as opposed to the watching being over. */
static bool watch_target(struct watcher *self, struct error *error)
{
    sampler_observe(self->sampler, look_at_round, self);
    triggers_restart(&self->triggers);
    self->slice_began = clock_now();
    self->now = 0;
    struct sampler_status status;
    bool has_gone;
    for (;; attend(self)) {
        bool ran = sampler_run(self->sampler, attend_to_hook, self, error);
        status = sampler_status(self->sampler);
        has_gone = !status.has_targets || self->triggers.has_new_target;
        if (!ran || has_gone || !status.was_paused)
            break;
    }
    if (self->now)
        heed_signal(self);
    if (self->now && (has_gone || status.is_stuck))
        episode_note_end(&self->episode, self->now,
                         has_gone ? "the target ended"
                                  : "a read of the target's memory did not return");
    episode_give_up(&self->episode, "it had not ended when pmp did");
    greet_stalls(self);
    cut_slice(self);
    if (self->episode.notes)
        store_episode(self);
    ring_drain(&self->ring);
    if (status.is_stuck) { /* It must not seem to have finished, so that it is started again. */
        ring_finish(&self->ring);
        _exit(EXIT_FAILURE);
    }
    sampler_destroy(self->sampler);
    return has_gone;
}

static void refuse_signal(void)
{
    if (atomic_exchange(&is_signalled, false))
        message_warn("SIGUSR1 has no effect, as the target is down");
}

/* Returns NULL if pmp is to end first. */
static struct sampler *await_return(struct sample_settings *sample, const identity_list *identities,
                                    int64_t end)
{
    struct process_choice *processes = &sample->capture.processes;
    for (int64_t pause = 0;
         processes->binaries.count && !interrupt_requested() && clock_now() + pause < end;) {
        interrupt_sleep(pause);
        pause = RETRY;
        refuse_signal();
        if (!finder_sees_any(&processes->binaries))
            continue;
        identities_drop_ended(identities, &processes->pids);
        sample->duration = end == INT64_MAX ? 0 : MAX(end - clock_now(), 1);
        struct error error = {0};
        struct sampler *sampler = sampler_create(sample, &error);
        if (sampler)
            return sampler;
        error_report_as_warning(&error);
        message_skip_repeats();
        pause = 8 * RETRY;
    }
    return NULL;
}

int watch(const struct watch_settings *settings, struct sample_settings *sample,
          const struct outputs *outputs)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
              NULL);
    live_run_prepare(sample);
    sample->is_sliced = sample->recurs = true;
    int64_t end = sample->duration ? clock_now() + sample->duration : INT64_MAX;
    int64_t slice = MIN(MAX(settings->before / 6, SHORTEST_SLICE), LONGEST_SLICE);
    struct error error = {0};
    /* Five runs or commands at once, and then one in ten seconds. Ten minutes of timelines an hour.
     */
    struct watcher self = {.settings = settings,
                           .sample = sample,
                           .sampler = sampler_create(sample, &error),
                           .ring = {.saver.outputs = outputs, .every = settings->every},
                           .runs = {.size = 5, .per_second = 0.1},
                           .commands = {.size = 5, .per_second = 0.1},
                           .timelines = {.size = 900, .per_second = 1.0 / 6},
                           .slice_length = settings->every ? MIN(slice, settings->every) : slice};
    AUTO_FREE identity_list identities = {0};
    identities_take(&identities, &sample->capture.processes.pids);
    triggers_init(&self.triggers, &settings->conditions, outputs->view.rename);
    if (self.sampler)
        saver_prepare(&self.ring.saver);
    while (self.sampler && watch_target(&self, &error))
        self.sampler = await_return(sample, &identities, end);
    triggers_deinit(&self.triggers);
    episode_deinit(&self.episode);
    bool has_stored = ring_finish(&self.ring);
    return error_report(&error) || !has_stored ? EXIT_FAILURE : EXIT_SUCCESS;
}
