#include "store/store.h"

#include "profile/derive.h"

#include <stdlib.h>

extern const struct store_kind clickhouse_store, sqlite_store;

/* The last kind takes every name that is no URL. */
static const struct store_kind *const kinds[] = {&clickhouse_store, &sqlite_store};

const struct store_kind *store_kind_of(const char *path)
{
    size_t place = 0;
    while (place + 1 < COUNT_OF(kinds) && !kinds[place]->takes_url(path))
        place++;
    return kinds[place];
}

bool store_keeps_timelines(const char *path)
{
    return !store_kind_of(path)->keeps_only_counts;
}

bool store_open(struct store *store, const char *path, enum store_access access,
                struct error *error)
{
    const char *verb = access == STORE_SET_UP ? "set up" : access >= STORE_READ ? "read" : "write";
    *store = (struct store){.kind = store_kind_of(path),
                            .error = error,
                            .purpose = xasprintf("cannot %s %s", verb, path)};
    store->kind->open(store, path, access);
    return !store->failed;
}

void store_close(struct store *store)
{
    if (store->kind)
        store->kind->close(store);
    free(store->connection);
    free(store->purpose);
    *store = (struct store){0};
}

bool store_was_sound(struct store *store)
{
    if (store->kind->recheck)
        store->kind->recheck(store);
    return !store->failed;
}

bool store_append(struct store *store, const struct profile *profile)
{
    return store->kind->append(store, profile) && !store->failed;
}

void store_prune(struct store *store, const char *host, const char *executable, int64_t before)
{
    store->kind->prune(store, host, executable, before);
}

void store_list(struct store *store, const struct selector *selector, struct profile *profile,
                run_list *runs)
{
    store->kind->list(store, selector, profile, runs);
}

void store_load(struct store *store, const struct run *runs, size_t count, struct profile *profile,
                unsigned details)
{
    store->kind->load(store, runs, count, profile, details, NULL);
}

void store_split(struct store *store, const struct selector *selector, bool is_limited,
                 part_visitor *visit, void *arg)
{
    if (store->kind->split)
        store->kind->split(store, selector, is_limited, visit, arg);
    else
        visit(arg, &(struct store_part){.selected = *selector});
}

bool store_sum(struct store *store, const struct selector *selector, struct profile *profile,
               unsigned details)
{
    return store->kind->sum && store->kind->sum(store, selector, profile, details);
}

bool store_is_empty(struct store *store)
{
    AUTO_PROFILE struct profile *listing = profile_create(false);
    store_list(store, &(struct selector){.last = true}, listing, &listing->runs);
    return !listing->runs.count;
}

struct profile *store_load_one(struct store *store, const struct profile *listing,
                               const struct run *listed, unsigned details)
{
    struct profile *profile = profile_create(details & LOAD_IDS);
    struct run run = derive_run(listing, *listed, profile);
    store_load(store, &run, 1, profile, details);
    return profile;
}
