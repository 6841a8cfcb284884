/* pmp diff: what changed between two sources. */
#include "cli/commands.h"

#include <stdlib.h>

int diff_command(struct options *options, struct error *error)
{
    const struct outputs *outputs = &options->outputs;
    struct input_settings inputs = options_inputs(options);
    CLEANUP(sources_deinit) source_list sources;
    if (!sources_init(&sources, &options->words, error) || !outputs_check(outputs, error))
        return EXIT_FAILURE;
    AUTO_PROFILE struct profile *base =
        sources_read(&sources.items[BASE], 1, &inputs, outputs, error);
    AUTO_PROFILE struct profile *new =
        base ? sources_read(&sources.items[NEW], 1, &inputs, outputs, error) : NULL;
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    if (!new || !outputs_write_difference(
                    outputs, (const struct profile *[]){base, new},
                    (const char *[]){sources.items[BASE].name, sources.items[NEW].name}, NULL,
                    &comparison, error))
        return EXIT_FAILURE;
    return outputs_gate(outputs, &comparison, error);
}
