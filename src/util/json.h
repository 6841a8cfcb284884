/* Writes JSON to a stream, piece by piece. It puts in the commas, and escapes the strings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *stream;
    bool in_html;     /* inside a script element, which a < could end */
    bool has_item;    /* the next item needs a comma */
    bool breaks_line; /* the next item starts a line */
};

/* Each of these writes an item: a member of an object, or where `key` is NULL, any other. */
void json_open(struct json *json, const char *key, char bracket);
/* The string must be valid UTF-8. */
void json_string(struct json *json, const char *key, const char *string);
void json_integer(struct json *json, const char *key, int64_t number);
void json_boolean(struct json *json, const char *key, bool truth);
/* To four digits. It must be finite. */
void json_real(struct json *json, const char *key, double number);

void json_close(struct json *json, char bracket);
/* Has the next item start a line. */
void json_break(struct json *json);
