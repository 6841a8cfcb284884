/* pmp why: a recording or a report, whose format is `why`. */
#include "cli/commands.h"

int why_command(struct options *options, struct error *error)
{
    if (options->words.count)
        return report_command(options, error);
    options_include_workers(options);
    return record_command(options, error);
}
