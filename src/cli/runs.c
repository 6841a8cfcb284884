/* pmp runs: lists the runs of a store. */
#include "cli/commands.h"

#include "job/fleet_reading.h"
#include "write/writers.h"

static struct load *list_local(const struct source *source, struct profile *listing,
                               struct error *error)
{
    AUTO_FREE run_list runs = {0};
    CLEANUP(store_close) struct store store;
    if (!store_open(&store, source->path, STORE_READ, error) ||
        !source_list_runs(source, &store, listing, &runs))
        return NULL;
    store_outline(&store, &runs, NULL, listing);
    if (!store_was_sound(&store))
        return NULL;
    for (size_t i = 0; i < runs.count; i++)
        listing->runs.items[i].lacks = runs.items[i].lacks;
    return loads_measure(listing);
}

int runs_command(struct options *options, struct error *error)
{
    CLEANUP(source_deinit) struct source source;
    AUTO_PROFILE struct profile *listing = profile_create(true);
    if (!source_init_store(&source, options->words.items[0], error))
        return error->status;
    AUTO_FREE struct load *loads =
        (source.is_fleet ? fleet_list_runs : list_local)(&source, listing, error);
    if (loads)
        outputs_write_table(&options->outputs, write_runs,
                            &(struct printout){.profile = listing, .loads = loads}, error);
    return error->status;
}
