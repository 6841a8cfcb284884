#include "util/text.h"

#include <unistr.h>

void text_append(struct text *text, const char *bytes, size_t size)
{
    text->data = grow(text->data, &text->capacity, text->length + size + 1, 1);
    if (size) /* an empty text has no bytes to point to */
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
    AUTO_FREE char *piece = NULL;
    FORMAT_INTO(piece, format);
    text_add(text, piece);
}

void text_cut(struct text *text, size_t length)
{
    text->length = MIN(length, text->length);
    text_append(text, "", 0);
}

/* The length of the character at `s`, or 0 if it is invalid, or would act on a terminal. */
static size_t printable_length(const unsigned char *s)
{
    if (s[0] < 0x80)
        return s[0] >= 0x20 && s[0] != 0x7f;
    ucs4_t code;
    int length = u8_strmbtouc(&code, s);
    if (length < 0 || code < 0xa0 || code == 0xfffe || code == 0xffff)
        return 0;
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return breaks_or_reorders ? 0 : (size_t)length;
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
