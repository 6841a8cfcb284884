#include "read/syntax.h"

#include <ctype.h>

bool starts_with_any(const char *s, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (**prefixes == *s && starts_with(s, *prefixes))
            return true;
    return false;
}

const char *find_last(const char *s, const char *part)
{
    const char *last = NULL;
    for (; (s = strstr(s, part)); s++)
        last = s;
    return last;
}

const char *after_frame_number(const char *line, uint64_t *number)
{
    if (line[0] != '#' || line[1] < '0' || line[1] > '9')
        return NULL;
    line++;
    if (!scan_number(&line, 10, number) || (*line != ' ' && *line != '\t'))
        return NULL;
    line = skip_blanks(line);
    /* BuildKit puts a step's number and its seconds before each line, as in "#12 0.021". */
    return *line >= '0' && *line <= '9' && line[1] != 'x' && line[strspn(line, DIGITS)] == '.'
               ? NULL
               : line;
}

/* Takes ":12" off the end. */
static bool pop_number(struct span *span, uint64_t *number)
{
    size_t end = span->length;
    while (end > 0 && isdigit((unsigned char)span->start[end - 1]))
        end--;
    if (end < 2 || end == span->length || span->length - end > 9 || span->start[end - 1] != ':')
        return false;
    *number = 0;
    for (size_t i = end; i < span->length; i++)
        *number = *number * 10 + (uint64_t)(span->start[i] - '0');
    span->length = end - 1;
    return true;
}

bool parse_location(struct span span, struct frame_text *frame)
{
    if (!pop_number(&span, &frame->line))
        return false;
    pop_number(&span, &frame->line);
    frame->file = span;
    return true;
}

struct span without_offset(struct span name)
{
    size_t end = name.length;
    while (end > 0 && isxdigit((unsigned char)name.start[end - 1]))
        end--;
    if (end > 3 && end < name.length && memcmp(name.start + end - 3, "+0x", 3) == 0)
        name.length = end - 3;
    return name;
}

const char *find_last_group(struct span span)
{
    const char *open = span.start + span.length;
    if (!span.length || open[-1] != ')')
        return NULL;
    for (long depth = 0; open > span.start;) {
        open--;
        depth += (*open == ')') - (*open == '(');
        if (!depth)
            return open;
    }
    return NULL;
}

static bool span_has(struct span span, const char *part)
{
    return memmem(span.start, span.length, part, strlen(part)) != NULL;
}

struct span pop_group(struct span *span, const char *mark)
{
    const char *open = find_last_group(*span), *end = span->start + span->length;
    if (!open || (open > span->start && !is_blank(open[-1])) || !span_has(SPAN(open, end), mark))
        return span_of("");
    *span = span_trim(SPAN(span->start, open));
    return SPAN(open + 1, end - 1);
}

struct span span_trim(struct span span)
{
    for (; span.length && strchr(BLANKS, *span.start); span.length--)
        span.start++;
    while (span.length && strchr(BLANKS, span.start[span.length - 1]))
        span.length--;
    return span;
}

bool has_open_bracket(const char *s)
{
    long round = 0, angle = 0;
    for (const char *c = s; *c; c++) {
        if (*c == 'o' && starts_with(c, "operator"))
            c += 7 + strspn(c + 8, "<>=-");
        else if (*c == '(' || *c == ')')
            round += *c == '(' ? 1 : -1;
        else if (*c == '<' || *c == '>')
            angle += *c == '<' ? 1 : -1;
    }
    return round > 0 || angle > 0;
}

/* In the pattern, 9 is any digit. */
static bool matches_digits(const char *s, const char *pattern)
{
    for (; *pattern; s++, pattern++)
        if (*pattern == '9' ? !isdigit((unsigned char)*s) : *s != *pattern)
            return false;
    return true;
}

bool looks_like_log(const char *line)
{
    static const char *const prompts[] = {"$ ", "# ", "% ", "// ", "```", NULL};
    if (starts_with_any(line, prompts))
        return true;
    line += *line == '[';
    if (matches_digits(line, "9999-99-99") || matches_digits(line, "9999/99/99"))
        return true;
    if (!memchr(line, ':', strnlen(line, 26)))
        return false;
    for (size_t i = 0; i < 24 && line[i]; i++)
        if ((i == 0 || line[i - 1] == ' ') && matches_digits(line + i, "99:99:99"))
            return true;
    return false;
}

bool looks_like_prose(struct span frames, char separator)
{
    bool has_words = false, has_separators = false;
    int depth = 0;
    for (size_t i = 0; i < frames.length; i++) {
        char c = frames.start[i];
        bool before_blank = i + 1 == frames.length || frames.start[i + 1] == ' ';
        depth += (c == '(' || c == '<' || c == '[' || c == '{') -
                 (depth > 0 && (c == ')' || c == '>' || c == ']' || c == '}'));
        if (!depth && c == separator && before_blank)
            return true;
        has_separators |= c == separator;
        has_words |= !depth && (c == ' ' || (c == ':' && before_blank));
    }
    /* A lone frame has blanks only if it is C++, is JIT code such as JS:draw, or has its line. */
    const char *colon = memchr(frames.start, ':', frames.length);
    bool is_code =
        span_has(frames, "operator ") ||
        (colon && !span_has(frames, ": ") && colon + 1 < frames.start + frames.length &&
         !span_has(frames, "://") && (colon == frames.start || !isdigit((unsigned char)colon[-1])));
    return has_words && !has_separators && !is_code;
}

bool looks_like_piece(const char *line, char separator)
{
    return !strpbrk(line, BLANKS) && strchr(line, separator) != strrchr(line, separator);
}

void push_spelled_frame(struct builder *builder, struct span span)
{
    struct frame_text frame = {.name = span};
    const char *end = span.start + span.length;
    const char *open = span.length && end[-1] == ')' ? memrchr(span.start, '(', span.length) : NULL;
    if (open && open > span.start && open[-1] != ' ' &&
        parse_location(SPAN(open + 1, end - 1), &frame))
        frame.name = SPAN(span.start, open);
    /* py-spy has a blank before the bracket, and leaves the line out on request. */
    if (open && open > span.start + 1 && open[-1] == ' ') {
        struct frame_text spied = {SPAN(span.start, open - 1), .file = SPAN(open + 1, end - 1)};
        bool has_line = parse_location(spied.file, &spied);
        if (span_has(spied.file, ".py") || (has_line && *spied.file.start == '<'))
            spied.module = span_of(MODULE_OF_SCRIPTS);
        if (spied.module.length || (has_line && span_has(spied.file, ".")))
            frame = spied;
    }
    if (span.length)
        builder_push(builder, builder_frame(builder, &frame));
}

bool parse_java_frame(const char *text, struct frame_text *frame)
{
    const char *open = strchr(text, '(');
    if (!open || open == text || open[-1] == ' ' || !strchr(open, ')'))
        return false;
    frame->name = SPAN(text, open);
    /* A hidden class has its number after a slash too. */
    for (const char *s = text; s < open; s++)
        if (*s == '/' && !isdigit((unsigned char)s[1]))
            frame->name = SPAN(s + 1, open);
    const char *end = open + 1 + strcspn(open + 1, "()"),
               *slash = memrchr(open, '/', (size_t)(end - open));
    parse_location(SPAN((slash ? slash : open) + 1, end), frame);
    return true;
}
