#include "read/escapes.h"

#include "read/syntax.h"

#include <stdlib.h>

/* rsyslog writes a control character as # and three octal digits. */
#define LINE_END "#012"
#define TAB "#011"
enum { ESCAPE_LENGTH = 4, LONGEST_HEADER = 250 };

static void start_splitting(struct escapes *escapes, const struct line *line)
{
    if (!strstr(line->text, LINE_END) && !strstr(line->text, TAB))
        return;
    const char *tag_end = strstr(line->text, ": ");
    if (!tag_end || tag_end > strchr(line->text, '#') || tag_end - line->text > LONGEST_HEADER ||
        !looks_like_log(line->text))
        return;
    escapes->joined = *line;
    escapes->rest = tag_end + strlen(": ");
    escapes->header_length = (size_t)(escapes->rest - line->text);
}

/* Each piece gets the message's header, as if the log had had a line for it. */
static void next_piece(struct escapes *escapes, struct line *line)
{
    struct text *piece = &escapes->piece;
    text_cut(piece, 0);
    text_append(piece, escapes->joined.text, escapes->header_length);
    const char *s = escapes->rest;
    while (*s && !starts_with(s, LINE_END)) {
        bool is_tab = starts_with(s, TAB);
        size_t length = is_tab ? ESCAPE_LENGTH : 1 + strcspn(s + 1, "#");
        text_append(piece, is_tab ? "\t" : s, is_tab ? 1 : length);
        s += length;
    }
    escapes->rest = *s ? s + ESCAPE_LENGTH : NULL;
    *line = escapes->joined;
    escapes->joined.gap = 0;
    line->width = line->indent + piece->length;
    text_cut(piece, span_trim(SPAN(piece->data, piece->data + piece->length)).length);
    line->text = piece->data;
    line->length = piece->length;
}

/* They can be around each line, or around the whole dump. A fence on a line of its own stays. */
static void drop_backticks(struct escapes *escapes, struct line *line)
{
    if (is_fence(line->text)) {
        escapes->is_in_backticks = false;
        return;
    }
    /* DTrace's module`function can have been cut before its backtick. */
    if (*line->text == '`' && (line->gap || !escapes->after_word || ends_with(line->text, "`"))) {
        line_advance(line, strspn(line->text, "`"));
        escapes->is_in_backticks = line->length > 0;
    }
    if (escapes->is_in_backticks && line->text[line->length - 1] == '`') {
        while (line->length && strchr("`" BLANKS, line->text[line->length - 1]))
            line->text[--line->length] = '\0';
        escapes->is_in_backticks = false;
    }
}

bool escapes_undo(struct escapes *escapes, struct line *line)
{
    if (!escapes->rest && strchr(line->text, '#'))
        start_splitting(escapes, line);
    if (escapes->rest)
        next_piece(escapes, line);
    if (*line->text == '`' || escapes->is_in_backticks)
        drop_backticks(escapes, line);
    escapes->after_word =
        line->length && line->text[line->length - 1] != ':' && !strchr(line->text, ' ');
    return line->length > 0;
}

void escapes_deinit(struct escapes *escapes)
{
    free(escapes->piece.data);
}
