/* pmp runs: lists the runs of a store. */
#include "cli/commands.h"

#include "cli/render.h"
#include "cli/source.h"

#include <stdlib.h>

int runs_run(struct options *options)
{
    CLEANUP(source_deinit) struct source source;
    int status = source_init_store(&source, options->words.items[0]);
    if (status)
        return status;
    AUTO_PROFILE struct profile *listing = profile_create(false);
    struct store store;
    bool listed = source_list_runs(&source, &store, listing, &listing->runs);
    store_close(&store);
    return listed && render_table(options, write_runs, &(struct printout){.profile = listing})
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
