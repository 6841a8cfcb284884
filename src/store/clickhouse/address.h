/* Where a fleet's store is, and who asks: clickhouse[s]://HOST[:PORT]/DATABASE, and the
 * environment. */
#pragma once

#include "util/error.h"

struct address {
    char *origin; /* as in https://HOST:PORT */
    char *database;
    char *user, *password;   /* or NULL */
    const char *authorities; /* a file of certificates to trust, or NULL for the system's */
    const char *proxy;       /* its URL, or NULL for a direct connection */
    int64_t timeout;         /* for one call, in nanoseconds */
};

/* It needs address_deinit() either way. */
bool address_parse(struct address *address, const char *url, struct error *error);
void address_deinit(struct address *address);

/* Fails if a URL, which may have a selector, is of a form that could hold a password. */
bool address_is_safe_to_show(const char *url, struct error *error);
/* Whether it can stand in SQL as it is. */
bool address_is_plain_name(const char *name);
