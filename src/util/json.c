#include "util/json.h"

#include <inttypes.h>

static void write_quoted(const struct json *json, const char *string)
{
    fputc_unlocked('"', json->stream);
    for (const unsigned char *c = (const unsigned char *)string; *c; c++) {
        if (*c == '"' || *c == '\\')
            fputc_unlocked('\\', json->stream);
        if (*c < ' ' || (*c == '<' && json->in_html))
            fprintf(json->stream, "\\u%04x", *c);
        else
            fputc_unlocked(*c, json->stream);
    }
    fputc_unlocked('"', json->stream);
}

static void begin_item(struct json *json, const char *key)
{
    if (json->has_item)
        fputc_unlocked(',', json->stream);
    if (json->breaks_line)
        fputc_unlocked('\n', json->stream);
    json->has_item = true;
    json->breaks_line = false;
    if (key) {
        write_quoted(json, key);
        fputc_unlocked(':', json->stream);
    }
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_item(json, key);
    fputc_unlocked(bracket, json->stream);
    json->has_item = false;
}

void json_string(struct json *json, const char *key, const char *string)
{
    begin_item(json, key);
    write_quoted(json, string);
}

void json_integer(struct json *json, const char *key, int64_t number)
{
    begin_item(json, key);
    fprintf(json->stream, "%" PRId64, number);
}

void json_boolean(struct json *json, const char *key, bool truth)
{
    begin_item(json, key);
    fputs(truth ? "true" : "false", json->stream);
}

void json_real(struct json *json, const char *key, double number)
{
    begin_item(json, key);
    fprintf(json->stream, "%.4g", number);
}

void json_close(struct json *json, char bracket)
{
    fputc_unlocked(bracket, json->stream);
    json->has_item = true;
}

void json_break(struct json *json)
{
    json->breaks_line = true;
}
