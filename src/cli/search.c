/* pmp search: finds functions and files in a store. */
#include "cli/commands.h"

#include "job/search.h"

int search_command(struct options *options, struct error *error)
{
    struct input_settings inputs = options_inputs(options);
    CLEANUP(source_deinit) struct source source;
    AUTO_PROFILE struct profile *profile =
        source_init_store(&source, options->words.items[0], error)
            ? sources_read(&source, 1, &inputs, &options->outputs, error)
            : NULL;
    if (profile)
        search_write(&options->outputs, profile, options->words.items + 1, options->words.count - 1,
                     (struct printout){0}, error);
    return error->status;
}
