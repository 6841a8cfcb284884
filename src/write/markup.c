#include "write/markup.h"

#include "web-files.h"

#include <math.h>

static uint32_t blend(uint32_t from, uint32_t to, uint32_t part)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8)
        colour |= ((from >> shift & 0xff) * (255 - part) + (to >> shift & 0xff) * part) / 255
                  << shift;
    return colour;
}

uint32_t markup_colour(const char *name, bool waiting)
{
    uint32_t hash = intern_hash(name, strlen(name)), part = hash & 0xff;
    if (*name == '[' && ends_with(name, "]") && !ends_with(name, KERNEL_MARK) &&
        strcmp(name, "[running]") != 0)
        return 0xc4c4c4;
    uint32_t colour = ends_with(name, KERNEL_MARK) ? blend(0x7cc47f, 0xa9d68b, part)
                      : waiting                    ? blend(0x7fb0ea, 0x9fd0e6, part)
                                                   : blend(0xf2825a, 0xf7c154, part);
    return blend(colour, 0xffffff, hash >> 8 & 0x1f);
}

void markup_text(FILE *stream, const char *text, size_t length)
{
    for (; length && *text; text++, length--)
        if (strchr("<>&\"", *text))
            fputs(*text == '<'   ? "&lt;"
                  : *text == '>' ? "&gt;"
                  : *text == '&' ? "&amp;"
                                 : "&quot;",
                  stream);
        else
            fputc(*text, stream);
}

void markup_element(FILE *stream, const char *tag, const char *class, const char *text)
{
    fprintf(stream, class ? "<%s class=\"%s\">" : "<%s>", tag, class);
    markup_text(stream, text, strlen(text));
    fprintf(stream, "</%s>\n", tag);
}

uint32_t markup_colour_of_change(double before, double after)
{
    double strength = fabs(after - before) / (MAX(before, after) + 2 * sqrt(before + after));
    uint32_t fade = (uint32_t)(226 - 150 * strength), hold = (uint32_t)(226 + 24 * strength);
    return after > before ? hold << 16 | fade << 8 | fade
                          : fade << 16 | (fade + hold) / 2 << 8 | hold;
}

void markup_title(const struct profile *profile, struct text *title)
{
    struct run common = profile->runs.count ? profile->runs.items[0] : (struct run){0};
    VEC_FOR (run, profile->runs) {
        common.executable = run->executable == common.executable ? common.executable : NO_STRING;
        common.host = run->host == common.host ? common.host : NO_STRING;
    }
    text_add(title, common.executable ? profile_string(profile, common.executable) : "Stacks");
    if (common.executable && common.host)
        text_printf(title, " on %s", profile_string(profile, common.host));
}
