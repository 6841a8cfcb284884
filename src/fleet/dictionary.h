/* Brings the tallies that hashes stand for into a profile, each once, and many in one call. */
#pragma once

#include "fleet/fleet.h"
#include "store/store.h"

/* A table leads from a hash to the profile's id. */
struct glossary {
    struct intern ids;
    uint32_t asked; /* those before this have been fetched */
};

struct dictionary {
    struct fleet *fleet;
    struct profile *profile;
    unsigned details; /* of enum load_details */
    struct glossary frames, stacks, tallies;
};

void dictionary_init(struct dictionary *dictionary, struct fleet *fleet, struct profile *profile,
                     unsigned details);
void dictionary_deinit(struct dictionary *dictionary);

void dictionary_want(struct dictionary *dictionary, uint64_t hash);
/* Fetches all that have been wanted since the last time. */
void dictionary_fetch(struct dictionary *dictionary);
/* A tally that has been fetched, on that host if hosts are told apart. NO_TALLY if there is none.
 */
uint32_t dictionary_tally(struct dictionary *dictionary, uint64_t hash, uint32_t host);
