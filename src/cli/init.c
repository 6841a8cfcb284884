/* pmp init: creates the tables of a fleet's store. */
#include "cli/commands.h"

#include "store/clickhouse/tables.h"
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
    CLEANUP(store_close) struct store store;
    if (store_open(&store, url, STORE_SET_UP, error))
        tables_create(&store, options->cluster);
    if (store.failed)
        return error->status;

    /* Without a coordinator, a server cannot create tables on the others. */
    AUTO_ERROR struct error others = {0};
    if (options->cluster)
        store.error = &others;
    tables_check(&store);
    if (error_is_set(&others))
        message_warn(
            "this server has its tables, but not all of the cluster %s answer yet; run the same on each of its servers",
            options->cluster);
    else if (!store.failed && options_display(options).summary)
        message_note("%s is ready; add runs with: pmp report FILE.db -o %s", url, url);
    return error->status;
}
