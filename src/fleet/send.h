/* Puts runs into a fleet's store, and drops old ones from it. */
#pragma once

#include "fleet/fleet.h"
#include "store/store.h"

/* Takes out of the list, which is by time, those that the fleet has or has dropped. */
void fleet_keep_lacking(struct fleet *fleet, const struct profile *profile, run_list *runs);

/* Sends all runs of the profile. If it has several, `counts` must tell them apart; otherwise it may
 * be NULL. */
void fleet_send(struct fleet *fleet, const struct profile *profile, const run_count_list *counts);
/* The id that a run gets there: that of its host's store, or else the second at which it began. */
int64_t fleet_id_of(const struct run *run);

/* Drops the unlabelled runs of that host and executable that began earlier. */
void fleet_prune(struct fleet *fleet, const char *host, const char *executable, int64_t before);
