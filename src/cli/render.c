#include "cli/render.h"

#include "cli/save.h"
#include "util/message.h"
#include "write/destination.h"

#include <inttypes.h>
#include <stdlib.h>

bool render_check(const struct options *options)
{
    bool inverts = false, hides = false;
    VEC_FOR (output, options->outputs) {
        const struct format *format = output->format;
        if (!(format->is_store ? save_check(output->path) : output_check(output->path, format)))
            return false;
        inverts |= format->inverts;
        hides |= format->hides_small;
    }
    if (options->view.invert && !inverts)
        message_warn("--invert has no effect: it is for the formats tree, json, dot, svg and html");
    if (options->least_share > 0 && !hides)
        message_warn(
            "--min has no effect: it is for the formats tree, functions, json, dot, svg and html");
    if (!options->stores && (options->label || options->executable || options->store_timeline))
        message_warn("%s has no effect without a store; add -o FILE.db", options->label ? "--label"
                                                                         : options->executable
                                                                             ? "--exe"
                                                                             : "--timeline");
    return true;
}

/* Returns false, having said so, if one of the runs lacks one of the facts. */
static bool require(unsigned facts, const char *by, const char *name, const struct profile *profile,
                    size_t first)
{
    static const struct {
        unsigned fact;
        const char *what;
    } names[] = {{FACT_ORDER, "each thread's own backtrace"},
                 {FACT_STATES, "thread states"},
                 {FACT_PIDS, "process ids"},
                 {FACT_TIDS, "thread ids"},
                 {FACT_NAMES, "thread names"},
                 {FACT_CALLS, "system calls"},
                 {FACT_WAITS, "what threads wait for"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (const struct run *run = profile->runs.items + first;
             run < profile->runs.items + profile->runs.count; run++) {
            if (!(facts & run->lacks & names[i].fact))
                continue;
            if (run->id && (run->lacks & FACT_ORDER) &&
                (names[i].fact & (FACT_ORDER | FACT_PIDS | FACT_TIDS)))
                message_error("%s needs %s, and run %" PRId64
                              " of %s was stored without --timeline",
                              by, names[i].what, run->id, name);
            else if (run->id)
                message_error("%s needs %s, which run %" PRId64
                              " of %s (%s) does not have; pick other runs, as with DB@exe=NAME",
                              by, names[i].what, run->id, name,
                              profile_string(profile, run->settings));
            else
                message_error("%s needs %s, which %s (%s) does not have", by, names[i].what, name,
                              profile_string(profile, run->settings));
            return false;
        }
    return true;
}

bool render_can_show(const struct options *options, const char *name, const struct profile *profile,
                     size_t first)
{
    const struct view *view = &options->view;
    bool able = require(view->thread ? FACT_NAMES : 0, "--thread", name, profile, first) &&
                require(view->states ? FACT_STATES : 0, "--state", name, profile, first);
    for (size_t i = 0; able && i < view->by_count; i++) {
        AUTO_FREE char *option = xasprintf("--by %s", view_key_names[view->by[i]]);
        able = require(view_key_facts[view->by[i]], option, name, profile, first);
    }
    VEC_FOR (output, options->outputs) {
        AUTO_FREE char *format = xasprintf("the format %s", output->format->name);
        able = able && require(output->format->needs, format, name, profile, first);
    }

    bool has_lines = false, has_kernel = false;
    for (size_t i = first; i < profile->runs.count; i++) {
        has_lines |= profile->runs.items[i].has_lines;
        has_kernel |= profile->runs.items[i].has_kernel;
    }
    if (able && view->lines && !has_lines)
        message_warn("-s needs files and lines, which %s does not have", name);
    if (able && view->kernel && !has_kernel)
        message_warn("-k needs kernel frames, which %s does not have", name);
    return able;
}

static uint64_t least_count(double percent, uint64_t samples)
{
    /* A node of exactly that share is kept, whatever the rounding of the product. */
    long double exact = (long double)samples * percent / 100 * (1 - 1e-14L);
    return (uint64_t)exact + (exact > (long double)(uint64_t)exact);
}

void render_complain_of_filters(const struct view *view, uint64_t samples)
{
    message_error("no samples are left: all %" PRIu64 " were filtered out by%s%s%s%s%s", samples,
                  view->thread ? " --thread" : "", view->states ? " --state" : "",
                  view->focus ? " --focus" : "", view->ignore ? " --ignore" : "",
                  view->root ? " --root" : "");
}

struct profile *render_view(const struct view *view, const struct profile *profile,
                            enum view_shape shape)
{
    struct profile *viewed = view_apply(view, profile, shape);
    if (viewed->samples)
        return viewed;
    profile_destroy(viewed);
    render_complain_of_filters(view, profile->samples);
    return NULL;
}

static struct printout lay_out(const struct options *options, const struct printout *model,
                               const struct profile *profile, uint64_t samples)
{
    struct printout out = model ? *model : (struct printout){0};
    out.profile = profile;
    out.least = least_count(options->least_share, samples);
    out.inverted = options->view.invert;
    return out;
}

bool render(const struct options *options, const struct profile *profile,
            const struct printout *out)
{
    bool written = true;
    VEC_FOR (output, options->outputs) {
        if (output->format->is_store)
            continue;
        AUTO_PROFILE struct profile *viewed =
            render_view(&options->view, profile, output->format->shape);
        if (!viewed)
            return false;
        struct printout laid = lay_out(options, out, viewed, viewed->samples);
        written = output_write(output->path, output->format, &laid) && written;
    }
    return written;
}

bool render_table(const struct options *options, void (*write)(const struct printout *),
                  const struct printout *out)
{
    bool written = true;
    VEC_FOR (output, options->outputs)
        written = output_write(output->path, &(struct format){.write = write}, out) && written;
    return written;
}

static void compare_views(struct comparison *comparison, const struct view *view,
                          enum view_shape shape, const struct profile *const profiles[SIDES],
                          const char *const names[SIDES])
{
    AUTO_PROFILE struct profile *base = view_apply(view, profiles[BASE], shape),
                                *new = view_apply(view, profiles[NEW], shape);
    comparison_init(comparison, (const struct profile *[]){base, new}, names);
}

int render_difference(const struct options *options, const struct profile *const profiles[SIDES],
                      const char *const names[SIDES], const struct printout *out)
{
    CLEANUP(comparison_deinit) struct comparison by_function;
    compare_views(&by_function, &options->view, SHAPE_FUNCTIONS, profiles, names);
    if (!by_function.samples[BASE] && !by_function.samples[NEW]) {
        render_complain_of_filters(&options->view,
                                   profiles[BASE]->samples + profiles[NEW]->samples);
        return EXIT_FAILURE;
    }
    bool written = true;
    VEC_FOR (output, options->outputs) {
        CLEANUP(comparison_deinit) struct comparison by_stack = {0};
        if (output->format != formats)
            compare_views(&by_stack, &options->view, output->format->shape, profiles, names);
        struct printout laid = lay_out(options, out, by_stack.both, by_function.samples[NEW]);
        laid.comparisons = by_stack.both ? &by_stack : &by_function;
        laid.comparison_count = 1;
        written =
            output_write(output->path, &(struct format){.write = output->format->write_difference},
                         &laid) &&
            written;
    }
    return !written                                               ? EXIT_FAILURE
           : comparison_exceeds(&by_function, options->fail_over) ? EXIT_REGRESSION
                                                                  : EXIT_SUCCESS;
}
