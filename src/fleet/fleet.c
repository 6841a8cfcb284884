#include "fleet/fleet.h"

#include "util/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* With these, a 200 means that all shards have done all of it. */
#define SETTINGS "wait_end_of_query=1&insert_distributed_sync=1&skip_unavailable_shards=0"

enum { TRIES = 3, LONGEST_COMPLAINT = 300 };
#define FIRST_DELAY (250 * MILLISECOND)

/* ClickHouse's numbers for them. */
enum {
    UNKNOWN_TABLE = 60,
    UNKNOWN_DATABASE = 81,
    UNKNOWN_USER = 192,
    NEEDS_PASSWORD = 194,
    TOO_BUSY = 202,
    NO_SHARD = 279,
    NO_LOGIN = 516
};

bool fleet_open(struct fleet *fleet, const char *url, const char *verb, struct error *error)
{
    *fleet = (struct fleet){
        .error = error, .url = xstrdup(url), .purpose = xasprintf("cannot %s %s", verb, url)};
    if (address_parse(&fleet->address, url, error) &&
        !(fleet->http = http_create(&fleet->address, error)))
        error_prefix(error, "%s", fleet->purpose);
    fleet->failed = !fleet->http;
    return !fleet->failed;
}

void fleet_close(struct fleet *fleet)
{
    http_destroy(fleet->http);
    address_deinit(&fleet->address);
    free(fleet->url);
    free(fleet->purpose);
}

void fleet_fail(struct fleet *fleet, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *cause = xvasprintf(format, args);
    va_end(args);
    if (!fleet->failed)
        fail(fleet->error, "%s: %s", fleet->purpose, cause);
    fleet->failed = true;
}

void fleet_fail_as_corrupt(struct fleet *fleet)
{
    fleet_fail(fleet, "its answer is not what pmp's tables would give");
}

static long code_in(const struct text *answer)
{
    return starts_with(answer->data, "Code: ") ? strtol(answer->data + strlen("Code: "), NULL, 10)
                                               : 0;
}

static void explain_refusal(struct fleet *fleet, long status, const struct text *answer)
{
    long code = code_in(answer);
    if (status == 401 || code == NO_LOGIN || (code >= UNKNOWN_USER && code <= NEEDS_PASSWORD)) {
        fleet_fail(
            fleet,
            "the server refused the login; check PMP_CLICKHOUSE_USER, and PMP_CLICKHOUSE_PASSWORD "
            "or PMP_CLICKHOUSE_PASSWORD_FILE");
        return;
    }
    const char *words = strstr(answer->data, "Exception: ");
    words = words ? words + strlen("Exception: ") : answer->data;
    AUTO_FREE struct text line = {0}, clean = {0};
    text_cut(&line, 0);
    for (; *words && line.length < LONGEST_COMPLAINT && !starts_with(words, ", e.what()"); words++)
        if (!isspace((unsigned char)*words) || (line.length && line.data[line.length - 1] != ' '))
            text_add_char(&line, isspace((unsigned char)*words) ? ' ' : *words);
    text_add_clean(&clean, line.data);
    if (code == UNKNOWN_TABLE || code == UNKNOWN_DATABASE)
        fleet_fail(fleet, "%s; run pmp init on each of its servers", clean.data);
    else
        fleet_fail(fleet, "%s (HTTP %ld): %s",
                   code == NO_SHARD ? "a shard is down, or has had no pmp init"
                                    : "the server refused",
                   status, clean.data);
}

static void post(struct fleet *fleet, const char *query, const struct text *body,
                 struct text *answer)
{
    AUTO_FREE struct text path = {0};
    text_printf(&path, "/?" SETTINGS "%s%s", fleet->is_new ? "" : "&database=",
                fleet->is_new || fleet->failed ? "" : fleet->address.database);
    text_add(&path, *query ? "&query=" : "");
    for (; *query; query++)
        text_printf(&path, isalnum((unsigned char)*query) ? "%c" : "%%%02x", *query);
    for (int try = 1; !fleet->failed;
         clock_sleep(fleet->failed ? 0 : FIRST_DELAY * try * try), try++) {
        long status;
        enum http_outcome outcome = http_post(fleet->http, path.data, body, &status, answer);
        if (outcome == HTTP_ANSWERED && status == 200)
            return;
        bool may_pass = outcome == HTTP_UNLUCKY ||
                        (outcome == HTTP_ANSWERED &&
                         ((status >= 502 && status <= 504) || code_in(answer) == TOO_BUSY));
        if (may_pass && try < TRIES)
            continue;
        if (outcome == HTTP_ANSWERED)
            explain_refusal(fleet, status, answer);
        else
            fleet_fail(fleet, "%s", answer->data);
    }
    text_cut(answer, 0);
}

void fleet_run(struct fleet *fleet, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE struct text sql = {.data = xvasprintf(format, args)}, answer = {0};
    va_end(args);
    sql.length = strlen(sql.data);
    post(fleet, "", &sql, &answer);
    if (answer.length)
        fleet_fail_as_corrupt(fleet);
}

void fleet_select(struct fleet *fleet, struct text *answer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *query = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE struct text sql = {0};
    text_printf(&sql, "%s FORMAT RowBinary", query);
    post(fleet, "", &sql, answer);
}

void fleet_insert(struct fleet *fleet, const char *table, const char *columns,
                  const struct text *rows)
{
    AUTO_FREE char *query = xasprintf("INSERT INTO %s (%s) FORMAT RowBinary", table, columns);
    AUTO_FREE struct text answer = {0};
    if (rows->length)
        post(fleet, query, rows, &answer);
    if (answer.length)
        fleet_fail_as_corrupt(fleet);
}

void sql_add_text(struct text *sql, const char *text)
{
    text_add_char(sql, '\'');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        text_printf(sql, *c < 0x80 && isalnum(*c) ? "%c" : "\\x%02x", *c);
    text_add_char(sql, '\'');
}

void sql_add_hashes(struct text *sql, const uint64_t *hashes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_printf(sql, "%c%" PRIu64, i ? ',' : '(', hashes[i]);
    text_add_char(sql, ')');
}
