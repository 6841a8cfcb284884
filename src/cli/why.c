/* pmp why: a recording or a report, whose format is `why`. */
#include "cli/commands.h"

int why_command(struct options *options, struct error *error)
{
    bool saw_stall = false;
    options->outputs.saw_stall = &saw_stall;
    if (!options->words.count)
        options_include_workers(options);
    int status = (options->words.count ? report_command : record_command)(options, error);
    options->outputs.saw_stall = NULL;
    return !status && saw_stall && options->fails_on_stall ? EXIT_FOUND : status;
}
