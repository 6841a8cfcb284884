#include "top/pages.h"

#include "diagnosis/diagnose.h"
#include "profile/derive.h"
#include "profile/pattern.h"
#include "servers/server.h"
#include "top/tables.h"
#include "write/phrases.h"
#include "write/why.h"
#include "write/writers.h"

#include <inttypes.h>
#include <stdlib.h>

/* The C library's frames at the end of a wait, which are the same whatever it is for. */
#define FUTEX_FRAMES "__futex*|__lll_*|futex*|do_futex*|syscall|libc.so*|libpthread*"
#define LOCKING_FRAMES FUTEX_FRAMES "|__*|pthread_*|sem_*"

static void spell_activities(struct text *text, const struct profile *profile, bool with_zeros)
{
    uint64_t samples[ACTIVITY_COUNT] = {0};
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        samples[profile_tally(profile, id)->context.activity] += profile_count(profile, id);
    double rounds = (double)MAX(profile->rounds, 1), threads = (double)profile->samples / rounds;
    text_cut(text, 0);
    text_printf(text, "  %.0f thread%s", threads, plural((uint64_t)(threads + 0.5)));
    const char *gap = ":";
    for (size_t activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++) {
        /* Running stands for cpu and queued where they cannot be told apart. */
        bool is_unsure = activity_is_running(activity) && samples[ACTIVITY_RUNNING];
        if (!samples[activity] && (!with_zeros || is_unsure || activity == ACTIVITY_RUNNING))
            continue;
        text_printf(text, "%s %s %s", gap,
                    samples[activity] ? spell_amount((double)samples[activity] / rounds).text : "0",
                    activity_names[activity]);
        gap = ",";
    }
}

static void write_header(const struct printout *out)
{
    const struct profile *profile = out->profile;
    AUTO_FREE struct text program = {0}, activities = {0};
    text_cut(&program, 0);
    text_add_clean(&program, profile_string(profile, profile->runs.items[0].executable));
    spell_activities(&activities, profile, true);
    if (terminal_columns(program.data) + activities.length > out->terminal.width)
        spell_activities(&activities, profile, false);
    printout_styled(out, STYLE_HEADING, "%s", program.data);
    fprintf(out->stream, "%s\n", activities.data);

    int64_t elapsed = 1, cpu_time = 0, pause = 0;
    VEC_FOR (run, profile->runs) {
        elapsed += run->elapsed;
        cpu_time += run->cpu_time;
        pause = MAX(pause, run->longest_pause);
    }
    printout_styled(
        out, STYLE_FAINT, "%" PRIu64 " round%s in %s; pmp used %.1f%% of a CPU; longest pause %s",
        profile->rounds, plural(profile->rounds), spell_time(elapsed).text,
        100 * (double)cpu_time / (double)elapsed, pause ? spell_time(pause).text : "none");
    fputc('\n', out->stream);
}

/* Writes the headline of `why`; and for a stall, the details under it. There are few rows for this,
 * so nothing is wrapped. */
static void write_main_finding(const struct printout *out, const struct diagnosis *diagnosis)
{
    CLEANUP(why_lines_deinit)
    struct why_lines lines = why_lay_out(diagnosis, out->terminal.width, false);
    size_t count = 1;
    while (diagnosis->verdict == VERDICT_STALL && count < lines.list.count &&
           lines.list.items[count].label)
        count++;
    why_lines_write(out, &lines, count);
}

/* Ends a stack that is held up in what it waits for, so that this leads the list of functions. */
static bool name_awaited(void *arg, struct profile *to, struct context *context, frame_list *stack)
{
    const struct view *view = arg;
    uint32_t kind = profile_wait(to, context->wait)->object.kind;
    bool is_futex = kind >= WAIT_MUTEX && kind <= WAIT_FUTEX;
    while (view->brief && (is_futex || context->activity == ACTIVITY_LOCK) &&
           stack->count > view->by_count + 1 &&
           pattern_matches_name(context->cause ? LOCKING_FRAMES : FUTEX_FRAMES,
                                profile_frame_name(to, stack->items[stack->count - 1])))
        stack->count--;
    if (!context->cause)
        return true;
    AUTO_FREE struct text label = {0};
    text_add(&label, "[waits for ");
    spell_awaited(&label, to, context);
    text_add(&label, "]");
    VEC_PUSH(*stack, profile_add_label(to, label.data));
    return true;
}

static void write_stack_page(const struct printout *out, enum page page, struct view *view)
{
    AUTO_PROFILE struct profile *labelled =
        profile_derive(out->profile, &(struct derivation){.edit_stack = name_awaited, .arg = view});
    struct printout of_labelled = *out;
    of_labelled.profile = labelled;
    (page == PAGE_STACKS ? write_text : write_functions)(&of_labelled);
}

/* Returns whether its first line is a heading. */
static bool write_page(struct printout out, const struct profile *samples,
                       const struct controls *controls)
{
    enum page page = controls->page;
    struct view view = controls_view(controls);
    view.with_activities = true;
    AUTO_PROFILE struct profile *viewed =
        view_apply(&view, samples, page == PAGE_FUNCTIONS ? SHAPE_FUNCTIONS : SHAPE_WAITS);
    out.profile = viewed;
    if (!viewed->samples) {
        if (view.focus || view.ignore || view.root)
            fputs("No stack matches.\n", out.stream);
        else
            fputs("There are none. The key i shows all threads.\n", out.stream);
        return false;
    }
    if (page == PAGE_WAITS) {
        write_waits(&out);
        return false;
    }
    /* Nothing is cut short, as the user can search it, and scroll to it. */
    out.terminal.width = 0;
    if (page == PAGE_THREADS) {
        write_thread_table(&out);
    } else if (page != PAGE_STATEMENTS) {
        write_stack_page(&out, page, &view);
    } else if (!write_statement_table(&out)) {
        AUTO_FREE struct text servers = {0};
        server_list_names(&servers);
        fprintf(out.stream,
                "No statement was seen. Those of %s are read,\nunless --queries is none.\n",
                servers.data);
        return false;
    }
    return page != PAGE_STACKS;
}

static char *spell_title(const struct controls *controls)
{
    static const char *const names[] = {"Functions", "Stacks", "List", "Waits", "Statements"};
    if (controls->shows_help || controls->page == PAGE_WHY)
        return xstrdup(controls->shows_help ? "Keys" : "Why");
    return xasprintf("%s of %s threads", names[controls->page], controls_threads(controls));
}

/* The header and the findings are of all threads, as a filter could hide a stall. */
static struct profile *view_all_threads(const struct view *chosen, const struct profile *samples)
{
    return view_apply(&(struct view){.rename = chosen->rename,
                                     .judge = chosen->judge,
                                     .brief = chosen->brief,
                                     .lines = chosen->lines,
                                     .kernel = chosen->kernel},
                      samples, SHAPE_WAITS);
}

void picture_init(struct picture *picture, const struct profile *samples,
                  const struct controls *controls, struct terminal terminal)
{
    AUTO_PROFILE struct profile *all =
        samples && samples->samples ? view_all_threads(&controls->view, samples) : NULL;
    struct printout out = {.profile = all, .terminal = terminal};
    struct text header = {0}, finding = {0}, page = {0};
    printout_open_text(&out, &header);
    if (all)
        write_header(&out);
    else
        fputs(samples ? "No thread matches.\n" : "Sampling...\n", out.stream);
    printout_close_text(&out);

    printout_open_text(&out, &finding);
    if (all && controls->page != PAGE_WHY) {
        CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnose(all);
        write_main_finding(&out, &diagnosis);
    }
    printout_close_text(&out);

    bool has_heading = false;
    printout_open_text(&out, &page);
    if (controls->shows_help)
        fputs(controls_help, out.stream);
    else if (all && controls->page == PAGE_WHY)
        write_why(&out);
    else if (all)
        has_heading = write_page(out, samples, controls);
    printout_close_text(&out);
    *picture =
        (struct picture){.header = header.data,
                         .finding = finding.data,
                         .title = all || controls->shows_help ? spell_title(controls) : xstrdup(""),
                         .page = page.data,
                         .has_heading = has_heading,
                         .by_paragraph = !controls->shows_help && (controls->page == PAGE_WAITS ||
                                                                   controls->page == PAGE_WHY)};
}

void picture_deinit(struct picture *picture)
{
    free(picture->header);
    free(picture->finding);
    free(picture->title);
    free(picture->page);
}
