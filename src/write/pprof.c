/* pprof's profile.proto, gzipped. Frame i is both function and location i + 1. */
#include "write/writers.h"

#include "profile/tree.h"

#include <stdlib.h>
#include <zlib.h>

/* The numbers of the fields that are used. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

static void put_varint(struct text *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        text_add_char(out, (char)(value | 0x80));
    text_add_char(out, (char)value);
}

static void put_number(struct text *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

static void put_bytes(struct text *out, unsigned field, const char *bytes, size_t size)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, size);
    text_append(out, bytes, size);
}

/* Empties `inner`, for its next use. */
static void put_message(struct text *out, unsigned field, struct text *inner)
{
    put_bytes(out, field, inner->data, inner->length);
    text_cut(inner, 0);
}

static void put_samples(struct text *out, const struct profile *profile)
{
    AUTO_FREE uint64_t *counts = profile_self_counts(profile);
    AUTO_FREE struct text sample = {0}, locations = {0};
    for (uint32_t leaf = 0; leaf < profile->nodes.count; leaf++) {
        if (!counts[leaf])
            continue;
        for (uint32_t node = leaf; node != NO_NODE; node = profile_node(profile, node)->parent)
            put_varint(&locations, profile_node(profile, node)->frame + 1UL);
        put_message(&sample, SAMPLE_LOCATIONS, &locations);
        put_number(&sample, SAMPLE_VALUES, counts[leaf]);
        put_message(out, PROFILE_SAMPLE, &sample);
    }
}

static void put_frames(struct text *out, const struct profile *profile)
{
    AUTO_FREE struct text message = {0}, line = {0};
    /* This keeps pprof from looking for a binary to name the frames by. */
    put_number(&message, MAPPING_ID, 1);
    put_number(&message, MAPPING_HAS_FUNCTIONS, true);
    put_message(out, PROFILE_MAPPING, &message);
    for (uint32_t id = 0; id < profile->frames.count; id++) {
        const struct frame *frame = profile_frame(profile, id);
        put_number(&message, FUNCTION_ID, id + 1UL);
        put_number(&message, FUNCTION_NAME, frame->name);
        put_number(&message, FUNCTION_FILE, frame->file);
        put_message(out, PROFILE_FUNCTION, &message);

        put_number(&line, LINE_FUNCTION, id + 1UL);
        put_number(&line, LINE_NUMBER, frame->line);
        put_number(&message, LOCATION_ID, id + 1UL);
        put_number(&message, LOCATION_MAPPING, 1);
        put_message(&message, LOCATION_LINE, &line);
        put_message(out, PROFILE_LOCATION, &message);
    }
}

static void put_strings(struct text *out, const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->strings.count; id++) {
        const char *string = profile_string(profile, id);
        put_bytes(out, PROFILE_STRING, string, strlen(string));
    }
    put_bytes(out, PROFILE_STRING, "samples", strlen("samples"));
    put_bytes(out, PROFILE_STRING, "count", strlen("count"));

    AUTO_FREE struct text type = {0};
    put_number(&type, TYPE_NAME, profile->strings.count);
    put_number(&type, TYPE_UNIT, profile->strings.count + 1UL);
    put_message(out, PROFILE_SAMPLE_TYPE, &type);
}

static void write_gzip(const struct text *plain, FILE *stream)
{
    enum { WITH_GZIP_HEADER = 16 + MAX_WBITS, STEP = 1 << 20 };
    z_stream zip = {.next_in = (Bytef *)plain->data};
    if (deflateInit2(&zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WITH_GZIP_HEADER, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    for (int status = Z_OK; status == Z_OK;) {
        Bytef block[16384];
        size_t left = plain->length - zip.total_in;
        zip.avail_in = (uInt)MIN(left, STEP);
        zip.next_out = block;
        zip.avail_out = sizeof(block);
        status = deflate(&zip, left <= STEP ? Z_FINISH : Z_NO_FLUSH);
        fwrite(block, 1, sizeof(block) - zip.avail_out, stream);
    }
    deflateEnd(&zip);
}

void write_pprof(const struct printout *out)
{
    AUTO_PROFILE struct profile *profile = tree_renumber(out->profile);
    AUTO_FREE struct text message = {0};
    put_samples(&message, profile);
    put_frames(&message, profile);
    put_strings(&message, profile);
    write_gzip(&message, out->stream);
}
