/* The parts of the page that html.c puts together. */
#pragma once

#include "write/printout.h"

/* These write HTML, which can be read where scripts are blocked. */
void page_write_scope(const struct printout *out);
void page_write_finding(const struct printout *out);
void page_write_wait_details(const struct printout *out);

/* These write what the script draws: a JSON object, and its members on waits and on hosts. */
void page_write_data(const struct printout *out);
void page_write_waits(struct json *json, const struct profile *profile);
void page_write_hosts(struct json *json, const struct printout *out);

/* Writes a list, with what the statements write for each i below `count`. */
#define WRITE_LIST(name, count, ...)                                                               \
    do {                                                                                           \
        json_open(json, name, '[');                                                                \
        for (uint32_t i = 0; i < (count); i++) {                                                   \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        json_close(json, ']');                                                                     \
    } while (0)
