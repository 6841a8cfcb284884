/* pmp init: creates the tables of a fleet's store. */
#include "cli/commands.h"

#include "fleet/tables.h"
#include "util/file.h"
#include "util/message.h"

int init_command(struct options *options, struct error *error)
{
    const char *url = options->words.items[0];
    if (!path_is_url(url)) {
        fail_usage(error,
                   "pmp init takes clickhouse://HOST[:PORT]/DATABASE; a local store needs none");
        return error->status;
    }
    CLEANUP(fleet_close) struct fleet fleet;
    fleet_open(&fleet, url, "set up", error);
    tables_create(&fleet, options->cluster);
    if (fleet.failed)
        return error->status;

    /* Without a coordinator, a server cannot create tables on the others. */
    AUTO_ERROR struct error others = {0};
    if (options->cluster)
        fleet.error = &others;
    tables_check(&fleet);
    if (error_is_set(&others))
        message_warn(
            "this server has its tables, but not all of the cluster %s answer yet; run the same on each of its servers",
            options->cluster);
    else if (!fleet.failed && options_display(options).summary)
        message_note("%s is ready; add runs with: pmp report FILE.db -o %s", url, url);
    return error->status;
}
