/* pmp why: a recording or a report, whose format is `why`. */
#include "cli/commands.h"

int why_command(struct options *options, struct error *error)
{
    if (options->words.count)
        return report_command(options, error);
    /* PostgreSQL's first process is idle even in the worst stall. */
    struct process_choice *processes = &options->sample.capture.processes;
    if (processes->pids.count && !options->sample.capture.tids.count)
        processes->children = processes->children || finder_sees_workers(&processes->pids);
    return record_command(options, error);
}
