/*
 * A site is a place in a module where a frame was seen. While sampling, frames refer to sites;
 * each is named once, afterwards.
 */
#pragma once

#include "profile/profile.h"
#include "symbol/module.h"

struct site {
    struct module *module;
    uint64_t address;  /* in the module; for a return address, one byte back */
    uint64_t function; /* where its function starts, or 0 if that is not known */
};

struct sites {
    struct intern table;
};

/* A module that many frames had no name in. */
struct nameless {
    const struct module *module;
    double share; /* of all frames of all samples */
};
typedef VEC(struct nameless) nameless_list;

void sites_init(struct sites *sites);
void sites_deinit(struct sites *sites);

/* The value for a frame's `site`. */
uint32_t sites_add(struct sites *sites, const struct site *site);

enum line_demand { LINES_UNWANTED, LINES_IF_KNOWN, LINES_WANTED };

/* Returns a new profile with names in place of sites. */
struct profile *sites_name(struct sites *sites, const struct profile *sampled,
                           enum line_demand lines);
/* After naming: the modules with unnamed frames, the worst first. */
void sites_nameless(const struct sites *sites, const struct profile *sampled, nameless_list *list);
