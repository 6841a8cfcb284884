/* pmp runs: lists the runs of a store. */
#include "cli/commands.h"

#include "write/writers.h"

int runs_command(struct options *options, struct error *error)
{
    CLEANUP(source_deinit) struct source source;
    AUTO_PROFILE struct profile *listing = profile_create(true);
    AUTO_FREE run_list runs = {0};
    struct store store = {0};
    bool listed = source_init_store(&source, options->words.items[0], error) &&
                  store_open(&store, source.path, STORE_READ, error) &&
                  source_list_runs(&source, &store, listing, &runs);
    if (listed) {
        store_outline(&store, &runs, NULL, listing);
        listed = store_was_sound(&store);
    }
    for (size_t i = 0; listed && i < runs.count; i++)
        listing->runs.items[i].lacks = runs.items[i].lacks;
    store_close(&store);
    if (listed)
        outputs_write_table(&options->outputs, write_runs, &(struct printout){.profile = listing},
                            error);
    return error->status;
}
