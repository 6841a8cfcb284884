/*
 * Gives frames their names, files and lines, and adds the frames of inlined calls. Each distinct
 * frame is looked up once: after sampling, or long after, when a store is read.
 */
#pragma once

#include "profile/profile.h"
#include "symbol/catalog.h"

enum line_demand { LINES_UNWANTED, LINES_IF_KNOWN, LINES_WANTED };

/*
 * Returns a new profile. A frame with no name yet is of a module in the catalog. For one that has a
 * name, a debug file is looked for by its build id; where that knows no better, the frame is kept.
 */
struct profile *naming_apply(struct catalog *catalog, const struct profile *profile,
                             enum line_demand lines);

/* Whether any frame has no name. This is far cheaper than the list below. */
bool naming_is_incomplete(const struct profile *profile);
/* Of all frames of all samples, how many have a function's name. Inlined ones do not count. */
double naming_count_named(const struct profile *profile);

/* A module in which many frames have no name. The strings are the profile's and the catalog's. */
struct nameless {
    const char *path;
    const char *build_id;    /* or "" */
    const char *other_build; /* a debug file that was found, but is not its own; or NULL */
    const char *denied;      /* a path at which one may be, but that cannot be opened; or NULL */
    double share;            /* of all frames of all samples */
};
typedef VEC(struct nameless) nameless_list;

/* After naming. The worst comes first, and the caller frees the list. */
nameless_list naming_list_nameless(const struct catalog *catalog, const struct profile *profile);
