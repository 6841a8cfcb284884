/* pmp search: finds functions and files in a store. */
#include "cli/commands.h"

#include "job/search.h"

int search_command(struct options *options, struct error *error)
{
    struct input_settings inputs = options_inputs(options);
    const char *const *words = options->words.items + 1;
    size_t count = options->words.count - 1;
    CLEANUP(source_deinit) struct source source;
    if (!source_init_store(&source, options->words.items[0], error))
        return error->status;
    AUTO_PROFILE struct profile *profile =
        source.is_fleet ? NULL : sources_read(&source, 1, &inputs, &options->outputs, error);
    if (profile)
        search_write(&options->outputs, profile, words, count, (struct printout){0}, error);
    else if (source.is_fleet)
        search_fleet(&options->outputs, &source, words, count, (struct printout){0}, error);
    return error->status;
}
