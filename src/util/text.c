#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void text_append(struct text *text, const char *bytes, size_t size)
{
    text->data = grow(text->data, &text->capacity, text->length + size + 1, 1);
    memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_add_char(struct text *text, char c)
{
    text_append(text, &c, 1);
}

void text_printf(struct text *text, const char *format, ...)
{
    char *piece;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&piece, format, args);
    va_end(args);
    if (length < 0)
        out_of_memory();
    text_append(text, piece, (size_t)length);
    free(piece);
}

void text_cut(struct text *text, size_t length)
{
    text->length = MIN(length, text->length);
    text_append(text, "", 0);
}

/* The length of the character at `s`, or 0 if it is not fit to be shown. */
static size_t printable_length(const unsigned char *s)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (s[0] < 0x80)
        return s[0] >= 0x20 && s[0] != 0x7f;
    if (s[0] < 0xc2 || s[0] > 0xf4)
        return 0;

    size_t length = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    uint32_t code = s[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (s[i] & 0x3f);
    }
    bool invalid = code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ||
                   code == 0xfffe || code == 0xffff;
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return invalid || breaks_or_reorders ? 0 : length;
}

void text_add_clean(struct text *text, const char *string)
{
    for (;;) {
        size_t good = 0, length;
        while ((length = printable_length((const unsigned char *)string + good)) > 0)
            good += length;
        text_append(text, string, good);
        if (!string[good])
            return;
        text_printf(text, "\\x%02x", (unsigned char)string[good]);
        string += good + 1;
    }
}

void text_add_clean_lines(struct text *text, const char *string)
{
    do {
        size_t length = strcspn(string, "\n\t");
        AUTO_FREE char *piece = xasprintf("%.*s", (int)length, string);
        text_add_clean(text, piece);
        string += length;
        text_append(text, string, *string != '\0');
    } while (*string++);
}

void text_add_varint(struct text *text, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        text_add_char(text, (char)(number | 0x80));
    text_add_char(text, (char)number);
}
