/* pmp watch: stores the stalls of a server. */
#include "cli/commands.h"

#include "output/destination.h"
#include "util/message.h"
#include "watch/metrics.h"

#include <stdlib.h>

int watch_command(struct options *options, struct error *error)
{
    const struct outputs *outputs = &options->outputs;
    const char *metrics = options->watch.metrics;
    if ((outputs->list.count && !outputs_check(outputs, error)) || !metrics_check(metrics, error) ||
        (metrics && outputs->list.count &&
         !destination_spares_output(metrics, outputs->list.items[0].path, error)))
        return EXIT_FAILURE;
    options_include_workers(options);
    options->watch.every = options->every;
    if (options_display(options).summary)
        message_note("Watching. Each stall gets a line once it is stored; Ctrl-C ends this.");
    return watch(&options->watch, &options->sample, outputs);
}
