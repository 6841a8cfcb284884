/* One POST after another to a server, by libcurl, which is loaded only for this. */
#pragma once

#include "store/clickhouse/address.h"
#include "util/text.h"

struct http;

enum { HTTP_LARGEST_ANSWER = 1 << 30 };

/* It borrows the address. */
struct http *http_create(const struct address *address, struct error *error);
void http_destroy(struct http *http);

enum http_outcome {
    HTTP_ANSWERED,
    HTTP_DISCONNECTED, /* the server was not reached, or the connection broke; another try may work
                        */
    HTTP_FAILED,
};

/* Unless it is answered, `answer` says what went wrong. `path` begins with a slash. */
enum http_outcome http_post(struct http *http, const char *path, const struct text *body,
                            long *status, struct text *answer);
