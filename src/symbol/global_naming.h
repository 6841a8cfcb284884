/* Names the locks that a run knew only as `module+0x4010`, for want of a debug file. */
#pragma once

#include "profile/profile.h"
#include "symbol/catalog.h"

/* Replaces a profile that has its offsets, if there is anything to name. */
void global_naming_apply(struct catalog *catalog, struct profile **profile);
