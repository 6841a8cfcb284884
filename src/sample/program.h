/* Which program a run is of. */
#pragma once

#include "profile/profile.h"
#include "symbol/space.h"

/* All zeros until it is known. */
struct program {
    char name[NAME_MAX + 1];
    struct build_id build_id;
    int cpus;            /* that it may run on */
    unsigned generation; /* of the space that it was taken from */
};

/* Does nothing unless the space's code has changed, or if it can no longer be read. */
void program_identify(struct program *program, struct space *space);
/* Puts it into the profile's one run. */
void program_describe_run(const struct program *program, struct profile *profile);
