#include "store/clickhouse/hooks.h"

#include "store/clickhouse/client.h"
#include "util/file.h"

#include <stdlib.h>

/* It calls nobody yet, as a run is worth taking even if it then has to be saved elsewhere. */
static void clickhouse_open(struct store *store, const char *url, enum store_access access)
{
    struct client *client = store->connection = xcalloc(1, sizeof(*client));
    client->lacks_database = access == STORE_SET_UP;
    if (address_parse(&client->address, url, store->error) &&
        !(client->http = http_create(&client->address, store->error)))
        error_prefix(store->error, "%s", store->purpose);
    store->failed = !client->http;
}

static void clickhouse_close(struct store *store)
{
    struct client *client = client_of(store);
    http_destroy(client->http);
    address_deinit(&client->address);
    free(client->settings.data);
    free(client->read_settings.data);
    definitions_deinit(&client->definitions);
    row_cache_deinit(&client->runs);
}

const struct store_kind clickhouse_store = {
    .keeps_only_counts = true,
    .open = clickhouse_open,
    .close = clickhouse_close,
    .append = clickhouse_append,
    .find = clickhouse_find,
    .id_of = clickhouse_id_of,
    .prune = clickhouse_prune,
    .list = clickhouse_list,
    .list_loads = clickhouse_list_loads,
    .load = clickhouse_load,
    .outline = clickhouse_outline,
    .takes_url = path_is_url,
    .check_url = address_is_safe_to_show,
    .append_many = clickhouse_append_many,
    .repair = clickhouse_repair,
    .prefetch = clickhouse_prefetch,
    .split = clickhouse_split,
    .sum = clickhouse_sum,
    .list_versions = clickhouse_list_versions,
    .visit_tallies = clickhouse_visit_tallies,
};
