#include "read/input.h"

#include "read/pattern.h"
#include "read/scrub.h"
#include "read/syntax.h"

#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <unistr.h>

enum { BLOCK = 64 << 10, LONGEST_HEADER = 250 };

/* How a log spells the characters of a dump that it has put on one line. Each table ends with {0}.
 */
struct escape {
    const char *spelling;
    char meaning; /* or NUL, if the dump ends there */
};
static const struct escape rsyslog_escapes[] = {{"#012", '\n'}, {"#011", '\t'}, {0}};
/* Those of a quoted string, in JSON or logfmt. */
static const struct escape string_escapes[] = {{"\\n", '\n'},
                                               {"\\r\\n", '\n'},
                                               {"\\t", '\t'},
                                               {"\\\"", '"'},
                                               {"\\\\", '\\'},
                                               {"\\/", '/'},
                                               {"\\u003c", '<'},
                                               {"\\u003e", '>'},
                                               {"\\u0026", '&'},
                                               {"\"", '\0'},
                                               {0}};

struct input {
    struct stream *stream;
    bool started, ended;
    bool after_cr; /* the last block ended in one, so an LF is part of the same line end */
    bool is_utf16, is_big_endian;
    struct error error;
    uint64_t number;

    struct text buffer;
    size_t next, searched; /* where the next line starts, and how far it is known to go */
    size_t dirty_end;      /* nothing after this needs scrubbing */

    /* Of a log's line that has a whole dump in it. */
    char *rest; /* what has not been given out yet, or NULL */
    const struct escape *escapes;
    char header[LONGEST_HEADER]; /* its time, host and tag */
    size_t header_length;

    bool is_in_backticks;
    bool after_word; /* the line before was a single word */
};

struct input *input_create(struct stream *stream)
{
    struct input *input = xcalloc(1, sizeof(*input));
    input->stream = stream;
    text_cut(&input->buffer, 0);
    return input;
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    free(input->buffer.data);
    error_clear(&input->error);
    free(input);
}

bool input_was_read(const struct input *input, struct error *error)
{
    return !error_is_set(&input->error) || fail(error, "%s", input->error.lines.items[0]);
}

static size_t read_block(struct input *input, void *block, size_t wanted)
{
    size_t size = stream_read(input->stream, block, wanted);
    if (!size)
        stream_was_read(input->stream, &input->error);
    input->ended = !size;
    return size;
}

/* Says what to do with the kinds of file that people give in place of a dump or a core. */
static void refuse_other_files(struct input *input, const char *start, size_t size)
{
    static const struct {
        size_t offset;
        const char *magic, *advice;
    } kinds[] = {
        {0, "BZh91AY&SY", "it is compressed with bzip2; unpack it with bzip2 -d"},
        {0, "PK\3\4", "this is a zip archive, so unpack it with unzip"},
        {257, "ustar", "this is a tar archive, so unpack it with tar -xf"},
        {0, ELFMAG,
         "it is a program or a library, not a core; give only the core, and if the program has moved, name its folder with --debug-dir"}};
    static const char no_header[sizeof(Elf64_Ehdr)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (size >= kinds[i].offset + strlen(kinds[i].magic) &&
            (!kinds[i].offset || memchr(start, '\0', size)) &&
            starts_with(start + kinds[i].offset, kinds[i].magic))
            fail(&input->error, "%s", kinds[i].advice);
    if (size >= sizeof(no_header) && memcmp(start, no_header, sizeof(no_header)) == 0)
        fail(
            &input->error,
            "it begins with NUL bytes; if gcore wrote this one, it did not finish, as on a full disk, and if it is a log, drop them with tr -d '\\0'");
}

/*
 * Replaces a block of UTF-16 with its UTF-8, and returns the new size. This is libunistring's work,
 * as the iconv of a static program has no UTF-16.
 */
static size_t decode(struct input *input, char *block, size_t size)
{
    /* The two halves of a surrogate pair must be in one block. */
    if (size == BLOCK && (block[size - 1 - input->is_big_endian] & 0xfc) == 0xd8)
        size += read_block(input, block + size, 2);
    AUTO_FREE uint16_t *units = memcpy(xmalloc(size + 1), block, size);
    if (input->is_big_endian)
        swab(block, units, (ssize_t)size);
    size_t length = 2UL * BLOCK;
    if (u16_to_u8(units, size / 2, (uint8_t *)block, &length))
        return length;
    fail(&input->error, "it has the byte order mark of UTF-16, but is not valid UTF-16");
    return 0;
}

/* Makes each line end one LF, and returns the new size. */
static size_t mend_line_ends(struct input *input, char *block, size_t size)
{
    if (!input->after_cr && !memchr(block, '\r', size))
        return size;
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        char c = block[i];
        if (!(input->after_cr && (c == '\r' || c == '\n')))
            block[kept++] = (char)(c == '\r' ? '\n' : c);
        input->after_cr = c == '\r';
    }
    return kept;
}

/* Drops the lines that have been read from the buffer, and adds the next block. */
static void fill(struct input *input)
{
    struct text *buffer = &input->buffer;
    buffer->length -= input->next;
    if (input->next)
        memmove(buffer->data, buffer->data + input->next, buffer->length);
    input->searched -= input->next;
    input->dirty_end -= MIN(input->dirty_end, input->next);
    input->next = 0;
    buffer->data = grow(buffer->data, &buffer->capacity, buffer->length + 2UL * BLOCK + 2, 1);

    char *block = buffer->data + buffer->length;
    size_t size = read_block(input, block, BLOCK);
    if (!input->started && size >= 2) {
        refuse_other_files(input, block, size);
        input->is_big_endian = starts_with(block, "\xfe\xff");
        input->is_utf16 = input->is_big_endian || starts_with(block, "\xff\xfe");
    }
    input->started = true;
    if (input->is_utf16 && size)
        size = decode(input, block, size);
    bool dirty = input->after_cr || scrub_is_needed(block, size);
    if (dirty && memchr(block, '\0', size))
        fail(
            &input->error,
            "it has NUL bytes, so it is not text in UTF-8, nor in UTF-16 with a byte order mark; convert it with iconv, or drop them with tr -d '\\0'");
    if (dirty)
        size = mend_line_ends(input, block, size);
    if (input->ended)
        block[size++] = '\n';
    buffer->length += size;
    if (dirty)
        input->dirty_end = buffer->length;
}

bool input_skip(struct input *input, const char *text, size_t length)
{
    const char *start = input->buffer.data + input->next;
    if (input->rest || length >= input->buffer.length - input->next || start[length] != '\n' ||
        memcmp(start, text, length) != 0)
        return false;
    input->searched = input->next += length + 1;
    input->number++;
    return true;
}

void line_advance(struct line *line, size_t bytes)
{
    line->has_tab = false;
    for (line->inset = 0; is_blank(line->text[bytes + line->inset]); line->inset++)
        line->has_tab |= line->text[bytes + line->inset] == '\t';
    line->text += bytes + line->inset;
    line->length -= bytes + line->inset;
}

/* Returns the next line of the file, scrubbed, and sets its length; or NULL. */
static char *next_text(struct input *input, size_t *length)
{
    struct text *buffer = &input->buffer;
    while (!error_is_set(&input->error)) {
        char *start = buffer->data + input->next;
        char *end = memchr(buffer->data + input->searched, '\n', buffer->length - input->searched);
        input->searched = end ? (size_t)(end + 1 - buffer->data) : buffer->length;
        if (input->searched - input->next > INPUT_LONGEST_LINE + 1) {
            fail(&input->error, "line %" PRIu64 " is longer than the limit of %d MiB",
                 input->number + 1, INPUT_LONGEST_LINE >> 20);
        } else if (end) {
            *end = '\0';
            *length = input->next < input->dirty_end ? scrub(start) : (size_t)(end - start);
            input->next = input->searched;
            input->number++;
            return start;
        } else if (input->ended) {
            break;
        } else {
            fill(input);
        }
    }
    return NULL;
}

/* Where a dump of Go's or Java's begins, if the line has one in a quoted string; or NULL. */
static char *find_quoted_dump(char *text)
{
    char *indent = *text == '#' ? NULL : strstr(text, "\\n\\t");
    if (!indent)
        return NULL;
    for (char *at = text; (at = strstr(at, "goroutine ")) && at < indent; at++)
        if (pattern_matches("goroutine %d *]:\\*", at))
            return at;
    char *java = strstr(text, "Full thread dump ");
    return java && java < indent ? java : NULL;
}

/* If a log has escaped the tabs or line ends of this line, readies it for next_piece(). */
static void find_escapes(struct input *input, char *text)
{
    const char *mark = *text == '#' ? NULL : strchr(text, '#');
    input->header_length = 0;
    input->escapes = string_escapes;
    if ((input->rest = find_quoted_dump(text)) || !mark ||
        !(strstr(mark, rsyslog_escapes[0].spelling) || strstr(mark, rsyslog_escapes[1].spelling)) ||
        !looks_like_log(skip_blanks(text)))
        return;
    const char *tag_end = memmem(text, MIN((size_t)(mark - text), LONGEST_HEADER), ": ", 2);
    input->header_length = tag_end ? (size_t)(tag_end + 2 - text) : 0;
    memcpy(input->header, text, input->header_length);
    input->rest = text + input->header_length;
    input->escapes = rsyslog_escapes;
}

/* Each piece gets the header, as if the log had had a line for it. It overwrites those before. */
static char *next_piece(struct input *input, size_t *length)
{
    char *start = memcpy(input->rest - input->header_length, input->header, input->header_length);
    char *s = input->rest, *out = s;
    for (;; out++) {
        const struct escape *escape = input->escapes;
        while (escape->spelling && !starts_with(s, escape->spelling))
            escape++;
        *out = (char)(escape->spelling ? escape->meaning : *s);
        s += escape->spelling ? strlen(escape->spelling) : 1;
        if (!*out || *out == '\n')
            break;
    }
    input->rest = *out ? s : NULL;
    *out = '\0';
    *length = (size_t)(out - start);
    return start;
}

/* Markdown's backticks can be around each line, or around the whole dump. A fence stays. */
static void drop_backticks(struct input *input, struct line *line)
{
    /* DTrace's module`function can have been cut before its backtick. */
    if (is_fence(line->text)) {
        input->is_in_backticks = false;
    } else if (*line->text == '`' &&
               (line->gap || !input->after_word || ends_with(line->text, "`"))) {
        line_advance(line, strspn(line->text, "`"));
        input->is_in_backticks = line->length > 0;
    }
    if (input->is_in_backticks && line->text[line->length - 1] == '`') {
        while (line->length && strchr("`" BLANKS, line->text[line->length - 1]))
            line->text[--line->length] = '\0';
        input->is_in_backticks = false;
    }
    input->after_word =
        line->length && line->text[line->length - 1] != ':' && !strchr(line->text, ' ');
}

bool input_next(struct input *input, struct line *line)
{
    for (size_t gap = 0, length;; gap++) {
        char *text = input->rest ? NULL : next_text(input, &length);
        if (text)
            find_escapes(input, text);
        if (input->rest)
            text = next_piece(input, &length);
        if (!text)
            return false;
        *line = (struct line){.text = text,
                              .length = length,
                              .width = length,
                              .number = input->number,
                              .gap = gap,
                              .ends_blank = length && is_blank(text[length - 1])};
        while (line->length && is_blank(text[line->length - 1]))
            text[--line->length] = '\0';
        line_advance(line, 0);
        line->indent = line->inset;
        if (line->length && (*line->text != '#' || input->is_in_backticks))
            drop_backticks(input, line);
        if (line->length)
            return true;
    }
}
