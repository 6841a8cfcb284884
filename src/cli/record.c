/* pmp record: samples running processes, and writes the report. */
#include "cli/commands.h"

#include "record/record.h"

#include <stdlib.h>

int record_command(struct options *options, struct error *error)
{
    if (!outputs_check(&options->outputs, error))
        return EXIT_FAILURE;
    return record(&(struct recording){&options->sample, &options->outputs, options->command,
                                      options->every, options_display(options)});
}
