#include "write/stalls.h"

#include "diagnosis/diagnose.h"
#include "util/clock.h"
#include "write/phrases.h"
#include "write/why.h"

#include <inttypes.h>

enum { MICROSECONDS_IN_MILLISECOND = 1000, INDENT = 2 };

void stall_describe(struct text *text, const struct incident *stall, const char *reason)
{
    text_printf(
        text, "%s  %7s  %s", spell_date(stall->began).text,
        phrase_duration(MIN(stall->ended - stall->began, INT64_MAX / MICROSECOND) * MICROSECOND)
            .text,
        reason);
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

char *stall_source(const struct profile *profile, const struct incident *stall, const char *store,
                   struct stall_runs runs)
{
    struct text source = {0};
    text_printf(&source, "%s%s@run=%" PRId64, *store == '-' ? "./" : "", store, runs.lowest_id);
    if (runs.highest_id != runs.lowest_id)
        text_printf(&source, "-%" PRId64, runs.highest_id);
    if (runs.has_other_runs) {
        add_name(&source, "exe", profile_string(profile, runs.first->executable));
        add_name(&source, "host", profile_string(profile, runs.first->host));
    }
    bool cuts_first = !(runs.first->lacks & FACT_ORDER),
         cuts_last = !(runs.last->lacks & FACT_ORDER);
    if (cuts_first || runs.has_other_runs)
        text_printf(&source, ",from=%s",
                    spell_instant(cuts_first ? stall->began : runs.first->started).text);
    if (cuts_last || runs.has_other_runs)
        text_printf(&source, ",to=%s",
                    spell_instant(stall->ended + MICROSECONDS_IN_MILLISECOND - 1).text);
    return source.data;
}

/* The words and the source share one line, unless that would be wider than the terminal. */
void stall_write_line(const struct printout *out, const struct incident *stall, const char *reason)
{
    AUTO_FREE struct text words = {0}, source = {0};
    stall_describe(&words, stall, reason);
    add_quoted(&source, profile_string(out->profile, stall->source));
    size_t width = out->terminal.width;
    if (!stall->source) {
        fprintf(out->stream, "%s\n", words.data);
        return;
    }
    if (!width || terminal_columns(words.data) + 2 + terminal_columns(source.data) <= width) {
        fprintf(out->stream, "%s  %s\n", words.data, source.data);
        return;
    }
    size_t indent = 0;
    for (const char *rest = words.data; *rest; rest += strspn(rest, " "), indent = INDENT) {
        int length = printout_row_length(rest, width - MIN(indent, width));
        fprintf(out->stream, "%*s%.*s\n", (int)indent, "", length, rest);
        rest += length;
    }
    /* The SOURCE is never broken, so that it can be pasted. */
    fprintf(out->stream, "%*s%s\n", INDENT, "", source.data);
}

void write_stalls(const struct printout *out)
{
    VEC_FOR (stall, out->profile->incidents) {
        if (out->as_json) {
            CLEANUP(diagnosis_deinit)
            struct diagnosis diagnosis =
                diagnose(out->stalls[stall - out->profile->incidents.items]);
            why_write_json(out->stream, &diagnosis, out->profile, stall);
            continue;
        }
        stall_write_line(out, stall, profile_string(out->profile, stall->reason));
        for (const char *rest = profile_string(out->profile, stall->output); *rest;) {
            int length = (int)strcspn(rest, "\n");
            fprintf(out->stream, "    %.*s\n", length, rest);
            rest += length + (rest[length] != '\0');
        }
    }
}
