/* pmp why: a recording or a report, whose format is `why`. */
#include "cli/commands.h"

int why_command(struct options *options, struct error *error)
{
    return options->words.count ? report_command(options, error) : record_command(options, error);
}
