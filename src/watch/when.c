#include "watch/when.h"

#include "profile/activity.h"
#include "util/parse.h"
#include "util/regex.h"
#include "util/text.h"

#include <stdlib.h>

#define BLANKS " \t\r\n"
#define FORMS "auto, ACTIVITY>N, active>N or stack:REGEX>N, perhaps with ' for TIME'"

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool read_subject(struct when *when, const char *subject, struct error *error)
{
    if (starts_with(subject, "stack:")) {
        subject += strlen("stack:");
        when->frame = *subject ? regex_create(subject, error) : NULL;
        return when->frame || (!*subject && fail_usage(error, "the regex after stack: is missing"));
    }
    if (strcmp(subject, "active") == 0)
        when->activities = ~(1U << ACTIVITY_IDLE);
    for (enum activity activity = ACTIVITY_CPU; (int)activity < ACTIVITY_COUNT; activity++)
        if (strcmp(subject, activity_names[activity]) == 0)
            when->activities = activity_bits(activity);
    return when->activities ||
           fail_usage(
               error,
               "'%s' is no activity; choose from active, cpu, queued, running, lock, disk, network, wait, idle",
               subject);
}

/* A regex can have both a > and a " for " in it, so the reading begins at the end. */
static bool read_when(struct when *when, char *text, struct error *error)
{
    char *sign = strrchr(text, '>'), *last = sign ? sign + 1 : text,
         *length = strstr(last, " for ");
    if (length) {
        *length = '\0';
        length = trim(length + strlen(" for "));
        if (parse_time(length, &when->length))
            return fail_usage(
                error, "'%s' is not a time; give seconds (0.5), or a unit of ms s m h", length);
    }
    last = trim(last);
    when->is_auto = !sign && strcmp(last, "auto") == 0;
    if (!sign)
        return when->is_auto ||
               fail_usage(error, "'%s' is no condition; write " FORMS ", in quotes", when->text);
    /* Threads are whole, so more than 0.9 is the same as more than 0. */
    double most;
    if (strchr(last, '%') || !parse_percent(last, &most) || most > UINT32_MAX)
        return fail_usage(error, "'%s' is not a number of threads; write " FORMS, last);
    when->most = (uint64_t)most;
    *sign = '\0';
    return read_subject(when, trim(text), error);
}

bool when_add(when_list *list, const char *text, struct error *error)
{
    if (list->count == MOST_CONDITIONS)
        return fail_usage(error, "there are more than the limit of %d conditions", MOST_CONDITIONS);
    AUTO_FREE char *copy = xstrdup(text);
    struct when when = {.text = text};
    if (!read_when(&when, copy, error))
        return false;
    VEC_PUSH(*list, when);
    return true;
}

void when_list_deinit(when_list *list)
{
    VEC_FOR (when, *list)
        regex_destroy(when->frame);
    free(list->items);
}
