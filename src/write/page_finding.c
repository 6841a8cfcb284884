/* What the formats `why` and `waits` say, as HTML. */
#include "write/page.h"

#include "profile/subset.h"
#include "write/markup.h"
#include "write/writers.h"

#include <stdlib.h>

/* The caller frees the text. */
static char *text_of(void (*write)(const struct printout *), const struct profile *profile,
                     uint64_t least)
{
    char *text = NULL;
    size_t size;
    struct printout plain = {.profile = profile,
                             .least = least,
                             .stream = open_memstream(&text, &size),
                             .terminal = {.width = 170, .unicode = true}};
    if (!plain.stream)
        out_of_memory();
    write(&plain);
    fclose(plain.stream);
    return text;
}

static size_t count_runs_with(const struct profile *profile, unsigned facts)
{
    size_t count = 0;
    VEC_FOR (run, profile->runs)
        count += !(run->lacks & facts);
    return count;
}

/* A run that knows less would take what it lacks from all others. Returns a new profile without
 * such runs, or NULL if the whole serves as well. */
static struct profile *best_known_runs(const struct profile *profile)
{
    static const unsigned wanted[] = {FACT_WAITS | FACT_ROUNDS, FACT_ROUNDS};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        size_t count = count_runs_with(profile, wanted[i]);
        if (count == profile->runs.count)
            return NULL;
        struct profile *part = count ? profile_of_runs_with(profile, wanted[i]) : NULL;
        if (part && part->samples)
            return part;
        profile_destroy(part);
    }
    return NULL;
}

/* Says so if `shown` is not all that was sampled. */
static void write_caveats(const struct printout *out, const struct profile *shown)
{
    AUTO_FREE struct text text = {0};
    if (out->origin.filters)
        text_printf(&text, "Only of the samples that %s keeps", out->origin.filters);
    if (shown != out->profile)
        text_printf(&text, "%s the %zu of %zu runs that can tell most",
                    text.length ? ", in" : "Only of", shown->runs.count, out->profile->runs.count);
    if (!text.length)
        return;
    text_add(&text, ":");
    markup_element(out->stream, "p", "caveat", text.data);
}

/* An indented line has a label, which may be blank, and after two spaces or more its text. */
static void write_remark(FILE *stream, char *line)
{
    char *label = line + 2, *gap = strstr(label, "  ");
    const char *text = gap ? gap + strspn(gap, " ") : label;
    if (gap)
        *gap = '\0';
    fputs("<div class=\"remark\">", stream);
    markup_element(stream, "b", NULL, gap ? label : "");
    markup_element(stream, "span", NULL, text);
    fputs("</div>\n", stream);
}

void page_write_finding(const struct printout *out)
{
    AUTO_PROFILE struct profile *part = best_known_runs(out->profile);
    const struct profile *shown = part ? part : out->profile;
    write_caveats(out, shown);
    AUTO_FREE char *text = text_of(write_why, shown, 0);
    char *rest = text;
    bool follows_gap = false;
    for (char *line; (line = strsep(&rest, "\n")); follows_gap = !*line)
        if (starts_with(line, "  "))
            write_remark(out->stream, line);
        else if (*line)
            markup_element(out->stream, line == text ? "h2" : follows_gap ? "h3" : "p", NULL, line);
}

static bool has_sleepers(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_count(profile, id) && profile_tally(profile, id)->context.state > STATE_RUNNING)
            return true;
    return false;
}

void page_write_wait_details(const struct printout *out)
{
    AUTO_PROFILE struct profile *part = best_known_runs(out->profile);
    const struct profile *shown = part ? part : out->profile;
    if ((profile_lacks(shown) & FACT_WAITS) || !has_sleepers(shown))
        return;
    AUTO_FREE char *text = text_of(write_waits, shown, out->least);
    fputs("<details id=\"wait-details\">\n"
          "<summary>The waits of the whole time as text, with whole stacks</summary>\n",
          out->stream);
    write_caveats(out, shown);
    markup_element(out->stream, "pre", NULL, text);
    fputs("</details>\n", out->stream);
}
