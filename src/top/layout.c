#include "top/layout.h"

#include "top/screen.h"

#include <stdlib.h>

/* A terminal with fewer rows gets no line of keys, no gaps, and only the header's first line. */
enum { ROOMY_ROWS = 12 };

/* Each points to the start of a line in a longer text. */
typedef VEC(const char *) line_list;

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* Replaces `plain` with the line, less its styles. */
static void copy_plain(struct text *plain, const char *line)
{
    text_cut(plain, 0);
    while (*line && *line != '\n') {
        size_t length = strcspn(line, "\033\n");
        text_append(plain, line, length);
        line += length;
        if (*line == '\033')
            line = strchr(line, 'm') + 1;
    }
}

/* The lines that have the text; or all lines of each paragraph that has it. */
static line_list find_lines(const char *page, const char *wanted, bool by_paragraph)
{
    line_list lines = {0};
    AUTO_FREE struct text plain = {0};
    size_t kept = 0;
    bool is_found = false;
    for (const char *line = page; *line; line = next_line(line)) {
        VEC_PUSH(lines, line);
        if (*wanted)
            copy_plain(&plain, line);
        is_found = is_found || !*wanted || strcasestr(plain.data, wanted);
        if (by_paragraph && *line != '\n' && *next_line(line))
            continue;
        kept = lines.count = is_found ? lines.count : kept;
        is_found = false;
    }
    return lines;
}

static void highlight(size_t row, const char *line, const struct controls *controls)
{
    AUTO_FREE struct text plain = {0};
    copy_plain(&plain, line);
    size_t skipped = controls->first_column, length = strlen(controls->search), column = 0;
    const char *counted = plain.data;
    for (const char *found; length && (found = strcasestr(counted, controls->search));) {
        while (counted < found)
            column += terminal_take_character(&counted);
        size_t start = MAX(column, skipped);
        while (counted < found + length)
            column += terminal_take_character(&counted);
        if (column > start)
            screen_highlight(row, start - skipped, column - start);
    }
}

/* The finding's first line is a sentence, whose end must not be lost. Returns the next row. */
static size_t draw_finding(const char *finding, size_t row, size_t end, struct terminal terminal)
{
    AUTO_FREE struct text sentence = {0};
    copy_plain(&sentence, finding);
    for (const char *rest = sentence.data; *rest && row < end; rest += *rest == ' ') {
        size_t length = terminal_bytes_within(rest, terminal.width);
        const char *gap = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        length = gap ? (size_t)(gap - rest) : length;
        AUTO_FREE char *part =
            xasprintf("%s%.*s", terminal.colour ? "\033[1m" : "", (int)length, rest);
        screen_write(row++, part, 0);
        rest += length;
    }
    for (const char *line = next_line(finding); *line && row < end; line = next_line(line))
        screen_write(row++, line, 0);
    return row;
}

/* Returns the next row. */
static size_t draw_header(const struct picture *picture, struct terminal terminal)
{
    bool is_roomy = terminal.rows >= ROOMY_ROWS;
    size_t row = 0;
    for (const char *line = picture->header; *line && (is_roomy || !row); line = next_line(line))
        screen_write(row++, line, 0);
    row = draw_finding(picture->finding, row, row + MAX(terminal.rows / 4, 1), terminal);
    return row + is_roomy;
}

static void draw_title(size_t row, const struct picture *picture, const struct controls *controls,
                       size_t line_count, struct terminal terminal)
{
    AUTO_FREE struct text title = {0};
    text_printf(&title, "%s%s", controls->is_paused ? "Paused. " : "", picture->title);
    if (controls->visible_rows && line_count > controls->visible_rows)
        text_printf(&title, ", lines %zu-%zu of %zu", controls->first_row + 1,
                    controls->first_row + controls->visible_rows, line_count);
    if (controls->is_typing || *controls->search) {
        text_add(&title, "  /");
        text_add_clean(&title, controls->search);
        text_add(&title, controls->is_typing ? "_" : "  (Esc shows all)");
    }
    screen_write(row, title.data, 0);
    if (title.length)
        screen_highlight(row, 0, terminal.width);
}

/* Scrolling ends where the last line, or the end of the widest one in sight, has come into it. */
static void keep_within(struct controls *controls, const line_list *lines, size_t width)
{
    size_t rows = MIN(controls->visible_rows, lines->count), widest = 0;
    controls->first_row = MIN(controls->first_row, lines->count - rows);
    AUTO_FREE struct text plain = {0};
    for (size_t i = 0; lines->items && i < rows; i++) {
        copy_plain(&plain, lines->items[controls->first_row + i]);
        widest = MAX(widest, terminal_columns(plain.data));
    }
    controls->first_column = MIN(controls->first_column, widest - MIN(widest, width));
}

void layout_draw(const struct picture *picture, struct controls *controls)
{
    struct terminal terminal = screen_terminal();
    screen_erase();
    size_t title_row = draw_header(picture, terminal), row = title_row + 1 + picture->has_heading,
           end = terminal.rows - (terminal.rows >= ROOMY_ROWS);
    AUTO_FREE line_list lines =
        find_lines(picture->has_heading ? next_line(picture->page) : picture->page,
                   controls->shows_help ? "" : controls->search, picture->by_paragraph);
    controls->visible_rows = end - MIN(row, end);
    keep_within(controls, &lines, terminal.width);

    draw_title(title_row, picture, controls, lines.count, terminal);
    if (picture->has_heading)
        screen_write(title_row + 1, picture->page, controls->first_column);
    if (!lines.count && *controls->search)
        screen_write(row, "Nothing here has that text.", 0);
    for (size_t i = controls->first_row; i < lines.count && row < end; i++, row++) {
        screen_write(row, lines.items[i], controls->first_column);
        highlight(row, lines.items[i], controls);
    }
    AUTO_FREE char *hint =
        xasprintf("%s%s", terminal.colour ? "\033[2m" : "", controls_hint(terminal.width));
    screen_write(end, hint, 0);
    screen_show();
}
