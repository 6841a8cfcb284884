#include "read/pprof.h"

#include "read/syntax.h"
#include "util/pprof_fields.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LARGEST_MIB = 512, MOST_TYPES = 32 };
/* Locations can share lines, and samples locations, so a small file could stand for endless frames.
 */
enum { MOST_FRAMES = 200000000 };
enum wire_type { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_FIXED32 = 5 };

const struct reader pprof_reader = {.name = "pprof", .lacks = FACT_ORDER, .has_events = true};

struct field {
    uint64_t number;
    enum wire_type type;
    uint64_t value; /* of a number; or the size of the bytes */
    struct span
        bytes; /* a number's own, if it is one. So a repeated field is read alike, packed or not. */
};

struct decoder {
    struct reading *reading;
    struct span file;
    VEC(struct span) strings;
    struct intern mappings, functions; /* from an id to its message */
    struct intern locations;           /* from an id to its struct location */
    frame_list frames;
    uint64_t frames_pushed;
    size_t type; /* the place of the value that is counted */
};

/* Its frames, innermost first, are in the decoder's. */
struct location {
    size_t first, count;
};

static bool take_varint(struct span *bytes, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; bytes->length && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*bytes->start++;
        bytes->length--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Returns false at the end of the message, and leaves that as it is if it is malformed or cut. */
static bool take_field(struct span *message, struct field *field)
{
    struct span rest = *message;
    uint64_t tag;
    if (!take_varint(&rest, &tag))
        return false;
    *field = (struct field){tag >> 3, tag & 7, .bytes.start = rest.start};
    bool has_varint = field->type == WIRE_VARINT || field->type == WIRE_BYTES;
    if (has_varint ? !take_varint(&rest, &field->value)
                   : field->type != WIRE_FIXED64 && field->type != WIRE_FIXED32)
        return false;
    uint64_t size = field->type == WIRE_BYTES     ? field->value
                    : has_varint                  ? 0
                    : field->type == WIRE_FIXED64 ? 8
                                                  : 4;
    if (size > rest.length)
        return false;
    field->bytes =
        SPAN(field->type == WIRE_VARINT ? field->bytes.start : rest.start, rest.start + size);
    *message = (struct span){rest.start + size, rest.length - size};
    return true;
}

/* Goes on to the next field with that number. */
static bool find_field(struct span *message, uint64_t number, struct field *field)
{
    while (take_field(message, field))
        if (field->number == number)
            return true;
    return false;
}

static uint64_t number_in(struct span message, uint64_t number)
{
    struct field field;
    return find_field(&message, number, &field) ? field.value : 0;
}

static void refuse(struct decoder *decoder, const char *cause)
{
    builder_fail(&decoder->reading->builder, "it looks like a profile of pprof's, but %s", cause);
}

static struct span string_in(struct decoder *decoder, struct span message, uint64_t number)
{
    uint64_t place = number_in(message, number);
    if (place >= decoder->strings.count) {
        refuse(decoder, "it lacks some of its strings");
        return span_of("");
    }
    struct span string = decoder->strings.items[place];
    return (struct span){string.start, strnlen(string.start, string.length)};
}

static void index_messages(struct decoder *decoder, uint64_t number, struct intern *messages)
{
    intern_init(messages, sizeof(struct span));
    struct field field;
    for (struct span rest = decoder->file; find_field(&rest, number, &field);)
        *(struct span *)intern_slot(messages, &(uint64_t){number_in(field.bytes, MAPPING_ID)},
                                    sizeof(uint64_t), NULL) = field.bytes;
}

static struct span message_of(const struct intern *messages, uint64_t id)
{
    uint32_t place = intern_find(messages, &id, sizeof(id));
    return place == INTERN_NONE ? span_of("") : *(const struct span *)intern_value(messages, place);
}

/* A location has a line for each function that was inlined there, or none if it has no names. */
static void add_location(struct decoder *decoder, struct span message)
{
    struct builder *builder = &decoder->reading->builder;
    struct span mapping = message_of(&decoder->mappings, number_in(message, LOCATION_MAPPING));
    struct frame_text frame = {.module = string_in(decoder, mapping, MAPPING_FILE)};
    size_t first = decoder->frames.count;
    struct field line;
    for (struct span rest = message; find_field(&rest, LOCATION_LINE, &line) && !builder->failed;) {
        struct span function =
            message_of(&decoder->functions, number_in(line.bytes, LINE_FUNCTION));
        frame.name = string_in(decoder, function, FUNCTION_NAME);
        frame.file = string_in(decoder, function, FUNCTION_FILE);
        frame.line = number_in(line.bytes, LINE_NUMBER);
        VEC_PUSH(decoder->frames, builder_frame(builder, &frame));
    }
    if (decoder->frames.count == first)
        VEC_PUSH(decoder->frames, builder_frame(builder, &frame));
    *(struct location *)intern_slot(&decoder->locations,
                                    &(uint64_t){number_in(message, LOCATION_ID)}, sizeof(uint64_t),
                                    NULL) = (struct location){first, decoder->frames.count - first};
}

/* It is the one that was asked for, or else plain samples, or else pprof's own choice. */
static void choose_type(struct decoder *decoder)
{
    const char *wanted = decoder->reading->settings->event;
    struct span preferred = string_in(decoder, decoder->file, PROFILE_DEFAULT_TYPE), chosen = {0};
    AUTO_FREE struct text names = {0};
    struct field field;
    size_t count = 0;
    int best = 0;
    for (struct span rest = decoder->file;
         find_field(&rest, PROFILE_SAMPLE_TYPE, &field) && count < MOST_TYPES; count++) {
        struct span name = string_in(decoder, field.bytes, TYPE_NAME);
        int rank = wanted                          ? span_is(name, wanted) ? 1 : -1
                   : span_is(name, "samples")      ? 3
                   : name.start == preferred.start ? 2
                                                   : 1;
        text_printf(&names, "%s%.*s", count ? ", " : "", (int)MIN(name.length, 40), name.start);
        if (rank >= best) {
            best = rank;
            chosen = name;
            decoder->type = count;
        }
    }
    if (!chosen.start && wanted)
        builder_fail(&decoder->reading->builder, "it has no values of %s, but only of %s", wanted,
                     count ? names.data : "nothing");
    else if (!wanted && count > 1 && !span_is(chosen, "samples"))
        text_printf(&decoder->reading->warning, "its counts are %.*s; --event chooses from %s",
                    (int)MIN(chosen.length, 40), chosen.start, names.data);
}

static unsigned place_among(struct span name, const char *const *names, unsigned count)
{
    while (count && !span_is(name, names[count - 1]))
        count--;
    return count ? count - 1 : 0;
}

/* These are the labels that pmp writes. */
static void take_label(struct decoder *decoder, struct span label)
{
    struct builder *builder = &decoder->reading->builder;
    struct span key = string_in(decoder, label, TYPE_NAME),
                text = string_in(decoder, label, TYPE_UNIT);
    if (span_is(key, LABEL_THREAD))
        builder->context.name = builder_string(builder, text);
    else if (span_is(key, LABEL_STATE))
        builder->context.state = (uint16_t)place_among(text, state_names, STATE_COUNT);
    else if (span_is(key, LABEL_ACTIVITY))
        builder->context.activity = (uint8_t)place_among(text, activity_names, ACTIVITY_QUEUED + 1);
}

static void push_location(struct decoder *decoder, uint64_t id)
{
    struct builder *builder = &decoder->reading->builder;
    uint32_t place = intern_find(&decoder->locations, &id, sizeof(id));
    if (place == INTERN_NONE) {
        refuse(decoder, "it lacks some of its locations");
        return;
    }
    const struct location *location = intern_value(&decoder->locations, place);
    for (size_t i = 0; i < location->count && !builder->failed; i++)
        builder_push(builder, decoder->frames.items[location->first + i]);
    if ((decoder->frames_pushed += location->count) > MOST_FRAMES)
        builder_fail(builder, "more than the limit of %d frames in all", MOST_FRAMES);
}

/* Returns whether it has a state. */
static bool add_sample(struct decoder *decoder, struct span message)
{
    struct builder *builder = &decoder->reading->builder;
    uint64_t count = 0, values = 0, number;
    builder_begin_unnamed(builder);
    for (struct field field; !builder->failed && take_field(&message, &field);) {
        if (field.number == SAMPLE_LABEL)
            take_label(decoder, field.bytes);
        while (field.number == SAMPLE_LOCATIONS && !builder->failed &&
               take_varint(&field.bytes, &number))
            push_location(decoder, number);
        while (field.number == SAMPLE_VALUES && take_varint(&field.bytes, &number))
            count = values++ == decoder->type ? number : count;
    }
    if (count > INT64_MAX)
        refuse(decoder, "it is a difference, with negative counts; give pmp diff its two sides");
    bool has_state = builder->context.state != STATE_UNKNOWN;
    builder_end(builder, MIN(count, BUILDER_MOST_SAMPLES + 1));
    return has_state;
}

static void decode(struct decoder *decoder)
{
    struct builder *builder = &decoder->reading->builder;
    struct span rest = decoder->file;
    struct field field;
    while (find_field(&rest, PROFILE_STRING, &field))
        VEC_PUSH(decoder->strings, field.bytes);
    if (rest.length)
        refuse(decoder, "it is cut short or corrupt");
    index_messages(decoder, PROFILE_MAPPING, &decoder->mappings);
    index_messages(decoder, PROFILE_FUNCTION, &decoder->functions);
    intern_init(&decoder->locations, sizeof(struct location));
    choose_type(decoder);
    for (rest = decoder->file; !builder->failed && find_field(&rest, PROFILE_LOCATION, &field);)
        add_location(decoder, field.bytes);
    bool has_states = true;
    for (rest = decoder->file; !builder->failed && find_field(&rest, PROFILE_SAMPLE, &field);)
        has_states &= add_sample(decoder, field.bytes);
    builder->lacks &= has_states ? ~(unsigned)FACT_STATES : ~0U;
}

/* It has no magic number. But its start is a series of its own fields, with bytes that no text has.
 */
bool pprof_is_in(const struct stream *stream)
{
    const unsigned numbers = 1U << PROFILE_DROP_FRAMES | 1U << PROFILE_KEEP_FRAMES |
                             1U << PROFILE_TIME | 1U << PROFILE_DURATION | 1U << PROFILE_PERIOD |
                             1U << PROFILE_COMMENT | 1U << PROFILE_DEFAULT_TYPE |
                             1U << PROFILE_DOC_URL;
    struct span rest;
    rest.start = stream_start(stream, &rest.length);
    size_t fields = 0;
    bool has_type = false;
    for (struct field field; take_field(&rest, &field); fields++) {
        if (!field.number || field.number > PROFILE_DOC_URL ||
            (field.type != (numbers >> field.number & 1 ? WIRE_VARINT : WIRE_BYTES) &&
             field.number != PROFILE_COMMENT))
            return false;
        has_type |= field.type == WIRE_BYTES && field.value && *field.bytes.start == TYPE_NAME << 3;
    }
    return has_type && fields > 1;
}

void pprof_read(struct stream *stream, struct reading *reading)
{
    AUTO_FREE struct text file = {0};
    AUTO_FREE char *block = xmalloc(STREAM_START_SIZE);
    for (size_t size;
         file.length >> 20 < LARGEST_MIB && (size = stream_read(stream, block, STREAM_START_SIZE));)
        text_append(&file, block, size);
    if (file.length >> 20 >= LARGEST_MIB)
        builder_fail(&reading->builder, "it is larger than the limit of %d MiB for pprof",
                     LARGEST_MIB);
    reading->builder.failed =
        reading->builder.failed || !stream_was_read(stream, reading->builder.error);
    struct decoder decoder = {.reading = reading, .file = {file.data, file.length}};
    if (!reading->builder.failed)
        decode(&decoder);
    free(decoder.strings.items);
    free(decoder.frames.items);
    intern_deinit(&decoder.mappings);
    intern_deinit(&decoder.functions);
    intern_deinit(&decoder.locations);
}
