/* pprof's profile.proto, gzipped. Ids count from 1 in order, as Parca demands. */
#include "write/writers.h"

#include "util/clock.h"
#include "util/pprof_fields.h"

#include <stdlib.h>
#include <zlib.h>

struct encoder {
    const struct profile *profile;
    struct text out;
    struct intern strings, functions;
    struct intern mappings;  /* from a module and its build id, to the end of its addresses */
    struct intern locations; /* the frames that samples have */
    int64_t period;          /* the nanoseconds that a sample stands for, or 0 */
};

static void put_number(struct text *out, unsigned field, uint64_t value)
{
    text_add_varint(out, field << 3);
    text_add_varint(out, value);
}

static void put_bytes(struct text *out, unsigned field, const char *bytes, size_t size)
{
    text_add_varint(out, field << 3 | 2);
    text_add_varint(out, size);
    text_append(out, bytes, size);
}

/* Empties `inner`, for its next use. */
static void put_message(struct text *out, unsigned field, struct text *inner)
{
    put_bytes(out, field, inner->data, inner->length);
    text_cut(inner, 0);
}

static void put_string(struct encoder *encoder, struct text *out, unsigned field,
                       const char *string)
{
    put_number(out, field, intern_add(&encoder->strings, string, strlen(string)));
}

/* A type and its unit, or a label's key and its text. */
static void put_pair(struct encoder *encoder, struct text *out, unsigned field, const char *first,
                     const char *second)
{
    AUTO_FREE struct text pair = {0};
    put_string(encoder, &pair, TYPE_NAME, first);
    put_string(encoder, &pair, TYPE_UNIT, second);
    put_message(out, field, &pair);
}

/* A run ends at its last round, but that round stands for an interval too, so one is added. */
static void put_times(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    double elapsed = 0, intervals = 0;
    int64_t first = INT64_MAX, last = 0;
    VEC_FOR (run, profile->runs) {
        int64_t count = run->rounds - (int64_t)run_count_of(run);
        elapsed += count > 0 ? (double)run->elapsed : 0;
        intervals += (double)MAX(count, 0);
        first = run->started ? MIN(first, run->started) : first;
        last = MAX(last, run_end(run));
    }
    encoder->period = intervals > 0 && !(profile_lacks(profile) & FACT_ROUNDS)
                          ? (int64_t)(elapsed / intervals)
                          : 0;
    if (first == INT64_MAX) /* with no time, a profile server would file it under 1970 */
        first = last = clock_wall();
    put_number(&encoder->out, PROFILE_TIME, (uint64_t)first * MICROSECOND);
    put_number(&encoder->out, PROFILE_DURATION,
               (uint64_t)(last - first) * MICROSECOND + (uint64_t)encoder->period);
    put_pair(encoder, &encoder->out, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_string(encoder, &encoder->out, PROFILE_DEFAULT_TYPE, "samples");
    put_pair(encoder, &encoder->out, PROFILE_PERIOD_TYPE, encoder->period ? "wall" : "samples",
             encoder->period ? "nanoseconds" : "count");
    put_number(&encoder->out, PROFILE_PERIOD, (uint64_t)MAX(encoder->period, 1));
    if (encoder->period)
        put_pair(encoder, &encoder->out, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
}

struct labelled_stack {
    uint32_t node, name, state, activity;
};

static void put_sample(struct encoder *encoder, const struct labelled_stack *stack, uint64_t count)
{
    const struct profile *profile = encoder->profile;
    AUTO_FREE struct text sample = {0}, locations = {0};
    for (uint32_t node = stack->node; node != NO_NODE; node = profile_node(profile, node)->parent)
        text_add_varint(
            &locations,
            intern_add(&encoder->locations, &profile_node(profile, node)->frame, sizeof(uint32_t)) +
                1UL);
    put_message(&sample, SAMPLE_LOCATIONS, &locations);
    put_number(&sample, SAMPLE_VALUES, count);
    if (encoder->period)
        put_number(&sample, SAMPLE_VALUES,
                   MIN(count, (uint64_t)(INT64_MAX / encoder->period)) * (uint64_t)encoder->period);
    if (stack->state)
        put_pair(encoder, &sample, SAMPLE_LABEL, LABEL_STATE, state_names[stack->state]);
    if (stack->activity)
        put_pair(encoder, &sample, SAMPLE_LABEL, LABEL_ACTIVITY, activity_names[stack->activity]);
    if (stack->name)
        put_pair(encoder, &sample, SAMPLE_LABEL, LABEL_THREAD,
                 profile_string(profile, stack->name));
    put_message(&encoder->out, PROFILE_SAMPLE, &sample);
}

static void put_samples(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    CLEANUP(intern_deinit) struct intern sums;
    intern_init(&sums, sizeof(uint64_t));
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        struct labelled_stack stack = {tally->node, tally->context.name, tally->context.state,
                                       context_sure_activity(&tally->context)};
        *(uint64_t *)intern_slot(&sums, &stack, sizeof(stack), NULL) += profile_count(profile, id);
    }
    for (uint32_t id = 0; id < sums.count; id++)
        put_sample(encoder, intern_key(&sums, id), *(const uint64_t *)intern_value(&sums, id));
}

static uint32_t mapping_of(struct encoder *encoder, const struct frame *frame)
{
    uint32_t id = intern_add(&encoder->mappings, (uint32_t[]){frame->module, frame->build_id},
                             2 * sizeof(uint32_t));
    uint64_t *limit = intern_value(&encoder->mappings, id);
    *limit = MAX(*limit, frame->offset + 1);
    return id + 1;
}

static uint32_t function_of(struct encoder *encoder, const struct frame *frame)
{
    uint32_t before = encoder->functions.count,
             id = intern_add(&encoder->functions, (uint32_t[]){frame->name, frame->file},
                             2 * sizeof(uint32_t));
    AUTO_FREE struct text message = {0};
    if (id == before) {
        put_number(&message, FUNCTION_ID, id + 1UL);
        put_string(encoder, &message, FUNCTION_NAME, profile_string(encoder->profile, frame->name));
        put_string(encoder, &message, FUNCTION_FILE, profile_string(encoder->profile, frame->file));
        put_message(&encoder->out, PROFILE_FUNCTION, &message);
    }
    return id + 1;
}

static void put_locations(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    /* pprof takes the first mapping for the program, so that one is added first. */
    for (uint32_t id = 0; id < profile->frames.count && profile->runs.count; id++)
        if (profile_frame(profile, id)->build_id &&
            profile_frame(profile, id)->build_id == profile->runs.items[0].build_id)
            mapping_of(encoder, profile_frame(profile, id));
    AUTO_FREE struct text message = {0}, line = {0};
    for (uint32_t id = 0; id < encoder->locations.count; id++) {
        const struct frame *frame =
            profile_frame(profile, *(const uint32_t *)intern_key(&encoder->locations, id));
        put_number(&line, LINE_FUNCTION, function_of(encoder, frame));
        put_number(&line, LINE_NUMBER, frame->line);
        put_number(&message, LOCATION_ID, id + 1UL);
        put_number(&message, LOCATION_MAPPING, mapping_of(encoder, frame));
        put_number(&message, LOCATION_ADDRESS, frame->offset);
        put_message(&message, LOCATION_LINE, &line);
        put_message(&encoder->out, PROFILE_LOCATION, &message);
    }
}

/*
 * Each mapping starts at 0, so an address is an offset in its file. MAPPING_HAS_FUNCTIONS keeps
 * pprof from looking the names up again.
 */
static void put_mappings(struct encoder *encoder)
{
    AUTO_FREE struct text message = {0};
    for (uint32_t id = 0; id < encoder->mappings.count; id++) {
        const uint32_t *key = intern_key(&encoder->mappings, id);
        const char *build_id = profile_string(encoder->profile, key[1]);
        put_number(&message, MAPPING_ID, id + 1UL);
        put_number(&message, MAPPING_LIMIT,
                   *(const uint64_t *)intern_value(&encoder->mappings, id));
        put_string(encoder, &message, MAPPING_FILE, profile_string(encoder->profile, key[0]));
        put_string(encoder, &message, MAPPING_BUILD_ID, *build_id == '#' ? "" : build_id);
        put_number(&message, MAPPING_HAS_FUNCTIONS, true);
        put_message(&encoder->out, PROFILE_MAPPING, &message);
    }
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
    struct encoder encoder = {.profile = out->profile};
    intern_init(&encoder.mappings, sizeof(uint64_t));
    intern_add(&encoder.strings, "", 0);
    put_times(&encoder);
    put_samples(&encoder);
    put_locations(&encoder);
    put_mappings(&encoder);
    for (uint32_t id = 0; id < encoder.strings.count; id++)
        put_bytes(&encoder.out, PROFILE_STRING, intern_key(&encoder.strings, id),
                  strlen(intern_key(&encoder.strings, id)));
    write_gzip(&encoder.out, out->stream);
    struct intern *tables[] = {&encoder.strings, &encoder.functions, &encoder.mappings,
                               &encoder.locations};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
    free(encoder.out.data);
}
