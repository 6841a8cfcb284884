/* Brings what a store's runs share into a profile, each thing once and only as it is asked for. */
#pragma once

#include "store/sqlite/db.h"

/* Each table leads from the store's id to the profile's. */
struct loader {
    struct store *store;
    struct profile *profile;
    unsigned details;
    uint32_t host;         /* of the run at hand, if hosts are told apart */
    run_count_list *apart; /* or NULL */
    struct intern strings, frames, nodes, sessions, contexts;
};

void loader_init(struct loader *loader, struct store *store, struct profile *profile,
                 unsigned details);
void loader_deinit(struct loader *loader);

/* These take the store's id. */
uint32_t loader_string(struct loader *loader, int64_t id);
uint32_t loader_node(struct loader *loader, int64_t id);
uint32_t loader_session(struct loader *loader, int64_t id);
struct context loader_context(struct loader *loader, int64_t id);
struct waker loader_waker(struct loader *loader, int64_t id);

/* Adds those of a run, which is to be the profile's next. */
void loader_incidents(struct loader *loader, const struct run *run);
