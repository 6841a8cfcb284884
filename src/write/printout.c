#include "write/printout.h"

#include "util/parse.h"

#include <inttypes.h>
#include <langinfo.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { SHORTEST_NAME = 8 };

void printout_fit(struct printout *out, int fd)
{
    if (!isatty(fd))
        return;
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM"),
               *columns = getenv("COLUMNS");
    struct winsize window;
    uint64_t width = 80;
    if (ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col)
        width = window.ws_col;
    else if (columns && parse_count(columns, UINT16_MAX, &width))
        width = 80;
    out->width = width;
    out->colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    out->unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void printout_styled(const struct printout *out, const char *style, const char *format, ...)
{
    if (style && out->colour)
        fprintf(out->stream, "\033[%sm", style);
    va_list args;
    va_start(args, format);
    vfprintf(out->stream, format, args);
    va_end(args);
    if (style && out->colour)
        fputs("\033[m", out->stream);
}

void printout_share(const struct printout *out, uint64_t count)
{
    double share = 100.0 * (double)count / (double)out->profile->samples;
    const char *style = share >= 20 ? "31" : share >= 5 ? "33" : count ? NULL : STYLE_FAINT;
    printout_styled(out, style, "%5.1f%%", share);
}

int printout_count_width(const struct printout *out)
{
    return MAX(snprintf(NULL, 0, "%" PRIu64, out->profile->samples), (int)strlen("samples"));
}

/* Moves past one character, and returns its columns. */
static size_t take_character(const char **s)
{
    wchar_t wide;
    size_t length = mbrtowc(&wide, *s, MB_LEN_MAX, &(mbstate_t){0});
    bool decoded = length <= MB_LEN_MAX;
    do
        ++*s;
    while ((**s & 0xc0) == 0x80);
    int columns = decoded ? wcwidth(wide) : 1;
    return columns < 0 ? 1 : (size_t)columns;
}

size_t printout_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += take_character(&text);
    return columns;
}

size_t printout_bytes_within(const char *line, size_t columns)
{
    const char *end = line;
    for (size_t used = 0; *end && *end != '\n';) {
        const char *next = end, *style_end = *end == '\033' ? strchr(end, 'm') : NULL;
        if (style_end)
            next = style_end + 1;
        else if ((used += take_character(&next)) > columns)
            break;
        end = next;
    }
    return (size_t)(end - line);
}

void printout_name(const struct printout *out, const char *style, const char *name, size_t used)
{
    size_t room = out->width > used + SHORTEST_NAME ? out->width - used : SHORTEST_NAME;
    size_t columns = out->width ? printout_columns(name) : 0;
    if (columns <= room) {
        printout_styled(out, style, "%s", name);
        return;
    }
    /* The end says most: the function's own name, and its file and line. */
    const char *gap = out->unicode ? "…" : "...", *head = name;
    room -= out->unicode ? 1 : 3;
    size_t shown = 0;
    while (shown + 2 <= room / 3)
        shown += take_character(&head);
    const char *tail = head;
    while (columns > room)
        columns -= take_character(&tail);
    printout_styled(out, style, "%.*s%s%s", (int)(head - name), name, gap, tail);
}

/* Names are valid UTF-8 with no control characters. */
static void printout_json_string(const struct printout *out, const char *string)
{
    fputc('"', out->stream);
    for (size_t plain; *string; string += plain) {
        if (*string == '"' || *string == '\\')
            fputc('\\', out->stream);
        plain = 1 + strcspn(string + 1, "\"\\");
        fwrite(string, 1, plain, out->stream);
    }
    fputc('"', out->stream);
}

void printout_json_frame(const struct printout *out, uint32_t id)
{
    const struct frame *frame = profile_frame(out->profile, id);
    fputs("\"name\":", out->stream);
    printout_json_string(out, profile_string(out->profile, frame->name));
    if (!frame->file)
        return;
    fputs(",\"file\":", out->stream);
    printout_json_string(out, profile_string(out->profile, frame->file));
    fprintf(out->stream, ",\"line\":%u", frame->line);
}
