#include "write/stalls.h"

#include "util/clock.h"
#include "write/phrases.h"

#include <inttypes.h>

enum { MICROSECONDS_IN_MILLISECOND = 1000 };

void stall_describe(struct text *text, const struct profile *profile, const struct incident *stall)
{
    text_printf(
        text, "%s  %7s  %s", spell_date(stall->began).text,
        phrase_duration(MIN(stall->ended - stall->began, INT64_MAX / MICROSECOND) * MICROSECOND)
            .text,
        profile_string(profile, stall->reason));
}

static void add_quoted(struct text *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    if (!word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    AUTO_FREE struct text quoted = {0};
    for (text_add_char(&quoted, '\''); *word; word++)
        text_append(&quoted, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add_char(&quoted, '\'');
    text_add_clean(text, quoted.data);
}

/* A selector cannot spell a name with a comma. */
static void add_name(struct text *source, const char *key, const char *name)
{
    if (*name && !strchr(name, ','))
        text_printf(source, ",%s=%s", key, name);
}

void stall_add_line(struct text *text, const struct profile *profile, const struct incident *stall,
                    const char *store, struct stall_runs runs)
{
    AUTO_FREE struct text source = {0};
    text_printf(&source, "%s%s@run=%" PRId64, *store == '-' ? "./" : "", store, runs.lowest_id);
    if (runs.highest_id != runs.lowest_id)
        text_printf(&source, "-%" PRId64, runs.highest_id);
    if (runs.has_strangers) {
        add_name(&source, "exe", profile_string(profile, runs.first->executable));
        add_name(&source, "host", profile_string(profile, runs.first->host));
    }
    bool cuts_first = !(runs.first->lacks & FACT_ORDER),
         cuts_last = !(runs.last->lacks & FACT_ORDER);
    if (cuts_first || runs.has_strangers)
        text_printf(&source, ",from=%s",
                    spell_instant(cuts_first ? stall->began : runs.first->started).text);
    if (cuts_last || runs.has_strangers)
        text_printf(&source, ",to=%s",
                    spell_instant(stall->ended + MICROSECONDS_IN_MILLISECOND - 1).text);
    stall_describe(text, profile, stall);
    text_add(text, "  ");
    add_quoted(text, source.data);
    text_add_char(text, '\n');
}
