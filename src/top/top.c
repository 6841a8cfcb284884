/*
 * The loop takes runs of about a second, one after another, and the screen shows the sum of the
 * last few. Keys are read in the main thread, while the sampler's thread takes the rounds.
 */
#include "top/top.h"

#include "profile/derive.h"
#include "profile/join.h"
#include "record/loop.h"
#include "top/layout.h"
#include "top/screen.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { RECENT_RUNS = 5 };
/* The watchdog runs in the main thread too, so an endless stream of keys must not hold it up. */
enum { MOST_KEYS_AT_ONCE = 256 };

struct top {
    struct sample_settings *settings;
    struct profile *recent[RECENT_RUNS]; /* a ring; a run without samples is NULL */
    uint64_t runs;                       /* how many have been taken */
    int64_t run_began, run_due;          /* when the present run began, and the last was to end */
    struct profile *shown; /* the sum of the recent runs, or what that was when the user paused */
    uint64_t runs_shown;   /* how many had been taken by then */
    struct controls controls;
    struct picture picture;
};

static struct profile *sum_recent_runs(const struct top *top)
{
    struct profile *sum = profile_create(false);
    for (size_t i = 0; i < RECENT_RUNS; i++) {
        const struct profile *run = top->recent[(top->runs + i) % RECENT_RUNS];
        if (run)
            profile_absorb(sum, run, &(struct derivation){0});
    }
    profile_join_stays(sum);
    return sum;
}

static void draw(struct top *top, bool is_new_page)
{
    if (top->runs_shown != top->runs && (!top->controls.is_paused || !top->shown)) {
        profile_destroy(top->shown);
        top->shown = sum_recent_runs(top);
        top->runs_shown = top->runs;
        is_new_page = true;
    }
    if (is_new_page || !top->picture.page) {
        picture_deinit(&top->picture);
        picture_init(&top->picture, top->shown, &top->controls, screen_terminal());
    }
    layout_draw(&top->picture, &top->controls);
}

/* Waits up to that many milliseconds for a key, and obeys all that have come. */
static void read_keys(struct top *top, int timeout)
{
    if (interrupt_suspension_requested())
        screen_leave();
    else
        screen_enter();
    if (screen_is_stale())
        draw(top, true);
    for (int key, keys = 0;
         keys < MOST_KEYS_AT_ONCE && !interrupt_requested() && (key = screen_key(timeout));
         keys++, timeout = 0) {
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

static void attend(void *arg, const struct progress *progress)
{
    (void)progress;
    read_keys(arg, 0);
}

static enum loop_next take_run(void *arg, struct sampler *sampler, struct error *error)
{
    (void)error;
    struct top *top = arg;
    struct sampler_status status = sampler_status(sampler);
    if (status.is_stuck)
        return LOOP_END;
    struct profile **oldest = &top->recent[top->runs++ % RECENT_RUNS];
    profile_destroy(*oldest);
    *oldest = sampler_make_run(sampler);
    sampler_clear(sampler, false);
    draw(top, false);
    top->run_due = top->run_began + top->settings->duration;
    top->run_began = clock_now();

    uint64_t *rounds_left = &top->settings->rounds; /* -n counts the rounds of all runs */
    if (!*rounds_left)
        return LOOP_GO_ON;
    *rounds_left -= MIN(status.rounds, *rounds_left);
    return *rounds_left ? LOOP_GO_ON : LOOP_END;
}

/* The last picture stays for the rest of its run's time, and for as long as the user has paused it.
 */
static void show_last_picture(struct top *top)
{
    for (int64_t left;
         !interrupt_requested() &&
         (left = top->controls.is_paused ? SECOND : top->run_due - clock_now()) > 0;) {
        interrupt_hold_suspension(true);
        read_keys(top, (int)(MIN(left, SECOND) / MILLISECOND) + 1);
        if (interrupt_suspension_requested())
            screen_leave();
        interrupt_hold_suspension(false);
    }
}

bool top_show(struct sample_settings *settings, const struct view *view, struct error *error)
{
    loop_prepare(settings);
    struct sampler *sampler = sampler_create(settings, error);
    struct screen *screen = sampler ? screen_open(error) : NULL;
    if (!screen) {
        sampler_destroy(sampler);
        return false;
    }
    struct top top = {.settings = settings, .run_began = clock_now()};
    controls_init(&top.controls, view);
    message_hold();
    read_keys(&top, 0);
    struct loop loop = {.settings = settings,
                        .run_length = MAX(SECOND / settings->interval, 1) * settings->interval,
                        .sink = {{.attend = attend}, take_run, &top}};
    bool is_stuck = !loop_run(&loop, sampler, error);
    if (!is_stuck)
        show_last_picture(&top);
    screen_close(screen);
    message_release();
    if (is_stuck)
        _exit(EXIT_FAILURE);
    picture_deinit(&top.picture);
    profile_destroy(top.shown);
    for (size_t i = 0; i < RECENT_RUNS; i++)
        profile_destroy(top.recent[i]);
    return !error_is_set(error);
}
