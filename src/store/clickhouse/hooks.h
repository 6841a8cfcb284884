/*
 * The fleet's store: the counts of many hosts in one ClickHouse database. docs/fleet.md has the
 * tables, and store.h says what each hook does.
 */
#pragma once

#include "store/store.h"

bool clickhouse_append(struct store *store, const struct profile *profile);
void clickhouse_append_many(struct store *store, const struct profile *profile,
                            const run_count_list *counts);
bool clickhouse_repair(struct store *store, const struct profile *profile);
void clickhouse_find(struct store *store, const struct profile *profile, const run_list *runs,
                     bool *is_there);
int64_t clickhouse_id_of(struct store *store, const struct run *run);
void clickhouse_prune(struct store *store, const char *host, const char *executable,
                      int64_t before);

void clickhouse_list(struct store *store, const struct selector *selector, struct profile *profile,
                     run_list *runs);
struct load *clickhouse_list_loads(struct store *store, const struct selector *selector,
                                   struct profile *profile);
void clickhouse_list_versions(struct store *store, const struct selector *selector,
                              struct profile *profile);
void clickhouse_split(struct store *store, const struct selector *selector, bool is_limited,
                      part_visitor *visit, void *arg);

void clickhouse_prefetch(struct store *store, const struct profile *profile, const struct run *runs,
                         size_t count);
void clickhouse_load(struct store *store, const struct run *runs, size_t count,
                     struct profile *profile, unsigned details, run_count_list *apart);
void clickhouse_outline(struct store *store, const run_list *runs, const bool *wants_rounds,
                        struct profile *profile);
void clickhouse_visit_tallies(struct store *store, const struct selector *selector,
                              struct profile *profile, unsigned details, tally_visitor *visit,
                              void *arg);
bool clickhouse_sum(struct store *store, const struct selector *selector, struct profile *profile,
                    unsigned details);
