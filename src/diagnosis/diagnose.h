/* The one analysis of waits. Its order depends on names and counts only, and not on ids. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "diagnosis/span.h"

/* The profile needs SHAPE_WAITS, and must outlive the result. */
struct diagnosis diagnose(const struct profile *profile);
/* How bad its stalls are: the time that their threads lost together, in nanoseconds. */
double diagnosis_lost_time(const struct diagnosis *diagnosis);
/* Divides each finding by the locks, files and sockets that it has, and adds the idle threads. */
void diagnose_objects(struct diagnosis *diagnosis);
void diagnosis_deinit(struct diagnosis *diagnosis);
