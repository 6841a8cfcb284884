/* pmp runs: lists the runs of a store. */
#include "cli/commands.h"

#include "write/writers.h"

int runs_command(struct options *options, struct error *error)
{
    CLEANUP(source_deinit) struct source source;
    CLEANUP(store_close) struct store store = {0};
    if (!source_init_store(&source, options->words.items[0], error) ||
        !store_open(&store, source.path, STORE_READ, error))
        return error->status;
    AUTO_PROFILE struct profile *listing = profile_create(true);
    AUTO_FREE struct load *loads = store.kind->list_loads(&store, &source.selector, listing);
    if (store_was_sound(&store) && (listing->runs.count || source_fail_as_empty(&source, &store)))
        outputs_write_table(&options->outputs, write_runs,
                            &(struct printout){.profile = listing, .loads = loads}, error);
    return error->status;
}
