/* Lays out each lock, file and socket of a diagnosis, with its waiters, holders and wakers. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "write/printout.h"

/* The diagnosis must have its objects, and be of the printout's profile. */
void waits_write(const struct printout *out, const struct diagnosis *diagnosis);
