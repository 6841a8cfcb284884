#include "fleet/filter.h"

#include "fleet/rows.h"
#include "store/schema.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RUNS_IN_GROUP = 4000, HOSTS_IN_GROUP = 500 };

static void add_version(struct text *sql, const char *version)
{
    AUTO_FREE struct text text = {0};
    sql_add_text(&text, version);
    text_printf(sql, "if(label = '', build_id, label) = %s", text.data);
    if (strlen(version) >= SELECTOR_SHORTEST_BUILD_ID)
        text_printf(sql, " OR (label = '' AND position(build_id, %s) = 1)", text.data);
}

static void add_condition(struct text *sql, const struct condition *condition)
{
    AUTO_FREE struct text text = {0};
    text_add_clean(&text, condition->text);
    switch (condition->key) {
    case SELECT_RUN:
        text_printf(sql, "id BETWEEN %" PRId64 " AND %" PRId64, condition->number,
                    condition->last_id);
        break;
    case SELECT_LABEL:
        add_version(sql, text.data);
        break;
    case SELECT_EXE:
    case SELECT_HOST:
        text_add(sql, condition->key == SELECT_EXE ? "executable = " : "host = ");
        sql_add_text(sql, condition->key == SELECT_EXE ? basename(text.data) : text.data);
        break;
    default:
        text_printf(sql, "started %s %" PRId64,
                    condition->key == SELECT_SINCE || condition->key == SELECT_FROM ? ">=" : "<=",
                    MAX(condition->number, 0));
    }
}

static void add_last(struct fleet *fleet, struct text *sql)
{
    AUTO_FREE struct text answer = {0};
    fleet_select(
        fleet, &answer,
        "SELECT started, uid FROM runs FINAL WHERE %s ORDER BY started DESC, id DESC LIMIT 1",
        sql->data);
    struct cursor row = cursor_on(fleet, &answer);
    if (!cursor_has_more(&row))
        return;
    text_printf(sql, " AND started = %" PRId64, cursor_amount(&row, LATEST));
    text_printf(sql, " AND uid = %" PRIu64, cursor_number(&row, sizeof(uint64_t)));
}

char *filter_of(struct fleet *fleet, const struct selector *selector)
{
    struct text sql = {0};
    text_add(&sql, "dropped = 0");
    for (unsigned key = SELECT_RUN; key <= SELECT_TO; key++) {
        size_t count = 0;
        VEC_FOR (condition, selector->conditions)
            if (condition->key == key) {
                text_add(&sql, count++ ? " OR " : " AND (");
                add_condition(&sql, condition);
            }
        text_add(&sql, count ? ")" : "");
    }
    if (selector->last)
        add_last(fleet, &sql);
    return sql.data;
}

struct extent_of_runs filter_measure(struct fleet *fleet, const char *filter)
{
    AUTO_FREE struct text answer = {0};
    fleet_select(
        fleet, &answer,
        "SELECT count(), uniqExact(host), min(started), max(started) FROM runs FINAL WHERE %s",
        filter);
    struct cursor row = cursor_on(fleet, &answer);
    struct extent_of_runs extent = {0};
    int64_t *members[] = {&extent.runs, &extent.hosts, &extent.first, &extent.last};
    for (size_t i = 0; i < COUNT_OF(members) && answer.length; i++)
        *members[i] = cursor_amount(&row, LATEST);
    if (extent.first > extent.last)
        fleet_fail_as_corrupt(fleet);
    return fleet->failed ? (struct extent_of_runs){0} : extent;
}

void filter_group_hosts(struct fleet *fleet, const char *filter, filter_list *groups)
{
    AUTO_FREE struct text answer = {0}, names = {0};
    fleet_select(fleet, &answer,
                 "SELECT host, count() FROM runs FINAL WHERE %s GROUP BY host ORDER BY host",
                 filter);
    int64_t runs = 0, hosts = 0;
    for (struct cursor row = cursor_on(fleet, &answer); cursor_has_more(&row);) {
        struct cursor bytes = cursor_items(&row, 1);
        AUTO_FREE char *host = xasprintf("%.*s", (int)(bytes.end - bytes.at), bytes.at);
        text_add(&names, hosts++ ? "," : "");
        sql_add_text(&names, host);
        runs += cursor_amount(&row, LATEST);
        if (runs < RUNS_IN_GROUP && hosts < HOSTS_IN_GROUP && cursor_has_more(&row))
            continue;
        VEC_PUSH(*groups, xasprintf("host IN (%s)", names.data));
        text_cut(&names, 0);
        runs = hosts = 0;
    }
}

void filters_deinit(filter_list *filters)
{
    VEC_FOR (filter, *filters)
        free(*filter);
    free(filters->items);
}
