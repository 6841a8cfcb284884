#include "store/clickhouse/select.h"

#include "diagnosis/usual.h"
#include "store/clickhouse/hooks.h"
#include "store/clickhouse/tables.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* A part ends once it has this many runs, which bounds memory, or hosts, which bounds a statement.
 */
enum { RUNS_IN_PART = 4000, MOST_HOSTS = 500 };
/* The most runs that are shown or copied one by one. */
enum { MOST_LISTED = 200000 };
/* What is usual is judged by the runs within this time too, or by more if they are far apart. */
#define LEAST_MARGIN (SECOND * 3 * 3600 / MICROSECOND)

#define VERSION_COLUMN "if(label = '', build_id, label)"

static void add_version(struct text *sql, const char *version)
{
    AUTO_FREE struct text text = {0};
    sql_add_text(&text, version);
    text_printf(sql, VERSION_COLUMN " = %s", text.data);
    if (strlen(version) >= SELECTOR_SHORTEST_BUILD_ID)
        text_printf(sql, " OR (label = '' AND position(build_id, %s) = 1)", text.data);
}

static void add_condition(struct text *sql, const struct condition *condition, bool goes_by_ends)
{
    AUTO_FREE struct text text = {0};
    text_add_clean(&text, condition->text ? condition->text : "");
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
    case SELECT_SINCE:
    case SELECT_FROM:
        text_printf(sql, "started%s >= %" PRId64, goes_by_ends ? " + intDiv(elapsed, 1000)" : "",
                    MAX(condition->number, 0));
        break;
    default:
        text_printf(sql, "started <= %" PRId64, MAX(condition->number, 0));
    }
}

static void add_last(struct store *store, struct text *sql)
{
    AUTO_FREE struct text answer = {0};
    struct cursor row = client_select(
        store, &answer,
        "SELECT started, uid FROM runs FINAL WHERE %s ORDER BY started DESC, id DESC LIMIT 1",
        sql->data);
    if (!cursor_has_more(&row))
        return;
    text_printf(sql, " AND started = %" PRId64, cursor_amount(&row, LATEST));
    text_printf(sql, " AND uid = %" PRIu64, cursor_number(&row, sizeof(uint64_t)));
}

char *filter_of(struct store *store, const struct selector *selector)
{
    struct text sql = {0};
    text_add(&sql, "dropped = 0");
    for (unsigned key = SELECT_RUN; key <= SELECT_TO; key++) {
        size_t count = 0;
        VEC_FOR (condition, selector->conditions)
            if (condition->key == key) {
                text_add(&sql, count++ ? " OR " : " AND (");
                add_condition(&sql, condition, selector->goes_by_ends);
            }
        text_add(&sql, count ? ")" : "");
    }
    if (selector->highest_id)
        text_printf(&sql, " AND id <= %" PRId64, selector->highest_id);
    if (selector->version) {
        text_add(&sql, " AND executable = ");
        sql_add_text(&sql, selector->executable);
        text_add(&sql, " AND " VERSION_COLUMN " = ");
        sql_add_text(&sql, selector->version);
    }
    if (selector->last)
        add_last(store, &sql);
    return sql.data;
}

char *filter_around(const struct profile *profile, const struct run *runs, size_t *count)
{
    CLEANUP(intern_deinit) struct intern hosts = {0};
    AUTO_FREE struct text names = {0};
    size_t taken = 0;
    for (; taken < *count && hosts.count < MOST_HOSTS; taken++) {
        uint32_t before = hosts.count;
        if (intern_add(&hosts, &runs[taken].host, sizeof(uint32_t)) < before)
            continue;
        text_add(&names, before ? "," : "");
        sql_add_text(&names, profile_string(profile, runs[taken].host));
    }
    *count = taken;
    return xasprintf("host IN (%s) AND started BETWEEN %" PRId64 " AND %" PRId64, names.data,
                     runs[0].started, runs[taken - 1].started);
}

struct selection_size filter_measure(struct store *store, const char *filter)
{
    AUTO_FREE struct text answer = {0};
    struct cursor row = client_select(
        store, &answer,
        "SELECT count(), uniqExact(host), min(started), max(started) FROM runs FINAL WHERE %s",
        filter);
    struct selection_size size = {0};
    int64_t *members[] = {&size.runs, &size.hosts, &size.first, &size.last};
    for (size_t i = 0; i < COUNT_OF(members) && answer.length; i++)
        *members[i] = cursor_amount(&row, LATEST);
    if (size.first > size.last)
        rows_fail_as_corrupt(store);
    return store->failed ? (struct selection_size){0} : size;
}

static void check_limit(struct store *store, struct selection_size size)
{
    if (size.runs > MOST_LISTED)
        store_fail(store,
                   "%" PRId64
                   " runs are selected, and the limit for this is %d; add since= or host=",
                   size.runs, MOST_LISTED);
}

/* Makes a part that has no hosts yet. Its conditions borrow their texts. */
static struct store_part begin_part(const struct selector *selector, struct selection_size size)
{
    int64_t spacing = (size.last - size.first) / MAX(size.runs / MAX(size.hosts, 1) - 1, 1),
            margin = MAX(MIN(spacing, size.first / USUAL_MEMORY) * USUAL_MEMORY, LEAST_MARGIN);
    struct store_part part = {.selected = *selector};
    memset(&part.selected.conditions, 0, sizeof(part.selected.conditions));
    VEC_FOR (condition, selector->conditions)
        if (condition->key != SELECT_HOST)
            VEC_PUSH(part.selected.conditions, *condition);
    VEC_PUSH(part.around.conditions,
             (struct condition){.key = SELECT_SINCE, .number = size.first - margin});
    VEC_PUSH(part.around.conditions,
             (struct condition){.key = SELECT_UNTIL, .number = size.last + margin});
    return part;
}

void clickhouse_split(struct store *store, const struct selector *selector, bool is_limited,
                      part_visitor *visit, void *arg)
{
    AUTO_FREE char *filter = filter_of(store, selector);
    struct selection_size size = filter_measure(store, filter);
    if (is_limited)
        check_limit(store, size);
    AUTO_FREE struct text answer = {0};
    struct cursor row = client_select(
        store, &answer, "SELECT host, count() FROM runs FINAL WHERE %s GROUP BY host ORDER BY host",
        filter);
    for (bool goes_on = true; goes_on && cursor_has_more(&row);) {
        struct store_part part = begin_part(selector, size);
        for (int64_t runs = 0, hosts = 0;
             runs < RUNS_IN_PART && hosts < MOST_HOSTS && cursor_has_more(&row); hosts++) {
            struct condition host = {.key = SELECT_HOST, .text = cursor_text(&row)};
            VEC_PUSH(part.selected.conditions, host);
            VEC_PUSH(part.around.conditions, host);
            runs += cursor_amount(&row, LATEST);
        }
        goes_on = visit(arg, &part);
        free(part.selected.conditions.items);
        selector_deinit(&part.around); /* this frees the hosts' names */
    }
}

static void read_buckets(struct cursor *row, uint32_t *buckets, size_t count)
{
    struct cursor items = cursor_items(row, sizeof(*buckets));
    memcpy(buckets, items.at, MIN(count * sizeof(*buckets), (size_t)(items.end - items.at)));
}

struct run cursor_run(struct cursor *row, struct profile *profile)
{
    struct run run = {.has_only_counts = true};
    for (size_t i = 0; i < COUNT_OF(run_columns); i++) {
        void *member = (char *)&run + run_columns[i].offset;
        if (i < RUN_STRINGS)
            *(uint32_t *)member = cursor_string(row, profile);
        else
            *(int64_t *)member = cursor_amount(row, LATEST);
    }
    run.uid = (int64_t)cursor_number(row, sizeof(run.uid));
    read_buckets(row, run.cpu_use, CPU_BUCKETS);
    read_buckets(row, run.delays, DELAY_BUCKETS);
    run.lacks |= FACT_ORDER | FACT_PIDS | FACT_TIDS | FACT_USAGE;
    if (run.rounds >= UINT32_MAX)
        store_fail(row->store, "the runs have too many rounds to add up; select fewer");
    return run;
}

/* Returns the load of each run that it appends. The caller frees the array. */
static struct load *list_runs(struct store *store, const char *filter, struct profile *profile,
                              run_list *runs)
{
    AUTO_FREE struct text columns = {0}, answer = {0};
    tables_add_run_columns(&columns);
    struct cursor row = client_select(
        store, &answer,
        "SELECT %s, running, on_locks, on_disk FROM runs FINAL WHERE %s ORDER BY started, host, id",
        columns.data, filter);
    VEC(struct load) loads = {0};
    while (cursor_has_more(&row)) {
        struct run run = cursor_run(&row, profile);
        double rounds = (double)MAX(run.rounds, 1);
        struct load load = {.running = (double)cursor_amount(&row, LATEST) / rounds};
        load.on_locks = (double)cursor_amount(&row, LATEST) / rounds;
        load.on_disk = (double)cursor_amount(&row, LATEST) / rounds;
        VEC_PUSH(*runs, run);
        VEC_PUSH(loads, load);
    }
    return loads.items;
}

void clickhouse_list(struct store *store, const struct selector *selector, struct profile *profile,
                     run_list *runs)
{
    AUTO_FREE char *filter = filter_of(store, selector);
    free(list_runs(store, filter, profile, runs));
}

struct load *clickhouse_list_loads(struct store *store, const struct selector *selector,
                                   struct profile *profile)
{
    AUTO_FREE char *filter = filter_of(store, selector);
    check_limit(store, filter_measure(store, filter));
    return list_runs(store, filter, profile, &profile->runs);
}

void clickhouse_list_versions(struct store *store, const struct selector *selector,
                              struct profile *profile)
{
    AUTO_FREE char *filter = filter_of(store, selector);
    AUTO_FREE struct text answer = {0};
    struct cursor row = client_select(store, &answer,
                                      "SELECT executable, " VERSION_COLUMN
                                      " AS version, count() FROM runs FINAL WHERE %s "
                                      "GROUP BY executable, version ORDER BY min(started)",
                                      filter);
    while (cursor_has_more(&row)) {
        struct run run = {.executable = cursor_string(&row, profile)};
        run.label = cursor_string(&row, profile);
        run.sum.runs = cursor_amount(&row, LATEST);
        VEC_PUSH(profile->runs, run);
    }
}
