#include "cli/options.h"

#include "util/regex.h"

#include <stdlib.h>
#include <unistd.h>

void options_deinit(struct options *options)
{
    const struct view *view = &options->outputs.view;
    const regex_t *patterns[] = {view->thread, view->focus, view->ignore, view->root};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        regex_destroy((regex_t *)patterns[i]);
    when_list_deinit(&options->watch.conditions);
    free(options->sample.capture.processes.pids.items);
    free(options->sample.capture.tids.items);
    free(options->sample.capture.processes.query.names.items);
    free(options->sample.debug.folders.items);
    free(options->words.items);
    free(options->given.items);
    free(options->outputs.list.items);
    free(options->outputs.origin.filters);
}

void options_include_workers(struct options *options)
{
    struct process_choice *processes = &options->sample.capture.processes;
    if (processes->pids.count && !options->sample.capture.tids.count && !processes->children)
        processes->children = finder_sees_workers(&processes->pids);
}

struct input_settings options_inputs(const struct options *options)
{
    bool marks_stalls = options->verb == COMMAND_SHELL, likes_timeline = false,
         keeps_offsets = marks_stalls;
    VEC_FOR (output, options->outputs.list) {
        marks_stalls |= output->format->marks_stalls;
        keeps_offsets |= output->format->shape == SHAPE_ADDRESSES;
        likes_timeline |= output->format->likes_timeline && options->words.count == 1;
    }
    return (struct input_settings){.sample = &options->sample,
                                   .sysroot = options->sysroot,
                                   .event = options->event,
                                   .weighs_by_period = options->weighs_by_period,
                                   .keeps_offsets = keeps_offsets,
                                   .by_host = view_groups_by(&options->outputs.view, BY_HOST),
                                   .marks_stalls = marks_stalls,
                                   .compares =
                                       command_is_in(options->verb, IN(DIFF) | IN(REGRESSIONS)),
                                   .per = options->outputs.per,
                                   .likes_timeline = likes_timeline,
                                   .verbose = options->verbose};
}

struct live_run_display options_display(const struct options *options)
{
    return (struct live_run_display){.progress = !options->quiet && !options->command,
                                     .summary = options->verbose || isatty(STDERR_FILENO)};
}

bool options_explain_stall(const struct options *options)
{
    VEC_FOR (output, options->outputs.list)
        if (output->format == format_named("why"))
            return true;
    return false;
}
