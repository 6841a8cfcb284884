/* Who waits: the threads of some tallies, by their statements. */
#pragma once

#include "diagnosis/diagnosis.h"

/* The largest group comes first. */
waiter_list waiters_group(const struct profile *profile, const index_list *tallies);
void waiters_deinit(waiter_list *waiters);

/* Adds an id in its place, unless it is there or is 0. */
void id_list_add(id_list *list, uint64_t id);
/* Appends a path with a * for each number in its last part, as logs are rotated by those. */
void file_family(const char *name, struct text *text);
