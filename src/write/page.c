#include "write/page.h"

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

void page_fit(struct page *page, int fd)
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
    page->width = width;
    page->colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    page->unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void page_print(const struct page *page, const char *style, const char *format, ...)
{
    if (style && page->colour)
        fprintf(page->stream, "\033[%sm", style);
    va_list args;
    va_start(args, format);
    vfprintf(page->stream, format, args);
    va_end(args);
    if (style && page->colour)
        fputs("\033[m", page->stream);
}

void page_share(const struct page *page, uint64_t count)
{
    double share = 100.0 * (double)count / (double)page->profile->samples;
    const char *style = share >= 20 ? "31" : share >= 5 ? "33" : count ? NULL : STYLE_FAINT;
    page_print(page, style, "%5.1f%%", share);
}

int page_count_width(const struct page *page)
{
    return MAX(snprintf(NULL, 0, "%" PRIu64, page->profile->samples), (int)strlen("samples"));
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

size_t page_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += take_character(&text);
    return columns;
}

size_t page_bytes_within(const char *line, size_t columns)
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

void page_name(const struct page *page, const char *style, const char *name, size_t used)
{
    size_t room = page->width > used + SHORTEST_NAME ? page->width - used : SHORTEST_NAME;
    size_t columns = page->width ? page_columns(name) : 0;
    if (columns <= room) {
        page_print(page, style, "%s", name);
        return;
    }
    /* The end says most: the function's own name, and its file and line. */
    const char *gap = page->unicode ? "…" : "...", *head = name;
    room -= page->unicode ? 1 : 3;
    size_t shown = 0;
    while (shown + 2 <= room / 3)
        shown += take_character(&head);
    const char *tail = head;
    while (columns > room)
        columns -= take_character(&tail);
    page_print(page, style, "%.*s%s%s", (int)(head - name), name, gap, tail);
}

/* Names are valid UTF-8 with no control characters. */
static void page_json_string(const struct page *page, const char *string)
{
    fputc('"', page->stream);
    for (size_t plain; *string; string += plain) {
        if (*string == '"' || *string == '\\')
            fputc('\\', page->stream);
        plain = 1 + strcspn(string + 1, "\"\\");
        fwrite(string, 1, plain, page->stream);
    }
    fputc('"', page->stream);
}

void page_json_frame(const struct page *page, uint32_t id)
{
    const struct frame *frame = profile_frame(page->profile, id);
    fputs("\"name\":", page->stream);
    page_json_string(page, profile_string(page->profile, frame->name));
    if (!frame->file)
        return;
    fputs(",\"file\":", page->stream);
    page_json_string(page, profile_string(page->profile, frame->file));
    fprintf(page->stream, ",\"line\":%u", frame->line);
}
