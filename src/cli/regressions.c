/* pmp regressions: what changed from each version in a store to the next. */
#include "cli/commands.h"

#include "job/regressions.h"
#include "write/writers.h"

#include <stdlib.h>

int regressions_command(struct options *options, struct error *error)
{
    const struct outputs *outputs = &options->outputs;
    struct input_settings inputs = options_inputs(options);
    CLEANUP(source_deinit) struct source source;
    CLEANUP(comparisons_deinit) comparison_list found = {0};
    if (!source_init_store(&source, options->words.items[0], error) ||
        !outputs_check(outputs, error) ||
        !regressions_find(&source, &inputs, outputs, &found, error) ||
        !outputs_write_table(
            outputs, write_regressions,
            &(struct printout){.comparisons = found.items, .comparison_count = found.count}, error))
        return EXIT_FAILURE;
    VEC_FOR (comparison, found)
        if (comparison_exceeds(comparison, options->fail_over))
            return EXIT_REGRESSION;
    return EXIT_SUCCESS;
}
