/* Which runs of a store are meant: what follows the @ in DB@SELECTOR. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

enum selector_key {
    SELECT_RUN,
    SELECT_LABEL,
    SELECT_EXE,
    SELECT_HOST,
    SELECT_SINCE,
    SELECT_UNTIL,
    SELECT_FROM,
    SELECT_TO
};

/* A build id may be cut to this many digits. */
enum { SELECTOR_SHORTEST_BUILD_ID = 6 };

struct condition {
    enum selector_key key;
    int64_t number; /* the first id, or microseconds since 1970 */
    int64_t last_id;
    char *text;
};

/*
 * All zeros selects every run. Of conditions with the same key, any one will do. selector_matches()
 * defines what a selector means; a store that filters by itself must agree with it.
 */
struct selector {
    bool last;          /* only the newest of those that match */
    bool goes_by_ends;  /* since= and from= also take a run that began earlier, and was still on */
    int64_t highest_id; /* if not 0, runs that were added later are left out */
    const char *executable, *version; /* if not NULL, only runs with exactly these; borrowed */
    VEC(struct condition) conditions;
};

/* It needs selector_deinit() either way. */
bool selector_parse(struct selector *selector, const char *text, struct error *error);
void selector_deinit(struct selector *selector);

bool selector_takes_all(const struct selector *selector);
bool selector_matches(const struct selector *selector, const struct profile *profile,
                      const struct run *run);
/* The times between which a timeline is to be kept. Returns false if there are no such limits. */
bool selector_window(const struct selector *selector, int64_t *from, int64_t *to);

/* The time of its since=, or INT64_MIN. */
int64_t selector_since(const struct selector *selector);
