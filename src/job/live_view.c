#include "job/live_view.h"

#include "job/live_run.h"
#include "profile/derive.h"
#include "target/process_identity.h"
#include "terminal/screen.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"
#include "util/spell.h"
#include "write/format.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { WINDOW = 5 };
/* A sampler remembers every stack that it has met, so it is replaced after this many runs. */
enum { RUNS_OF_A_SAMPLER = 300 };

struct top {
    struct sample_settings *settings;
    struct view view;
    struct profile *runs[WINDOW]; /* the latest, in a ring */
    uint64_t run_count;
    bool shows_stacks, only_running, is_over;
};

static void write_header(const struct top *top, const struct profile *sum,
                         const struct printout *out)
{
    uint64_t states[STATE_COUNT] = {0};
    for (uint32_t id = 0; id < sum->tallies.count; id++)
        states[profile_tally(sum, id)->context.state] += profile_count(sum, id);
    int64_t elapsed = 1, cpu_time = 0, pause = 0;
    VEC_FOR (run, sum->runs) {
        elapsed += run->elapsed;
        cpu_time += run->cpu_time;
        pause = MAX(pause, run->longest_pause);
    }
    double rounds = (double)MAX(sum->rounds, 1);
    printout_styled(out, STYLE_HEADING, "%s", profile_string(sum, sum->runs.items[0].executable));
    fprintf(out->stream, "  %.0f threads:", (double)sum->samples / rounds);
    for (size_t state = STATE_RUNNING; state < STATE_COUNT; state++)
        fprintf(out->stream, " %.1f %s%s", (double)states[state] / rounds, state_names[state],
                state < STATE_STOPPED ? "," : "\n");
    fprintf(out->stream, "%" PRIu64 " round%s in %s; pmp used %.1f%% of a CPU; longest pause %s\n",
            sum->rounds, plural(sum->rounds), spell_time(elapsed).text,
            100 * (double)cpu_time / (double)elapsed, pause ? spell_time(pause).text : "none");
    printout_styled(out, STYLE_FAINT, "%s of %s threads.  Keys: s %s, r %s, q quit",
                    top->shows_stacks ? "Stacks" : "Functions",
                    top->only_running ? "running" : "all",
                    top->shows_stacks ? "functions" : "stacks",
                    top->only_running ? "all threads" : "running only");
    fputs("\n\n", out->stream);
}

static void write_screen(const struct top *top, struct printout out)
{
    AUTO_PROFILE struct profile *sum = profile_create(false);
    for (size_t i = 0; i < WINDOW; i++)
        if (top->runs[i])
            profile_absorb(sum, top->runs[i], &(struct derivation){0});
    if (!sum->samples) {
        fputs(top->run_count ? "No thread matches." : "Sampling...", out.stream);
        return;
    }
    write_header(top, sum, &out);
    struct view view = top->view;
    if (top->only_running)
        view.states = 1U << STATE_RUNNING;
    const struct format *format = format_named(top->shows_stacks ? "text" : "functions");
    AUTO_PROFILE struct profile *viewed = view_apply(&view, sum, format->shape);
    out.profile = viewed;
    if (viewed->samples)
        format->write(&out);
    else
        fputs(top->only_running ? "No thread is running." : "No stack matches.", out.stream);
}

static void draw(const struct top *top)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    struct printout out = {.stream = open_memstream(&text, &size)};
    if (!out.stream)
        out_of_memory();
    out.terminal = terminal_at(STDOUT_FILENO);
    out.most_rows = out.terminal.rows;
    write_screen(top, out);
    fclose(out.stream);
    screen_draw(text);
}

static void attend(struct top *top, int patience)
{
    if (!interrupt_suspension_requested())
        screen_enter();
    bool changed = screen_is_stale();
    for (char key; !top->is_over && (key = screen_key(patience)); patience = 0, changed = true) {
        if (key == 's' || key == '\t' || key == 'f')
            top->shows_stacks = key != 'f' && !top->shows_stacks;
        top->only_running ^= key == 'r';
        if ((top->is_over = key == 'q'))
            raise(SIGINT);
        if (key == KEY_SUSPEND) {
            screen_leave();
            raise(SIGTSTP);
        }
    }
    if (changed)
        draw(top);
}

static void attend_while_sampling(void *arg, const struct progress *progress)
{
    (void)progress;
    attend(arg, 0);
}

static void keep_run(struct top *top, struct sampler *sampler)
{
    struct profile **oldest = &top->runs[top->run_count++ % WINDOW];
    profile_destroy(*oldest);
    *oldest = sampler_make_run(sampler);
    sampler_clear(sampler);
    draw(top);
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
            attend(top, (int)(MIN(next - clock_now(), SECOND) / MILLISECOND) + 1);
        if (!ran || !status.has_targets || clock_now() >= end ||
            (counts_rounds && !settings->rounds))
            break;
        if (top->run_count % RUNS_OF_A_SAMPLER == 0) {
            sampler_destroy(sampler);
            identities_drop_ended(&identities, pids);
            sampler = sampler_create(settings, error);
        }
    }
    sampler_destroy(sampler);
    return true;
}

bool live_view_show(struct sample_settings *settings, const struct view *view, struct error *error)
{
    live_run_prepare(settings);
    struct sampler *sampler = sampler_create(settings, error);
    if (!sampler)
        return false;
    struct top top = {
        .settings = settings, .view = *view, .only_running = view->states == 1U << STATE_RUNNING};
    if (top.only_running)
        top.view.states = 0;
    message_hold();
    atexit(screen_leave);
    attend(&top, 0);
    bool stuck = !sample_and_draw(&top, sampler, error);
    screen_leave();
    message_release();
    if (stuck)
        _exit(EXIT_FAILURE);
    for (size_t i = 0; i < WINDOW; i++)
        profile_destroy(top.runs[i]);
    return !error_is_set(error);
}
