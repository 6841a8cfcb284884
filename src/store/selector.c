#include "store/selector.h"

#include "util/clock.h"
#include "util/parse.h"

#include <stdlib.h>

static const char *const keys[] = {
    [SELECT_RUN] = "run=",   [SELECT_LABEL] = "label=", [SELECT_EXE] = "exe=",
    [SELECT_HOST] = "host=", [SELECT_SINCE] = "since=", [SELECT_UNTIL] = "until=",
    [SELECT_FROM] = "from=", [SELECT_TO] = "to="};

enum { MICROSECONDS = 1000000 };

static size_t key_at(const char *text)
{
    size_t key = 0;
    while (key < COUNT_OF(keys) && !starts_with(text, keys[key]))
        key++;
    return key;
}

static bool is_last(const char *text)
{
    return strcmp(text, "last") == 0 || starts_with(text, "last,");
}

/* An age needs its unit, or a year would pass for one. */
static bool parse_moment(const char *text, enum date_choice choice, int64_t *moment)
{
    int64_t age;
    if (parse_time(text, &age) == 0 && text[strspn(text, "0123456789.")]) {
        *moment = clock_wall() - age / MICROSECOND;
        return true;
    }
    return parse_date(text, choice, moment);
}

static bool parse_ids(struct condition *condition, struct error *error)
{
    const char *text = condition->text, *dash = strchr(text, '-');
    AUTO_FREE char *first = xasprintf("%.*s", (int)strcspn(text, "-"), text);
    uint64_t ids[2];
    if (parse_count(first, INT64_MAX, &ids[0]) ||
        parse_count(dash ? dash + 1 : first, INT64_MAX, &ids[1]))
        return fail_usage(error, "'%s' is not the id of a run, nor a range such as 9-11", text);
    condition->number = (int64_t)ids[0];
    condition->last_id = (int64_t)ids[1];
    return ids[0] <= ids[1] || fail_usage(error, "the range %s ends before it begins", text);
}

static bool parse_condition(struct condition *condition, struct error *error)
{
    if (condition->key == SELECT_RUN)
        return parse_ids(condition, error);
    if (condition->key >= SELECT_SINCE) {
        bool is_start = condition->key == SELECT_SINCE || condition->key == SELECT_FROM;
        if (!parse_moment(condition->text, is_start ? DATE_EARLIER : DATE_LATER,
                          &condition->number))
            return fail_usage(
                error,
                "'%s' is neither an age, such as 2h, nor a date and time, such as 2026-03-01T03:10",
                condition->text);
        /* A time that was copied from a list of runs takes in that run. */
        if (condition->key == SELECT_UNTIL && condition->number % MICROSECONDS == 0)
            condition->number += MICROSECONDS - 1;
    }
    return true;
}

bool selector_parse(struct selector *selector, const char *text, struct error *error)
{
    *selector = (struct selector){0};
    for (const char *end = text; end; text = end ? end + 1 : text) {
        size_t key = key_at(text);
        end = strchr(text, ',');
        if (is_last(text)) {
            selector->last = true;
            continue;
        }
        if (key == COUNT_OF(keys))
            return fail_usage(
                error,
                "'%.*s' selects nothing; use last, run=, label=, exe=, host=, since=, until=, from= or to=",
                (int)strcspn(text, ","), text);
        /* A label may have commas in it. */
        while (key == SELECT_LABEL && end && key_at(end + 1) == COUNT_OF(keys) && !is_last(end + 1))
            end = strchr(end + 1, ',');
        text += strlen(keys[key]);
        struct condition condition = {
            .key = (enum selector_key)key,
            .text = xasprintf("%.*s", (int)(end ? (size_t)(end - text) : strlen(text)), text)};
        bool good = parse_condition(&condition, error);
        VEC_PUSH(selector->conditions, condition);
        if (!good)
            return false;
    }
    return true;
}

void selector_deinit(struct selector *selector)
{
    VEC_FOR (condition, selector->conditions)
        free(condition->text);
    free(selector->conditions.items);
}

/* `until` is the run's start, or its end if the selector goes by those. */
static bool holds(const struct condition *condition, const struct profile *profile,
                  const struct run *run, int64_t until)
{
    AUTO_FREE struct text text = {0};
    text_add_clean(&text, condition->text);
    switch (condition->key) {
    case SELECT_RUN:
        return run->id >= condition->number && run->id <= condition->last_id;
    case SELECT_LABEL:
        return strcmp(profile_string(profile, run_version(run)), text.data) == 0 ||
               (!run->label && text.length >= SELECTOR_SHORTEST_BUILD_ID &&
                starts_with(profile_string(profile, run->build_id), text.data));
    case SELECT_EXE:
        return strcmp(profile_string(profile, run->executable), basename(text.data)) == 0;
    case SELECT_HOST:
        return strcmp(profile_string(profile, run->host), text.data) == 0;
    case SELECT_SINCE:
        return until >= condition->number;
    case SELECT_FROM: /* a run with a timeline is cut by the times of its rounds instead */
        return until >= condition->number || !(run->lacks & FACT_ORDER);
    default:
        return run->started <= condition->number;
    }
}

bool selector_takes_all(const struct selector *selector)
{
    return !selector->conditions.count && !selector->last && !selector->highest_id &&
           !selector->version;
}

bool selector_matches(const struct selector *selector, const struct profile *profile,
                      const struct run *run)
{
    unsigned asked = 0, met = 0;
    VEC_FOR (condition, selector->conditions) {
        asked |= 1U << condition->key;
        met |= (unsigned)holds(condition, profile, run,
                               selector->goes_by_ends ? run_end(run) : run->started)
               << condition->key;
    }
    if (selector->version &&
        (strcmp(profile_string(profile, run->executable), selector->executable) != 0 ||
         strcmp(profile_string(profile, run_version(run)), selector->version) != 0))
        return false;
    return asked == met && (!selector->highest_id || run->id <= selector->highest_id);
}

bool selector_window(const struct selector *selector, int64_t *from, int64_t *to)
{
    int64_t earliest = INT64_MAX, latest = INT64_MIN;
    VEC_FOR (condition, selector->conditions) {
        if (condition->key == SELECT_FROM)
            earliest = MIN(earliest, condition->number);
        if (condition->key == SELECT_TO)
            latest = MAX(latest, condition->number);
    }
    *from = earliest == INT64_MAX ? INT64_MIN : earliest;
    *to = latest == INT64_MIN ? INT64_MAX : latest;
    return earliest != INT64_MAX || latest != INT64_MIN;
}

int64_t selector_since(const struct selector *selector)
{
    int64_t earliest = INT64_MAX;
    VEC_FOR (condition, selector->conditions)
        if (condition->key == SELECT_SINCE)
            earliest = MIN(earliest, condition->number);
    return earliest == INT64_MAX ? INT64_MIN : earliest;
}
