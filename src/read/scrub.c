#include "read/scrub.h"

#include "read/pattern.h"
#include "read/syntax.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define ZERO_WIDTH_SPACE "\xe2\x80\x8b"

bool scrub_is_needed(const char *bytes, size_t size)
{
    /* As signed bytes, those above ASCII are below the blank too. */
    typedef signed char chunk __attribute__((vector_size(16)));
    chunk found = {0}, here, next;
    size_t at = 0;
    for (; at + sizeof(chunk) < size; at += sizeof(chunk)) {
        memcpy(&here, bytes + at, sizeof(chunk));
        memcpy(&next, bytes + at + 1, sizeof(chunk));
        found |= ((here < ' ') & (here != '\n') & (here != '\t')) | ((here == '-') & (next == '-'));
    }
    for (; at < size; at++)
        if (((signed char)bytes[at] < ' ' && bytes[at] != '\n' && bytes[at] != '\t') ||
            bytes[at] == '-')
            return true;
    uint64_t halves[2];
    memcpy(halves, &found, sizeof(halves));
    return halves[0] || halves[1];
}

static size_t escape_length(const char *s)
{
    size_t length = 2;
    if (s[1] == '[') {
        while (s[length] >= 0x20 && s[length] < 0x40)
            length++;
    } else if (s[1] == ']') { /* a title or a link, up to BEL or ESC \ */
        length += strcspn(s + 2, "\a\033");
        length += s[length] == '\033';
    } else {
        for (length = 1; s[length] >= 0x20 && s[length] < 0x30;)
            length++;
    }
    return length + (s[length] != '\0');
}

/* The length of a pager's prompt, with the key that was pressed; or 0. */
static size_t prompt_length(const char *s)
{
    static const char *const prompts[] = {
        "--Type <RET> for more, q to quit, c to continue without paging--%r",
        "---Type <return> to continue, or q <return> to quit---%r", "--More--(%d%%)%r",
        "--More--%r"};
    struct fields fields;
    for (size_t i = 0; i < COUNT_OF(prompts); i++) {
        if (!pattern_scan(prompts[i], s, &fields))
            continue;
        bool has_key =
            (*fields.rest == 'c' || *fields.rest == 'q') && !*skip_blanks(fields.rest + 1);
        return (size_t)(fields.rest - s) + has_key;
    }
    return 0;
}

size_t scrub(char *line)
{
    char *out = line;
    for (const char *s = line; *s;) {
        size_t prompt = *s == '-' && s[1] == '-' ? prompt_length(s) : 0;
        if (prompt) {
            s += prompt;
        } else if (*s == '\033') {
            s += escape_length(s);
        } else if (*s == '\b') {
            out -= out > line;
            s++;
        } else if (*s == '\f' || *s == '\032') {
            s++;
        } else if (*s & 0x80 &&
                   (starts_with(s, BYTE_ORDER_MARK) || starts_with(s, ZERO_WIDTH_SPACE))) {
            s += 3;
        } else if (*s & 0x80 && starts_with(s, NO_BREAK_SPACE)) {
            *out++ = ' ';
            s += 2;
        } else {
            *out++ = *s++;
        }
    }
    *out = '\0';
    return (size_t)(out - line);
}
