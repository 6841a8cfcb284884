/* pmp regressions: what changed from each version in a store to the next. */
#include "cli/commands.h"

#include "compare/verdict.h"
#include "history/regressions.h"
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
        !outputs_write_table(outputs, write_regressions,
                             &(struct printout){.comparisons = found.items,
                                                .comparison_count = found.count,
                                                .as_json = outputs->as_json,
                                                .fail_over = outputs->fail_over},
                             error))
        return EXIT_FAILURE;
    return outputs_gate(outputs, comparisons_decisive(found.items, found.count, outputs->fail_over),
                        error);
}
