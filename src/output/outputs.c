#include "output/outputs.h"

#include "compare/compare.h"
#include "diagnosis/stalls.h"
#include "output/destination.h"
#include "store/store.h"
#include "util/message.h"
#include "write/judgement.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t count_stores(const struct outputs *outputs)
{
    size_t count = 0;
    VEC_FOR (output, outputs->list)
        count += output->format->is_store;
    return count;
}

bool outputs_have_store(const struct outputs *outputs)
{
    return count_stores(outputs) > 0;
}

bool outputs_have_report(const struct outputs *outputs)
{
    return count_stores(outputs) < outputs->list.count;
}

static bool check_output(const struct output *output, struct error *error)
{
    if (!output->format->is_store)
        return destination_check(output->path, output->format, error);
    CLEANUP(store_close) struct store store;
    return store_open(&store, output->path, STORE_CHECK, error);
}

bool outputs_check(const struct outputs *outputs, struct error *error)
{
    const struct save_settings *save = &outputs->save;
    bool inverts = false, hides = false;
    VEC_FOR (output, outputs->list) {
        if (!check_output(output, error))
            return false;
        inverts |= output->format->inverts;
        if (save->timeline && output->format->is_store && !store_keeps_timelines(output->path))
            message_warn("--timeline has no effect on %s: timelines stay in a host's own store",
                         output->path);
        hides |= output->format->hides_small;
    }
    if (outputs->view.invert && !inverts)
        message_warn("--invert has no effect: it is for the formats tree, json, dot, svg and html");
    if (outputs->least_share > 0 && !hides)
        message_warn(
            "--min has no effect: it is for the formats tree, functions, waits, json, dot, svg and html");
    if (!outputs_have_store(outputs) && (save->label || save->executable || save->timeline))
        message_warn("%s has no effect without a store; add -o FILE.db", save->label ? "--label"
                                                                         : save->executable
                                                                             ? "--exe"
                                                                             : "--timeline");
    return true;
}

bool outputs_spare_input(const struct outputs *outputs, const char *input, struct error *error)
{
    VEC_FOR (output, outputs->list)
        if (!output->format->is_store && !destination_spares_input(output->path, input, error))
            return false;
    return true;
}

bool outputs_spare_each_other(const struct outputs *outputs, struct error *error)
{
    VEC_FOR (output, outputs->list)
        VEC_FOR (other, outputs->list)
            if (other != output && !output->format->is_store &&
                !destination_spares_output(output->path, other->path, error))
                return false;
    return true;
}

static uint64_t least_count(double percent, uint64_t samples)
{
    /* A node of exactly that share is kept, whatever the rounding of the product. */
    long double exact = (long double)samples * percent / 100 * (1 - 1e-14L);
    return (uint64_t)exact + (exact > (long double)(uint64_t)exact);
}

bool outputs_fail_as_filtered(const struct view *view, uint64_t samples, struct error *error)
{
    return fail(error, "no samples are left: all %" PRIu64 " were filtered out by%s%s%s%s%s%s%s",
                samples, view->tid_count ? " -t" : "", view->thread ? " --thread" : "",
                view->states ? " --state" : "", view->activities ? " --activity" : "",
                view->focus ? " --focus" : "", view->ignore ? " --ignore" : "",
                view->root ? " --root" : "");
}

struct profile *outputs_apply_view(const struct view *view, const struct profile *profile,
                                   enum view_shape shape, struct error *error)
{
    struct profile *viewed = view_apply(view, profile, shape);
    if (viewed->samples)
        return viewed;
    profile_destroy(viewed);
    outputs_fail_as_filtered(view, profile->samples, error);
    return NULL;
}

static struct printout lay_out(const struct outputs *outputs, const struct printout *model,
                               const struct profile *profile, uint64_t samples)
{
    struct printout out = model ? *model : (struct printout){0};
    out.profile = profile;
    out.least = least_count(outputs->least_share, samples);
    out.inverted = outputs->view.invert;
    out.origin = outputs->origin;
    out.as_json = outputs->as_json;
    out.fail_over = outputs->fail_over;
    out.saw_stall = outputs->saw_stall;
    return out;
}

bool outputs_write(const struct outputs *outputs, const struct profile *profile,
                   const struct printout *model, struct error *error)
{
    bool written = true;
    VEC_FOR (output, outputs->list) {
        if (output->format->is_store)
            continue;
        AUTO_PROFILE struct profile *viewed =
            outputs_apply_view(&outputs->view, profile, output->format->shape, error);
        if (!viewed)
            return false;
        /* Those of stored runs have been found in their store. */
        if (output->format->marks_stalls && (output->format->uses & FACT_ORDER) &&
            !viewed->incidents.count && !profile->runs.items[0].id) {
            free(viewed->incidents.items);
            viewed->incidents = stalls_find(profile, viewed, NULL);
        }
        struct printout out = lay_out(outputs, model, viewed, viewed->samples);
        written &= destination_write(output->path, output->format, &out, error);
    }
    return written;
}

bool outputs_write_table(const struct outputs *outputs, void (*write)(const struct printout *),
                         const struct printout *out, struct error *error)
{
    bool written = true;
    VEC_FOR (output, outputs->list)
        written &= destination_write(output->path, &(struct format){.write = write}, out, error);
    return written;
}

static void compare_views(struct comparison *comparison, const struct view *view, enum basis per,
                          enum view_shape shape, const struct profile *const profiles[SIDES],
                          const char *const names[SIDES])
{
    AUTO_PROFILE struct profile *base = view_apply(view, profiles[BASE], shape),
                                *new = view_apply(view, profiles[NEW], shape);
    comparison_init(comparison, (const struct profile *[]){base, new}, names, per);
}

/* Compares all but the idle threads, and sets `idle` to the samples that this leaves out of `all`.
 * If every thread is idle, it compares those. */
static void compare_active(struct comparison *comparison, struct view view, enum view_shape shape,
                           const struct profile *const profiles[SIDES],
                           const struct comparison *all, uint64_t idle[SIDES])
{
    const char *names[SIDES] = {all->names[BASE], all->names[NEW]};
    view.activities = ~(1U << ACTIVITY_IDLE);
    compare_views(comparison, &view, all->basis, shape, profiles, names);
    if (!comparison->samples[BASE] && !comparison->samples[NEW]) {
        comparison_deinit(comparison);
        view.activities = 0;
        compare_views(comparison, &view, all->basis, shape, profiles, names);
    }
    for (enum side side = BASE; side < SIDES; side++) {
        idle[side] = all->samples[side] - comparison->samples[side];
        /* Otherwise more idle threads would shrink the share of everything else. */
        comparison->unfiltered[side] -= MIN(idle[side], comparison->unfiltered[side]);
    }
}

bool outputs_check_basis(const struct outputs *outputs, const struct comparison *comparison,
                         struct error *error)
{
    return outputs->per == PER_CHOICE || outputs->per == comparison->basis ||
           fail(error, "--per %s needs the %s of each run, and %s or %s lacks that",
                basis_names[outputs->per], outputs->per == PER_RUN ? "length" : "rounds",
                comparison->names[BASE], comparison->names[NEW]);
}

int outputs_gate(const struct outputs *outputs, const struct comparison *decisive,
                 struct error *error)
{
    enum gate_verdict verdict =
        decisive ? comparison_judge(decisive, outputs->fail_over).verdict : GATE_UNKNOWN;
    if (outputs->fail_over < 0 || verdict != GATE_UNKNOWN)
        return outputs->fail_over >= 0 && verdict == GATE_REGRESSION ? EXIT_FOUND : EXIT_SUCCESS;
    AUTO_FREE struct text reason = {0};
    judgement_spell(&reason, decisive, outputs->fail_over);
    fail(error, "--fail-over: c%.*s", (int)strcspn(reason.data, "\n") - 2, reason.data + 1);
    return EXIT_FAILURE;
}

/* A dump that knows no rounds can hold any number of them. */
static bool is_one_round(const struct profile *profile)
{
    return profile->rounds == 1 && !(profile_lacks(profile) & FACT_ROUNDS);
}

bool outputs_write_difference(const struct outputs *outputs,
                              const struct profile *const profiles[SIDES],
                              const char *const names[SIDES], const struct printout *model,
                              struct comparison *by_function, struct error *error)
{
    compare_views(by_function, &outputs->view, outputs->per, SHAPE_FUNCTIONS, profiles, names);
    if (!by_function->samples[BASE] && !by_function->samples[NEW])
        return outputs_fail_as_filtered(&outputs->view,
                                        profiles[BASE]->samples + profiles[NEW]->samples, error);
    if (!outputs_check_basis(outputs, by_function, error))
        return false;
    bool written = true;
    VEC_FOR (output, outputs->list) {
        CLEANUP(comparison_deinit) struct comparison by_stack = {0};
        uint64_t idle[SIDES] = {0};
        if (output->format->difference_skips_idle && !outputs->view.activities)
            compare_active(&by_stack, outputs->view, output->format->shape, profiles, by_function,
                           idle);
        else if (output->format != formats)
            compare_views(&by_stack, &outputs->view, outputs->per, output->format->shape, profiles,
                          names);
        struct printout out =
            lay_out(outputs, model, by_stack.both, by_function->samples[NEW] - idle[NEW]);
        memcpy(out.idle, idle, sizeof(idle));
        out.comparisons = by_stack.both ? &by_stack : by_function;
        out.comparison_count = 1;
        written &= destination_write(
            output->path, &(struct format){.write = output->format->write_difference}, &out, error);
        if (output->format == formats && is_one_round(profiles[BASE]) &&
            is_one_round(profiles[NEW]))
            message_note(
                "One round of each cannot show a change; -f folded lists each stack with its two counts.");
    }
    return written;
}
