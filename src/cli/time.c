/* pmp time: counts and times the calls of some functions. */
#include "cli/commands.h"

#include <stdlib.h>

int time_command(struct options *options, struct error *error)
{
#ifdef HAVE_BPF
    if (!outputs_check(&options->outputs, error))
        return EXIT_FAILURE;
    options_include_workers(options);
    return time_calls(&(struct timing_request){
        &options->words, options->timing, &options->sample, &options->outputs,
        options_display(options).summary && !options->command, options->command});
#else
    (void)options;
    fail(error, "pmp time needs BPF, and this pmp was built without libbpf or clang");
    return EXIT_FAILURE;
#endif
}
