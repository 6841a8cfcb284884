/* speedscope's own format: one sampled profile, with each distinct stack and its weight. */
#include "write/writers.h"

#include "profile/tree.h"

static void write_frames(struct json *json, const struct profile *profile)
{
    json_open(json, "shared", '{');
    json_open(json, "frames", '[');
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        json_break(json);
        json_open(json, NULL, '{');
        json_frame(json, profile, frame);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_samples(struct json *json, const struct profile *profile)
{
    AUTO_FREE uint64_t *counts = profile_self_counts(profile);
    AUTO_FREE frame_list stack = {0};
    json_open(json, "samples", '[');
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        if (!counts[node])
            continue;
        json_break(json);
        json_open(json, NULL, '[');
        profile_stack(profile, node, &stack);
        VEC_FOR (frame, stack)
            json_integer(json, NULL, *frame);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_break(json);
    json_open(json, "weights", '[');
    for (uint32_t node = 0; node < profile->nodes.count; node++)
        if (counts[node])
            json_integer(json, NULL, (int64_t)counts[node]);
    json_close(json, ']');
}

void write_speedscope(const struct printout *out)
{
    AUTO_PROFILE struct profile *profile = tree_renumber(out->profile);
    struct json json = {.stream = out->stream};
    json_open(&json, NULL, '{');
    json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_break(&json);
    json_string(&json, "exporter", "pmp@" PACKAGE_VERSION);
    json_break(&json);
    write_frames(&json, profile);
    json_break(&json);
    json_open(&json, "profiles", '[');
    json_open(&json, NULL, '{');
    json_string(&json, "type", "sampled");
    json_string(&json, "name", "all threads");
    json_string(&json, "unit", "none");
    json_integer(&json, "startValue", 0);
    json_integer(&json, "endValue", (int64_t)profile->samples);
    json_break(&json);
    write_samples(&json, profile);
    json_close(&json, '}');
    json_close(&json, ']');
    json_close(&json, '}');
    fputc('\n', out->stream);
}
