#include "cli/options.h"

#include <stdlib.h>
#include <unistd.h>

void options_deinit(struct options *options)
{
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        if (options->patterns[i])
            regfree(options->patterns[i]);
        free(options->patterns[i]);
    }
    free(options->sample.capture.processes.pids.items);
    free(options->sample.capture.tids.items);
    free(options->sample.capture.processes.binaries.items);
    free(options->sample.debug.folders.items);
    free(options->words.items);
    free(options->given.items);
    free(options->outputs.list.items);
    free(options->outputs.origin.filters);
}

struct input_settings options_inputs(const struct options *options)
{
    bool marks_stalls = options->verb == COMMAND_SHELL;
    VEC_FOR (output, options->outputs.list)
        marks_stalls |= output->format->marks_stalls;
    return (struct input_settings){.sample = &options->sample,
                                   .sysroot = options->sysroot,
                                   .keeps_offsets = options->verb == COMMAND_SHELL,
                                   .marks_stalls = marks_stalls,
                                   .verbose = options->verbose};
}

struct live_run_display options_display(const struct options *options)
{
    return (struct live_run_display){.progress = !options->quiet && !options->command,
                                     .summary = options->verbose || isatty(STDERR_FILENO)};
}
