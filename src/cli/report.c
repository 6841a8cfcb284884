/* pmp report: shows, or stores, the stacks that other tools or earlier runs have written. */
#include "cli/commands.h"

#include "history/explain.h"
#include "history/merge.h"

#include <stdlib.h>

int report_command(struct options *options, struct error *error)
{
    const struct outputs *outputs = &options->outputs;
    struct input_settings inputs = options_inputs(options);
    CLEANUP(sources_deinit) source_list sources;
    if (!sources_init(&sources, &options->words, error) || !outputs_check(outputs, error) ||
        (outputs_have_store(outputs) && !merge_prepare(&sources, &inputs, outputs, error)))
        return EXIT_FAILURE;
    VEC_FOR (output, outputs->list)
        if (output->format->is_store)
            merge_into(output->path, &sources, &inputs, outputs, options_display(options).summary,
                       error);
    if (!error_is_set(error) && outputs_have_report(outputs)) {
        AUTO_PROFILE struct profile *profile =
            sources_read(sources.items, sources.count, &inputs, outputs, error);
        CLEANUP(profiles_deinit) profile_list stalls = {0};
        if (profile && (!options_explain_stall(options) ||
                        explain_stalls(profile, &inputs, &outputs->view, false, &stalls, error)))
            outputs_write(outputs, profile, &(struct printout){.stalls = stalls.items}, error);
    }
    return error->status;
}
