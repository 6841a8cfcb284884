/*
 * Drops the address or the name of a waited-for object where it tells nothing: a futex that only
 * one thread waits on at a time, or one of many sockets that idle threads read. Such objects differ
 * in every run. Counting these waits by their kind alone keeps both a report and a store small.
 */
#pragma once

#include "profile/profile.h"

/* Returns a new profile. */
struct profile *coarsen_waits(const struct profile *profile);
