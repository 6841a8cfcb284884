/* speedscope's own format: one sampled profile, with each distinct stack and its weight. */
#include "write/format.h"

#include "profile/tree.h"

#include <inttypes.h>

void write_speedscope(const struct printout *out)
{
    AUTO_PROFILE struct profile *profile = tree_renumber(out->profile);
    FILE *stream = out->stream;
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"pmp@" PACKAGE_VERSION "\",\n\"shared\":{\"frames\":[",
          stream);
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        fputs(frame ? ",\n{" : "\n{", stream);
        printout_json_frame(&(struct printout){.profile = profile, .stream = stream}, frame);
        fputc('}', stream);
    }
    fprintf(stream,
            "]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":\"all threads\",\"unit\":\"none\","
            "\"startValue\":0,\"endValue\":%" PRIu64 ",\n\"samples\":[",
            profile->samples);

    AUTO_FREE uint64_t *counts = profile_self_counts(profile);
    AUTO_FREE frame_list stack = {0};
    AUTO_FREE struct text weights = {0};
    text_add(&weights, "");
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        if (!counts[node])
            continue;
        fputs(weights.length ? ",\n" : "\n", stream);
        profile_stack(profile, node, &stack);
        VEC_FOR (frame, stack)
            fprintf(stream, "%c%u", frame == stack.items ? '[' : ',', *frame);
        fputc(']', stream);
        text_printf(&weights, "%s%" PRIu64, weights.length ? "," : "", counts[node]);
    }
    fprintf(stream, "],\n\"weights\":[%s]}]}\n", weights.data);
}
