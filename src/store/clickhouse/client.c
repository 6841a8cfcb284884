#include "store/clickhouse/client.h"

#include "util/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/*
 * With these, a 200 means that all shards have done all of a statement, whatever the user's profile
 * says. A server refuses a setting that it does not know, so each is passed only where it exists.
 */
static const struct {
    const char *name, *value;
} pinned[] = {
    /* An insert has been written when it is answered. The first two are one setting, renamed. */
    {"insert_distributed_sync", "1"},
    {"distributed_foreground_insert", "1"},
    {"wait_for_async_insert", "1"},
    {"insert_deduplicate", "0"}, /* a row that was lost must be taken again */
    /* An answer is fresh and whole, and a limit that it meets is an error. */
    {"skip_unavailable_shards", "0"},
    {"use_query_cache", "0"},
    {"limit", "0"},
    {"offset", "0"},
    {"read_overflow_mode", "throw"},
    {"read_overflow_mode_leaf", "throw"},
    {"result_overflow_mode", "throw"},
    {"timeout_overflow_mode", "throw"},
    {"timeout_overflow_mode_leaf", "throw"},
    {"group_by_overflow_mode", "throw"},
    {"sort_overflow_mode", "throw"},
    {"distinct_overflow_mode", "throw"},
    {"set_overflow_mode", "throw"},
    {"transfer_overflow_mode", "throw"},
};
#define CANCEL_ON_CLOSE "cancel_http_readonly_queries_on_client_close"

/* So many keys fit in one statement, which may have 256 KiB by default, with room for hosts. */
enum { MOST_KEYS = 6000 };
enum { TRIES = 3, LONGEST_COMPLAINT = 300 };
#define FIRST_DELAY (250 * MILLISECOND)

/* ClickHouse's error codes. */
enum {
    UNKNOWN_TABLE = 60,
    UNKNOWN_DATABASE = 81,
    UNKNOWN_USER = 192,
    NEEDS_PASSWORD = 194,
    TOO_BUSY = 202,
    NO_SHARD = 279,
    NO_LOGIN = 516
};

static long code_in(const struct text *answer)
{
    return starts_with(answer->data, "Code: ") ? strtol(answer->data + strlen("Code: "), NULL, 10)
                                               : 0;
}

static void explain_refusal(struct store *store, long status, const struct text *answer)
{
    long code = code_in(answer);
    if (status == 401 || code == NO_LOGIN || (code >= UNKNOWN_USER && code <= NEEDS_PASSWORD)) {
        store_fail(
            store,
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
        store_fail(store, "%s; run pmp init on each of its servers", clean.data);
    else
        store_fail(store, "%s (HTTP %ld): %s",
                   code == NO_SHARD ? "a shard is down, or has had no pmp init"
                                    : "the server refused",
                   status, clean.data);
}

/* A request that has timed out is not sent again, as the server may still be working on it. */
static void post(struct store *store, const char *parameters, const struct text *body,
                 struct text *answer)
{
    const struct client *client = client_of(store);
    for (int try = 1; !store->failed; try++) {
        AUTO_FREE char *path =
            xasprintf("/?wait_end_of_query=1%s%s%s%s", client->lacks_database ? "" : "&database=",
                      client->lacks_database ? "" : client->address.database,
                      client->settings.length ? client->settings.data : "", parameters);
        long status;
        enum http_outcome outcome = http_post(client->http, path, body, &status, answer);
        if (outcome == HTTP_ANSWERED && status == 200)
            return;
        bool may_pass = outcome == HTTP_DISCONNECTED ||
                        (outcome == HTTP_ANSWERED &&
                         (status == 502 || status == 503 || code_in(answer) == TOO_BUSY));
        if (may_pass && try < TRIES)
            clock_sleep(FIRST_DELAY * try * try);
        else if (outcome == HTTP_ANSWERED)
            explain_refusal(store, status, answer);
        else
            store_fail(store, "%s", answer->data);
    }
    text_cut(answer, 0);
}

/* `known` is "&NAME=VALUE" for each setting. Returns NULL if that one is not among them. */
static const char *value_in(const struct text *known, const char *name)
{
    AUTO_FREE char *key = xasprintf("&%s=", name);
    const char *found = strstr(known->data, key);
    return found ? found + strlen(key) : NULL;
}

/* The first call asks the server for its settings, which also shows that it is ClickHouse. */
static void choose_settings(struct store *store)
{
    struct client *client = client_of(store);
    if (client->settings.length)
        return;
    AUTO_FREE struct text sql = {0}, known = {0};
    text_add(&sql, "SELECT arrayStringConcat(groupArray(concat('&', name, '=', value))) "
                   "FROM system.settings WHERE name IN (");
    for (size_t i = 0; i < COUNT_OF(pinned); i++)
        text_printf(&sql, "'%s', ", pinned[i].name);
    text_add(&sql, "'readonly', 'max_execution_time', '" CANCEL_ON_CLOSE "') FORMAT TabSeparated");
    post(store, "", &sql, &known);
    for (size_t i = 0; i < COUNT_OF(pinned); i++)
        if (value_in(&known, pinned[i].name))
            text_printf(&client->settings, "&%s=%s", pinned[i].name, pinned[i].value);

    const char *limit = value_in(&known, "max_execution_time"),
               *readonly = value_in(&known, "readonly");
    text_cut(&client->read_settings, 0);
    if (!limit || !readonly) {
        rows_fail_as_corrupt(store);
        return;
    }
    /* The server ends a read when pmp would give up on it. A stricter limit of its own stays. */
    int64_t seconds = (client->address.timeout + SECOND - 1) / SECOND;
    if (strtod(limit, NULL) <= 0 || strtod(limit, NULL) > (double)seconds)
        text_printf(&client->read_settings, "&max_execution_time=%" PRId64, seconds);
    /* A newer server also ends it as soon as pmp has gone, if it is marked as only reading. */
    if (value_in(&known, CANCEL_ON_CLOSE))
        text_printf(&client->read_settings, "&" CANCEL_ON_CLOSE "=1%s",
                    *readonly == '0' ? "&readonly=2" : "");
}

static void post_change(struct store *store, const char *parameters, const struct text *body)
{
    AUTO_FREE struct text answer = {0};
    choose_settings(store);
    post(store, parameters, body, &answer);
    if (answer.length)
        rows_fail_as_corrupt(store);
}

void client_run(struct store *store, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *sql = xvasprintf(format, args);
    va_end(args);
    post_change(store, "", &(struct text){.data = sql, .length = strlen(sql)});
}

struct cursor client_select(struct store *store, struct text *answer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *query = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE struct text sql = {0};
    text_printf(&sql, "%s FORMAT RowBinary", query);
    choose_settings(store);
    post(store, client_of(store)->read_settings.data, &sql, answer);
    return cursor_on(store, answer);
}

void client_insert(struct store *store, const char *table, const char *columns,
                   const struct text *rows)
{
    AUTO_FREE char *query = xasprintf("INSERT INTO %s (%s) FORMAT RowBinary", table, columns);
    AUTO_FREE struct text parameter = {0};
    text_add(&parameter, "&query=");
    for (const char *c = query; *c; c++)
        text_printf(&parameter, isalnum((unsigned char)*c) ? "%c" : "%%%02x", *c);
    if (rows->length)
        post_change(store, parameter.data, rows);
}

void client_fill(struct store *store, struct row_cache *cache, const char *query,
                 const char *layout)
{
    AUTO_FREE struct text answer = {0};
    for (struct cursor rows = client_select(store, &answer, "%s", query); cursor_has_more(&rows);) {
        uint64_t key = cursor_number(&rows, sizeof(key));
        const char *start = rows.at;
        cursor_skip(&rows, layout);
        uint32_t id = intern_find(&cache->rows, &key, sizeof(key));
        struct row *row = id == INTERN_NONE ? NULL : intern_value(&cache->rows, id);
        /* A row that was sent twice comes twice, until they are merged. */
        if (row && !row->is_stored) {
            text_append(&row->bytes, start, (size_t)(rows.at - start));
            row->is_stored = true;
        }
    }
}

void client_fetch(struct store *store, struct row_cache *cache, const char *query,
                  const char *layout)
{
    AUTO_FREE VEC(uint64_t) keys = {0};
    for (; cache->fetched < cache->rows.count; cache->fetched++)
        VEC_PUSH(keys, *(const uint64_t *)intern_key(&cache->rows, cache->fetched));
    /* In the order of the keys, each call reads its own part of a table of definitions. */
    VEC_SORT(keys, compare_first_member);
    for (size_t first = 0; first < keys.count; first += MOST_KEYS) {
        AUTO_FREE struct text list = {0};
        for (size_t i = first; i < MIN(first + MOST_KEYS, keys.count); i++)
            text_printf(&list, "%s%" PRIu64, i > first ? "," : "", keys.items[i]);
        AUTO_FREE char *of_keys = xasprintf("%s IN (%s)", query, list.data);
        client_fill(store, cache, of_keys, layout);
    }
}

void sql_add_text(struct text *sql, const char *text)
{
    text_add_char(sql, '\'');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        text_printf(sql, *c < 0x80 && isalnum(*c) ? "%c" : "\\x%02x", *c);
    text_add_char(sql, '\'');
}
