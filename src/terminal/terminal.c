#include "terminal/terminal.h"

#include "util/parse.h"

#include <langinfo.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { USUAL_WIDTH = 80, USUAL_ROWS = 24 };

struct terminal terminal_at(int fd)
{
    if (!isatty(fd))
        return (struct terminal){0};
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM"),
               *columns = getenv("COLUMNS");
    struct winsize window = {0};
    ioctl(fd, TIOCGWINSZ, &window);
    uint64_t width = window.ws_col;
    if (!width && (!columns || parse_count(columns, UINT16_MAX, &width) || !width))
        width = USUAL_WIDTH;
    bool dumb = kind && strcmp(kind, "dumb") == 0;
    return (struct terminal){.width = width,
                             .rows = window.ws_row ? window.ws_row : USUAL_ROWS,
                             .moves_cursor = !dumb,
                             .colour = !dumb && !(no_colour && *no_colour),
                             .unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0};
}

size_t terminal_take_character(const char **text)
{
    wchar_t wide;
    size_t length = mbrtowc(&wide, *text, MB_LEN_MAX, &(mbstate_t){0});
    bool decoded = length <= MB_LEN_MAX;
    do
        ++*text;
    while ((**text & 0xc0) == 0x80);
    int columns = decoded ? wcwidth(wide) : 1;
    return columns < 0 ? 1 : (size_t)columns;
}

size_t terminal_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += terminal_take_character(&text);
    return columns;
}

size_t terminal_bytes_within(const char *line, size_t columns)
{
    const char *end = line;
    for (size_t used = 0; *end && *end != '\n';) {
        const char *next = end, *style_end = *end == '\033' ? strchr(end, 'm') : NULL;
        if (style_end)
            next = style_end + 1;
        else if ((used += terminal_take_character(&next)) > columns)
            break;
        end = next;
    }
    return (size_t)(end - line);
}
