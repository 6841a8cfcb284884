/* pmp search: finds functions and files in a store. */
#include "cli/commands.h"

#include "history/search.h"

int search_command(struct options *options, struct error *error)
{
    struct input_settings inputs = options_inputs(options);
    const char *const *words = options->words.items + 1;
    size_t count = options->words.count - 1;
    CLEANUP(source_deinit) struct source source;
    if (source_init_store(&source, options->words.items[0], error))
        search_source(&options->outputs, &source, &inputs, words, count, error);
    return error->status;
}
