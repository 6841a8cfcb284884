#include "read/input.h"

#include "read/scrub.h"
#include "util/file.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistr.h>
#include <zlib.h>

enum { BLOCK = 64 << 10 };

struct input {
    gzFile file;
    bool started, ended;
    bool after_cr; /* the last block ended in one, so an LF is part of the same line end */
    size_t nuls;   /* since the last line; they are dropped, but count towards its length */
    bool binary;
    const char *remark;
    struct error error;
    uint64_t number;

    size_t unit; /* the bytes in a unit of UTF-16 or UTF-32; 0 if no decoder is needed */
    bool is_big_endian;
    size_t undecoded_size;
    char undecoded[BLOCK + 8];

    struct text buffer;
    size_t next, searched; /* where the next line starts, and how far it is known to go */
    size_t dirty_end;      /* nothing after this needs scrubbing */
};

struct input *input_create(int fd)
{
    struct input *input = xcalloc(1, sizeof(*input));
    input->file = gzdopen(fd, "rb");
    if (!input->file)
        out_of_memory();
    gzbuffer(input->file, BLOCK / 2); /* so that it reads a plain file straight into ours */
    text_cut(&input->buffer, 0);
    return input;
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    gzclose(input->file);
    free(input->buffer.data);
    error_clear(&input->error);
    free(input);
}

bool input_was_read(const struct input *input, struct error *error)
{
    return !error_is_set(&input->error) ||
           fail(error, "%s%s", input->error.lines.items[0], input_remark(input));
}

bool input_seems_binary(const struct input *input)
{
    return input->binary;
}

const char *input_remark(const struct input *input)
{
    return input->remark ? input->remark : "";
}

static size_t read_block(struct input *input, char *block)
{
    int size = gzread(input->file, block, BLOCK), saved = errno, status = Z_OK;
    if (size <= 0)
        gzerror(input->file, &status);
    if (status != Z_OK)
        fail(&input->error, "%s",
             status == Z_ERRNO       ? strerror(saved)
             : status == Z_BUF_ERROR ? "its gzip data is cut short"
                                     : "its gzip data is corrupt");
    input->ended = size <= 0;
    return (size_t)MAX(size, 0);
}

/* Cores are large, and so are often sent compressed. */
static void refuse_packed(struct input *input, const char *start, size_t size)
{
    static const struct {
        const char *program, *magic;
    } packers[] = {{"zstd", "\x28\xb5\x2f\xfd"},
                   {"xz", "\xfd"
                          "7zXZ"},
                   {"lz4", "\x04\x22\x4d\x18"},
                   {"bzip2", "BZh91AY&SY"}};
    for (size_t i = 0; i < COUNT_OF(packers); i++)
        if (size >= strlen(packers[i].magic) &&
            memcmp(start, packers[i].magic, strlen(packers[i].magic)) == 0)
            fail(
                &input->error,
                "it is compressed with %s; unpack it with %s -d, or for a core of systemd's, use coredumpctl dump -o FILE",
                packers[i].program, packers[i].program);
    if (file_begins_as_core(start, size))
        fail(&input->error, "%s",
             gzdirect(input->file)
                 ? "it is a core, which cannot be read from a pipe; save it to a file"
                 : "it is a core that is compressed with gzip; unpack it with gzip -d");
    else if (size >= SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0)
        fail(
            &input->error,
            "it is a program or a library, not a core; give only the core, and if the program has moved, name its folder with --debug-dir");
}

/* An archive of a dump can be read as it is, so these are no reason to refuse a file. */
static const char *remark_on(const char *start, size_t size)
{
    enum { TAR_MAGIC_AT = 257 };
    static const char zeros[sizeof(Elf64_Ehdr)];
    if (size >= TAR_MAGIC_AT + strlen("ustar") &&
        memcmp(start + TAR_MAGIC_AT, "ustar", strlen("ustar")) == 0)
        return "; this is a tar archive, so unpack it with tar -xf";
    if (size >= 4 && memcmp(start, "PK\3\4", 4) == 0)
        return "; this is a zip archive, so unpack it with unzip";
    if (size >= sizeof(zeros) && memcmp(start, zeros, sizeof(zeros)) == 0)
        return "; if gcore wrote this one, it did not finish, as on a full disk";
    return NULL;
}

/* By the byte-order mark; or without one, by where the zeros of ASCII characters fall. */
static void choose_decoder(struct input *input, const char *start, size_t size)
{
    static const struct {
        const char *mark, *zeros;
        size_t unit;
    } encodings[] = {{"\xff\xfe\0\0", "x000x000", 4},
                     {"\0\0\xfe\xff", "000x000x", 4},
                     {"\xff\xfe", "x0x0x0x0", 2},
                     {"\xfe\xff", "0x0x0x0x", 2}};
    char zeros[9] = "";
    for (size_t i = 0; i < MIN(size, 8); i++)
        zeros[i] = start[i] ? 'x' : '0';
    for (size_t i = 0; i < COUNT_OF(encodings) && size >= 4 && !input->unit; i++) {
        if (memcmp(start, encodings[i].mark, encodings[i].unit) != 0 &&
            strcmp(zeros, encodings[i].zeros) != 0)
            continue;
        input->unit = encodings[i].unit;
        input->is_big_endian = *encodings[i].zeros == '0';
    }
}

static uint32_t unit_at(const struct input *input, size_t at)
{
    uint32_t unit = 0;
    memcpy(&unit, input->undecoded + at, input->unit);
    return input->is_big_endian ? be32toh(unit) >> 8 * (sizeof(unit) - input->unit) : unit;
}

/*
 * Returns how many bytes were put at `out`, which has room for twice a block. A static program's
 * iconv has no UTF-16, so this is libunistring's work.
 */
static size_t decode(struct input *input, char *out)
{
    size_t at = 0, size = 0;
    for (size_t left; (left = (input->undecoded_size - at) / input->unit);) {
        ucs4_t character = unit_at(input, at);
        uint16_t pair[] = {(uint16_t)character,
                           left > 1 ? (uint16_t)unit_at(input, at + input->unit) : 0};
        int units = input->unit == 2 ? u16_mbtoucr(&character, pair, MIN(left, 2)) : 1;
        if (units == -2) /* the rest is in the next block */
            break;
        int length = units > 0 ? u8_uctomb((uint8_t *)out + size, character, 4) : -1;
        if (length < 0)
            out[size] = '?';
        size += (size_t)MAX(length, 1);
        at += (size_t)MAX(units, 1) * input->unit;
    }
    input->undecoded_size -= at;
    memmove(input->undecoded, input->undecoded + at, input->undecoded_size);
    return size;
}

/* Makes each line end one LF, and drops NULs. Returns the new size. */
static size_t mend_line_ends(struct input *input, char *block, size_t size)
{
    if (!input->after_cr && !memchr(block, '\r', size) && !memchr(block, '\0', size))
        return size;
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        char c = block[i];
        input->nuls += c == '\0';
        if (c && !(input->after_cr && (c == '\r' || c == '\n')))
            block[kept++] = (char)(c == '\r' ? '\n' : c);
        input->after_cr = c == '\r';
    }
    return kept;
}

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
    size_t size = read_block(input, input->unit ? input->undecoded + input->undecoded_size : block);
    if (!input->started) {
        input->started = true;
        refuse_packed(input, block, size);
        input->remark = remark_on(block, size);
        choose_decoder(input, block, size);
        memcpy(input->undecoded, block, input->unit ? size : 0);
    }
    if (input->unit) {
        input->undecoded_size += size;
        size = decode(input, block);
    }
    bool dirty = input->after_cr || scrub_is_needed(block, size);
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
    if (length >= input->buffer.length - input->next || start[length] != '\n' ||
        memcmp(start, text, length) != 0)
        return false;
    input->searched = input->next += length + 1;
    input->number++;
    return true;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

void line_advance(struct line *line, size_t bytes)
{
    line->has_tab = false;
    for (line->inset = 0; is_blank(line->text[bytes + line->inset]); line->inset++)
        line->has_tab |= line->text[bytes + line->inset] == '\t';
    line->text += bytes + line->inset;
    line->length -= bytes + line->inset;
}

bool input_next(struct input *input, struct line *line)
{
    struct text *buffer = &input->buffer;
    for (uint64_t last = input->number; !error_is_set(&input->error);) {
        char *start = buffer->data + input->next;
        char *end = memchr(buffer->data + input->searched, '\n', buffer->length - input->searched);
        input->searched = end ? (size_t)(end + 1 - buffer->data) : buffer->length;
        input->binary |= input->nuls > 0;
        if (input->searched - input->next + input->nuls > INPUT_LONGEST_LINE + 1) {
            fail(&input->error, "line %" PRIu64 " is longer than the limit of %d MiB",
                 input->number + 1, INPUT_LONGEST_LINE >> 20);
        } else if (!end && input->ended) {
            break;
        } else if (!end) {
            fill(input);
        } else {
            *end = '\0';
            if (input->next < input->dirty_end)
                end = start + scrub(start);
            input->next = input->searched;
            input->nuls = 0;
            *line = (struct line){.text = start,
                                  .width = (size_t)(end - start),
                                  .gap = input->number - last,
                                  .ends_blank = end > start && is_blank(end[-1])};
            line->number = ++input->number;
            while (end > start && is_blank(end[-1]))
                *--end = '\0';
            line->length = (size_t)(end - start);
            line_advance(line, 0);
            line->indent = line->inset;
            if (line->length)
                return true;
        }
    }
    return false;
}
