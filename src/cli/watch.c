/* pmp watch: stores the stalls of a server. */
#include "cli/commands.h"

#include "util/message.h"

#include <stdlib.h>

int watch_command(struct options *options, struct error *error)
{
    if (!outputs_check(&options->outputs, error))
        return EXIT_FAILURE;
    options_include_workers(options);
    options->watch.every = options->every;
    if (options_display(options).summary)
        message_note("Watching. Each stall gets a line once it is stored; Ctrl-C ends this.");
    return watch(&options->watch, &options->sample, &options->outputs);
}
