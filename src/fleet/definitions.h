/*
 * What a run's hashes stand for. A tally is a stack and what its threads did; a stack is a list of
 * frames. Each is known by the hash of its row, so all hosts agree on it without asking.
 */
#pragma once

#include "fleet/fleet.h"
#include "profile/profile.h"

/* Sends those that the fleet lacks. Returns the hash of each tally that has samples; the caller
 * frees them. */
uint64_t *definitions_send(struct fleet *fleet, const struct profile *profile,
                           const struct verdict *verdicts);
