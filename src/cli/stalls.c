/* pmp stalls: lists the unusual periods of a history. */
#include "cli/commands.h"

#include "history/explain.h"
#include "source/stalls.h"
#include "util/message.h"
#include "write/stalls.h"

int stalls_command(struct options *options, struct error *error)
{
    CLEANUP(source_deinit) struct source source;
    CLEANUP(store_close) struct store store = {0};
    if (!source_init_store(&source, options->words.items[0], error) ||
        !store_open(&store, source.path, STORE_READ, error))
        return error->status;
    AUTO_PROFILE struct profile *listing = profile_create(false);
    /* A watch that has seen no stall leaves an empty store. */
    if (!source_add_stalls(&source, &store, listing) && !store_is_empty(&store) && !store.failed)
        source_fail_as_empty(&source, &store);
    store_close(&store);
    struct input_settings inputs = options_inputs(options);
    CLEANUP(profiles_deinit) profile_list stalls = {0};
    if (error_is_set(error) ||
        (options->outputs.as_json &&
         !explain_stalls(listing, &inputs, &options->outputs.view, true, &stalls, error)))
        return error->status;
    VEC_FOR (stall, listing->incidents)
        stall->output = options->verbose ? stall->output : NO_STRING;
    if (!listing->incidents.count && options_display(options).summary)
        message_note("No stalls: no period stands out from the runs around it.");
    outputs_write_table(&options->outputs, write_stalls,
                        &(struct printout){.profile = listing,
                                           .stalls = stalls.items,
                                           .as_json = options->outputs.as_json},
                        error);
    return error->status;
}
