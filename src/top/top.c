#include "top/top.h"

#include "job/live_run.h"
#include "target/process_identity.h"
#include "top/layout.h"
#include "top/recent.h"
#include "top/screen.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A sampler remembers every stack that it has met, so it is replaced after this many runs. */
enum { RUNS_OF_A_SAMPLER = 300 };
/* The watchdog runs in this thread too, so keys that never stop coming must not keep it. */
enum { MOST_KEYS_AT_ONCE = 256 };

struct top {
    struct sample_settings *settings;
    struct recent recent;
    struct profile *shown; /* the sum of the recent runs, or what that was when the user paused */
    uint64_t runs_shown;   /* how many had been added by then */
    struct controls controls;
    struct picture picture;
};

static void draw(struct top *top, bool is_new_page)
{
    if (top->runs_shown != top->recent.added && (!top->controls.is_paused || !top->shown)) {
        profile_destroy(top->shown);
        top->shown = recent_sum(&top->recent);
        top->runs_shown = top->recent.added;
        is_new_page = true;
    }
    if (is_new_page || !top->picture.page) {
        picture_deinit(&top->picture);
        picture_init(&top->picture, top->shown, &top->controls, screen_terminal());
    }
    layout_draw(&top->picture, &top->controls);
}

/* Waits that many milliseconds for a key, and obeys all that have come. */
static void attend(struct top *top, int patience)
{
    if (interrupt_suspension_requested())
        screen_leave();
    else
        screen_enter();
    if (screen_is_stale())
        draw(top, true);
    for (int key, keys = 0;
         keys < MOST_KEYS_AT_ONCE && !interrupt_requested() && (key = screen_key(patience));
         keys++, patience = 0) {
        enum outcome outcome = controls_press(&top->controls, key);
        if (outcome == OUTCOME_QUIT) {
            raise(SIGINT);
        } else if (outcome == OUTCOME_SUSPEND) {
            screen_leave();
            raise(SIGTSTP);
        } else {
            draw(top, outcome == OUTCOME_NEW_PAGE);
        }
    }
}

static void attend_while_sampling(void *arg, const struct progress *progress)
{
    (void)progress;
    attend(arg, 0);
}

static void attend_between_runs(struct top *top, int64_t span)
{
    interrupt_hold_suspension(true);
    attend(top, (int)(MIN(span, SECOND) / MILLISECOND) + 1);
    if (interrupt_suspension_requested())
        screen_leave();
    interrupt_hold_suspension(false);
}

static void keep_run(struct top *top, struct sampler *sampler)
{
    recent_add(&top->recent, sampler_make_run(sampler));
    sampler_clear(sampler);
    draw(top, false);
}

/* Takes over the sampler. Returns false if it got stuck. */
static bool sample_and_draw(struct top *top, struct sampler *sampler, struct error *error)
{
    struct sample_settings *settings = top->settings;
    pid_list *pids = &settings->capture.processes.pids;
    int64_t end = settings->duration ? clock_now() + settings->duration : INT64_MAX;
    bool counts_rounds = settings->rounds != 0;
    AUTO_FREE identity_list identities = {0};
    identities_take(&identities, pids);
    while (sampler && !interrupt_requested()) {
        settings->duration = MAX(SECOND / settings->interval, 1) * settings->interval;
        settings->duration = MAX(MIN(settings->duration, end - clock_now()), 1);
        int64_t next = clock_now() + settings->duration;
        bool ran = sampler_run(sampler, attend_while_sampling, top, error);
        struct sampler_status status = sampler_status(sampler);
        if (status.is_stuck)
            return false;
        if (counts_rounds)
            settings->rounds -= MIN(status.rounds, settings->rounds);
        keep_run(top, sampler);
        while (clock_now() < next && !interrupt_requested())
            attend_between_runs(top, next - clock_now());
        if (!ran || !status.has_targets || clock_now() >= end ||
            (counts_rounds && !settings->rounds))
            break;
        if (top->recent.added % RUNS_OF_A_SAMPLER == 0) {
            sampler_destroy(sampler);
            identities_drop_ended(&identities, pids);
            sampler = sampler_create(settings, error);
        }
    }
    sampler_destroy(sampler);
    return true;
}

bool top_show(struct sample_settings *settings, const struct view *view, struct error *error)
{
    live_run_prepare(settings);
    struct sampler *sampler = sampler_create(settings, error);
    if (!sampler || !screen_open(error)) {
        sampler_destroy(sampler);
        return false;
    }
    struct top top = {.settings = settings};
    controls_init(&top.controls, view);
    message_hold();
    attend(&top, 0);
    bool stuck = !sample_and_draw(&top, sampler, error);
    /* Whoever has paused the picture wants to read it, even if the target has ended since. */
    while (!stuck && top.controls.is_paused && !interrupt_requested())
        attend_between_runs(&top, SECOND);
    screen_close();
    message_release();
    if (stuck)
        _exit(EXIT_FAILURE);
    picture_deinit(&top.picture);
    profile_destroy(top.shown);
    recent_deinit(&top.recent);
    return !error_is_set(error);
}
