/* Which of a fleet's runs are meant, as a condition in SQL. */
#pragma once

#include "fleet/fleet.h"
#include "store/selector.h"

struct extent_of_runs {
    int64_t runs, hosts;
    int64_t first, last; /* their starts */
};

/* The caller frees it. As there are no timelines, from= and to= go by a run's start. */
char *filter_of(struct fleet *fleet, const struct selector *selector);
struct extent_of_runs filter_measure(struct fleet *fleet, const char *filter);

/* Conditions on the host alone, for groups of hosts that each have only so many of those runs. */
typedef VEC(char *) filter_list;
void filter_group_hosts(struct fleet *fleet, const char *filter, filter_list *groups);
void filters_deinit(filter_list *filters);
