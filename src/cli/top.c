/* pmp top: a live view. */
#include "cli/commands.h"

#include "top/top.h"

#include <unistd.h>

int top_command(struct options *options, struct error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        fail(error, "pmp top needs a terminal; for a report, use pmp -n 20 -f functions");
    else if (!options->sample.interval)
        fail_usage(error, "pmp top needs an interval above 0");
    else
        top_show(&options->sample, &options->outputs.view, error);
    return error->status;
}
