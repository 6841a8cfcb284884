/* Turns a profile's tallies into hashes and their definitions, and hashes back into tallies. */
#pragma once

#include "store/clickhouse/client.h"

/* It stands for frames whose rows the server has lost. */
#define LABEL_LOST "[lost]"

/*
 * Sends the definitions that the server lacks, and returns whether there were any. `hashes` gets
 * the hash of each tally that has samples.
 */
bool dictionary_send(struct store *store, const struct profile *profile,
                     const struct verdict *verdicts, uint64_t *hashes);

/* A reader first names the tallies that it needs, and then fetches them all in a few calls. */
void dictionary_request(struct store *store, uint64_t hash);
void dictionary_fetch(struct store *store);

/* Adds fetched tallies to one profile. Each table leads from a hash to the profile's id. */
struct dictionary {
    struct store *store;
    struct profile *profile;
    unsigned details; /* of enum load_details */
    struct intern frames, stacks, tallies;
};
void dictionary_init(struct dictionary *dictionary, struct store *store, struct profile *profile,
                     unsigned details);
void dictionary_deinit(struct dictionary *dictionary);
/* The tally is one of that host, if hosts are told apart. */
uint32_t dictionary_tally(struct dictionary *dictionary, uint64_t hash, uint32_t host);
