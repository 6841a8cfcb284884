#include "read/stream.h"

#include "util/text.h"

#include <errno.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { LONGEST_MAGIC = 6 };
/* No level of xz's needs more than a tenth of this to unpack. */
#define XZ_MOST_MEMORY (UINT64_C(1) << 30)

/* A decoder moves both cursors on by as much as it can. */
struct cursors {
    const char *in;
    size_t in_left;
    char *out;
    size_t out_left;
};

enum progress { GOES_ON, PART_ENDED, CORRUPT };

struct stream {
    int fd;
    bool file_ended, ended;
    char *problem;
    const struct codec *codec; /* of the present part, or NULL between parts */
    bool had_part;
    char packed[STREAM_START_SIZE];
    struct cursors at;
    char start[STREAM_START_SIZE + 1];
    size_t start_size, start_read;

    /* Each is made when it is first needed, and made anew for each part. */
    z_stream gzip;
    lzma_stream xz;
    ZSTD_DStream *zstd;
    LZ4F_dctx *lz4;
};

static void advance(struct cursors *at, size_t taken, size_t given)
{
    *at = (struct cursors){at->in + taken, at->in_left - taken, at->out + given,
                           at->out_left - given};
}

static enum progress decode_gzip(struct stream *stream, bool is_first)
{
    enum { WITH_GZIP_HEADER = 16 + MAX_WBITS };
    z_stream *zip = &stream->gzip;
    struct cursors *at = &stream->at;
    if (is_first && (zip->state ? inflateReset(zip) : inflateInit2(zip, WITH_GZIP_HEADER)) != Z_OK)
        out_of_memory();
    zip->next_in = (Bytef *)at->in;
    zip->avail_in = (uInt)at->in_left;
    zip->next_out = (Bytef *)at->out;
    zip->avail_out = (uInt)at->out_left;
    int status = inflate(zip, Z_NO_FLUSH);
    advance(at, at->in_left - zip->avail_in, at->out_left - zip->avail_out);
    return status == Z_STREAM_END                    ? PART_ENDED
           : status == Z_OK || status == Z_BUF_ERROR ? GOES_ON
                                                     : CORRUPT;
}

static enum progress decode_xz(struct stream *stream, bool is_first)
{
    lzma_stream *xz = &stream->xz;
    struct cursors *at = &stream->at;
    if (is_first && lzma_stream_decoder(xz, XZ_MOST_MEMORY, 0) != LZMA_OK)
        out_of_memory();
    xz->next_in = (const uint8_t *)at->in;
    xz->avail_in = at->in_left;
    xz->next_out = (uint8_t *)at->out;
    xz->avail_out = at->out_left;
    lzma_ret status = lzma_code(xz, LZMA_RUN);
    advance(at, at->in_left - xz->avail_in, at->out_left - xz->avail_out);
    return status == LZMA_STREAM_END ? PART_ENDED : status == LZMA_OK ? GOES_ON : CORRUPT;
}

static enum progress decode_zstd(struct stream *stream, bool is_first)
{
    if (!stream->zstd && !(stream->zstd = ZSTD_createDStream()))
        out_of_memory();
    if (is_first)
        ZSTD_initDStream(stream->zstd);
    ZSTD_inBuffer in = {stream->at.in, stream->at.in_left, 0};
    ZSTD_outBuffer out = {stream->at.out, stream->at.out_left, 0};
    size_t status = ZSTD_decompressStream(stream->zstd, &out, &in);
    advance(&stream->at, in.pos, out.pos);
    return ZSTD_isError(status) ? CORRUPT : status ? GOES_ON : PART_ENDED;
}

static enum progress decode_lz4(struct stream *stream, bool is_first)
{
    if (is_first && !stream->lz4 &&
        LZ4F_isError(LZ4F_createDecompressionContext(&stream->lz4, LZ4F_VERSION)))
        out_of_memory();
    size_t taken = stream->at.in_left, given = stream->at.out_left;
    size_t status =
        LZ4F_decompress(stream->lz4, stream->at.out, &given, stream->at.in, &taken, NULL);
    if (LZ4F_isError(status))
        return CORRUPT;
    advance(&stream->at, taken, given);
    return status ? GOES_ON : PART_ENDED;
}

static enum progress copy_plain(struct stream *stream, bool is_first)
{
    (void)is_first;
    size_t size = MIN(stream->at.in_left, stream->at.out_left);
    memcpy(stream->at.out, stream->at.in, size);
    advance(&stream->at, size, size);
    return size ? GOES_ON : PART_ENDED;
}

static const struct codec {
    const char *name, *magic;
    enum progress (*decode)(struct stream *stream, bool is_first);
} codecs[] = {
    {"gzip", "\x1f\x8b", decode_gzip},
    {"xz", "\3757zXZ", decode_xz},
    {"zstd", "\x28\xb5\x2f\xfd", decode_zstd},
    {"zstd", "\x50\x2a\x4d\x18", decode_zstd}, /* a note that pzstd puts before each part */
    {"lz4", "\x04\x22\x4d\x18", decode_lz4},
    {"plain", "", copy_plain}};

/* Reads on until there are so many bytes to decode, or the file has ended. */
static void fetch(struct stream *stream, size_t least)
{
    struct cursors *at = &stream->at;
    while (at->in_left < least && !stream->file_ended) {
        at->in = memmove(stream->packed, at->in, at->in_left);
        ssize_t size =
            read(stream->fd, stream->packed + at->in_left, sizeof(stream->packed) - at->in_left);
        if (size < 0)
            stream->problem = xstrdup(strerror(errno));
        stream->file_ended = size <= 0;
        at->in_left += (size_t)MAX(size, 0);
    }
}

/* Returns NULL at the end of the file. Zeros after a part only pad it. */
static const struct codec *find_codec(struct stream *stream)
{
    struct cursors *at = &stream->at;
    for (fetch(stream, LONGEST_MAGIC); stream->had_part && at->in_left && !*at->in;
         fetch(stream, LONGEST_MAGIC))
        advance(at, 1, 0);
    stream->had_part = true;
    const struct codec *codec = codecs;
    while (strlen(codec->magic) > at->in_left ||
           memcmp(at->in, codec->magic, strlen(codec->magic)) != 0)
        codec++;
    return at->in_left ? codec : NULL;
}

static void decode_some(struct stream *stream)
{
    struct cursors *at = &stream->at;
    bool is_first = !stream->codec;
    const struct codec *codec = is_first ? find_codec(stream) : stream->codec;
    fetch(stream, 1);
    if ((stream->ended = !codec || stream->problem))
        return;
    size_t before = at->in_left + at->out_left;
    enum progress progress = codec->decode(stream, is_first);
    if (progress == CORRUPT || (progress == GOES_ON && at->in_left + at->out_left == before))
        stream->problem = xasprintf("its %s data is %s", codec->name,
                                    progress == CORRUPT ? "corrupt" : "cut short");
    stream->codec = progress == PART_ENDED ? NULL : codec;
    stream->ended = stream->problem != NULL;
}

size_t stream_read(struct stream *stream, void *buffer, size_t wanted)
{
    size_t held = MIN(wanted, stream->start_size - stream->start_read);
    memcpy(buffer, stream->start + stream->start_read, held);
    stream->start_read += held;
    stream->at.out = (char *)buffer + held;
    stream->at.out_left = wanted - held;
    while (stream->at.out_left && !stream->ended)
        decode_some(stream);
    return wanted - stream->at.out_left;
}

struct stream *stream_open(int fd)
{
    struct stream *stream = xcalloc(1, sizeof(*stream));
    stream->fd = fd;
    stream->at.in = stream->packed;
    AUTO_FREE char *start = xmalloc(STREAM_START_SIZE);
    stream->start_size = stream_read(stream, start, STREAM_START_SIZE);
    memcpy(stream->start, start, stream->start_size);
    return stream;
}

void stream_close(struct stream *stream)
{
    inflateEnd(&stream->gzip);
    lzma_end(&stream->xz);
    ZSTD_freeDStream(stream->zstd);
    LZ4F_freeDecompressionContext(stream->lz4);
    close(stream->fd);
    free(stream->problem);
    free(stream);
}

const char *stream_start(const struct stream *stream, size_t *size)
{
    *size = stream->start_size;
    return stream->start;
}

bool stream_was_read(const struct stream *stream, struct error *error)
{
    return !stream->problem || fail(error, "%s", stream->problem);
}
