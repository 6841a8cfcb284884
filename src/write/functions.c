/* A table of functions: the samples in each itself, and in it or anything that it calls. */
#include "write/writers.h"

#include "profile/graph.h"

#include <inttypes.h>

void write_functions(const struct printout *out)
{
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, out->profile, out->least);
    if (out->most_rows)
        graph.functions.count = MIN(graph.functions.count, out->most_rows);
    int width = printout_count_width(out);
    printout_styled(out, STYLE_HEADING, "  self %*s   total %*s  function", width, "samples", width,
                    "samples");
    fputc('\n', out->stream);

    AUTO_FREE struct text name = {0};
    VEC_FOR (function, graph.functions) {
        printout_share(out, function->self);
        fprintf(out->stream, " %*" PRIu64 "  ", width, function->self);
        printout_share(out, function->total);
        fprintf(out->stream, " %*" PRIu64 "  ", width, function->total);
        text_cut(&name, 0);
        profile_describe_frame(out->profile, function->frame, &name);
        printout_name(out, NULL, name.data, 2 * (9 + (size_t)width));
        fputc('\n', out->stream);
    }
}
