/*
 * The store that is one SQLite file, in which runs share their frames and call paths. schema.sql
 * has the format, and store.h says what each hook does.
 */
#pragma once

#include "store/store.h"

bool sqlite_append(struct store *store, const struct profile *profile);
void sqlite_find(struct store *store, const struct profile *profile, const run_list *runs,
                 bool *is_there);
int64_t sqlite_id_of(struct store *store, const struct run *run);
void sqlite_replace(struct store *store, const struct profile *profile);
void sqlite_prune(struct store *store, const char *host, const char *executable, int64_t before);
void sqlite_sweep(struct store *store);

void sqlite_list(struct store *store, const struct selector *selector, struct profile *profile,
                 run_list *runs);
struct load *sqlite_list_loads(struct store *store, const struct selector *selector,
                               struct profile *profile);
void sqlite_load(struct store *store, const struct run *runs, size_t count, struct profile *profile,
                 unsigned details, run_count_list *apart);
void sqlite_outline(struct store *store, const run_list *runs, const bool *wants_rounds,
                    struct profile *profile);
void sqlite_query(struct store *store, const char *sql, const struct printout *out);
