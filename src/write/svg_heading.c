#include "write/svg_heading.h"

#include "write/markup.h"
#include "write/phrases.h"

#include <inttypes.h>
#include <stdlib.h>

/* In pixels. TITLE, LINE and KEYS are the heights of the title, of a note and of the legend. */
enum { MARGIN = 10, TITLE = 26, LINE = 17, KEYS = 30, KEY_WIDTH = 72 };

static void spell_idle(const struct printout *out, struct text *lines)
{
    const struct comparison *comparison = out->comparisons;
    struct spelled amounts[SIDES];
    for (enum side side = BASE; side < SIDES; side++)
        amounts[side] =
            spell_amount((double)out->idle[side] /
                         (double)(comparison->basis == PER_SAMPLE ? 1 : comparison->rounds[side]));
    text_printf(lines, "Idle %s are left out: %s before, %s after. --activity idle shows them.\n",
                comparison->basis == PER_SAMPLE ? "samples" : "threads",
                out->idle[BASE] ? amounts[BASE].text : "0",
                out->idle[NEW] ? amounts[NEW].text : "0");
}

/* Appends the notes under the title. Each ends with a newline. */
static void spell_notes(const struct printout *out, struct text *lines)
{
    const struct profile *profile = out->profile;
    const struct comparison *comparison = out->comparisons;
    if (comparison) {
        text_printf(lines, "A box is as wide as both sides together.%s\n",
                    comparison_scale(comparison) == 1 ? "" : " Counts before are scaled.");
        text_printf(lines, "Its number is the change in %s.\n",
                    comparison->basis == PER_SAMPLE ? "its share of the samples, in points"
                    : comparison->basis == PER_RUN  ? "thread-seconds a run"
                                                    : "the threads that are there, on average");
        if (out->idle[BASE] || out->idle[NEW])
            spell_idle(out, lines);
    } else {
        text_printf(lines, "%" PRIu64 " sample%s", profile->samples, plural(profile->samples));
        if (profile->rounds && !(profile_lacks(profile) & FACT_ROUNDS))
            text_printf(lines, " in %" PRIu64 " round%s", profile->rounds, plural(profile->rounds));
        text_add(lines, "\n");
    }
    if (out->origin.filters)
        text_printf(lines, "Filters: %s\n", out->origin.filters);
    if (out->least > 1)
        text_printf(lines, "--min hides what has under %" PRIu64 " samples.\n", out->least);
}

size_t svg_heading_height(const struct printout *out)
{
    AUTO_FREE struct text lines = {0};
    spell_notes(out, &lines);
    size_t height = TITLE + KEYS;
    for (size_t i = 0; i < lines.length; i++)
        height += lines.data[i] == '\n' ? LINE : 0;
    return height;
}

/* A line cannot wrap, so in a narrow window its letters shrink. */
static void write_line(FILE *stream, const char *class, size_t y, int size, const char *line)
{
    fprintf(stream, "<text class=\"%s\" x=\"%d\" y=\"%zu\" style=\"font-size: min(%dpx, %.2fvw)\">",
            class, MARGIN, y, size, (size > 12 ? 145.0 : 175.0) / (double)strlen(line));
    markup_text(stream, line, strlen(line));
    fputs("</text>\n", stream);
}

static void write_key(FILE *stream, int place, size_t y, uint32_t colour, const char *meaning)
{
    int x = MARGIN + KEY_WIDTH * place;
    fprintf(stream,
            "<rect x=\"%d\" y=\"%zu\" width=\"12\" height=\"12\" fill=\"#%06x\"/>"
            "<text x=\"%d\" y=\"%zu\">%s</text>\n",
            x, y - 10, colour, x + 16, y, meaning);
}

void svg_write_heading(const struct printout *out, bool has_kernel)
{
    const struct comparison *comparison = out->comparisons;
    FILE *stream = out->stream;
    AUTO_FREE struct text title = {0}, lines = {0};
    if (comparison)
        text_printf(&title, "From %s to %s", comparison->names[BASE], comparison->names[NEW]);
    else
        markup_title(out->profile, &title);
    fprintf(stream, "<g id=\"heading\"><rect class=\"paper\" width=\"100%%\" height=\"%zu\"/>\n",
            svg_heading_height(out));
    write_line(stream, "title", TITLE - 2, 17, title.data);

    size_t y = TITLE + LINE;
    spell_notes(out, &lines);
    char *rest = lines.data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line; y += LINE)
        write_line(stream, "note", y, 12, line);

    int keys = 0;
    y += 3;
    if (comparison) {
        write_key(stream, keys++, y, markup_colour_of_change(10, 100), "more");
        write_key(stream, keys++, y, markup_colour_of_change(100, 10), "less");
    } else if (!(profile_lacks(out->profile) & FACT_STATES)) {
        write_key(stream, keys++, y, 0xf5a358, "running");
        write_key(stream, keys++, y, 0x8fc0e8, "waiting");
    }
    if (!comparison && has_kernel)
        write_key(stream, keys, y, 0x92cd85, "kernel");
    fputs("</g>\n", stream);
}
