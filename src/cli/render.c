#include "cli/render.h"

#include "util/message.h"
#include "write/output.h"

#include <inttypes.h>

bool render_check(const struct options *options)
{
    bool inverts = false, hides = false;
    VEC_FOR (output, options->outputs) {
        if (!output_check(output->path, output->format))
            return false;
        inverts |= output->format->shape == SHAPE_TREE || output->format->shape == SHAPE_GRAPH;
        hides |= output->format->hides_small;
    }
    if (options->view.invert && !inverts)
        message_warn("--invert has no effect: it is for the formats tree, json and dot");
    if (options->least_share > 0 && !hides)
        message_warn("--min has no effect: it is for the formats tree, functions, json and dot");
    return true;
}

static uint64_t least_count(double percent, uint64_t samples)
{
    /* A node of exactly that share is kept, whatever the rounding of the product. */
    long double exact = (long double)samples * percent / 100 * (1 - 1e-14L);
    return (uint64_t)exact + (exact > (long double)(uint64_t)exact);
}

bool render(const struct options *options, const struct profile *profile)
{
    bool written = true;
    VEC_FOR (output, options->outputs) {
        struct profile *viewed = view_apply(&options->view, profile, output->format->shape);
        struct page page = {.profile = viewed,
                            .least = least_count(options->least_share, viewed->samples),
                            .inverted = options->view.invert};
        bool empty = viewed->samples == 0;
        if (!empty)
            written = output_write(output->path, output->format, &page) && written;
        profile_destroy(viewed);
        if (empty) {
            const struct view *view = &options->view;
            message_error("no samples are left: all %" PRIu64 " were filtered out by%s%s%s%s%s",
                          profile->samples, view->thread ? " --thread" : "",
                          view->states ? " --state" : "", view->focus ? " --focus" : "",
                          view->ignore ? " --ignore" : "", view->root ? " --root" : "");
            return false;
        }
    }
    return written;
}
