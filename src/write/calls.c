#include "write/one_function.h"

#include "profile/graph.h"

#include <inttypes.h>

static void write_row(const struct printout *out, uint64_t count, size_t indent, const char *style,
                      const char *name)
{
    int width = printout_count_width(out);
    printout_share(out, count);
    fprintf(out->stream, " %*" PRIu64 "  %*s", width, count, (int)indent, "");
    printout_name(out, style, name, 9 + (size_t)width + indent);
    fputc('\n', out->stream);
}

void write_calls(const struct printout *out, const char *function, bool callers)
{
    const struct profile *profile = out->profile;
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, profile, 0);
    graph_add_calls(&graph, profile, 0);
    VEC_FOR (own, graph.functions) {
        if (strcmp(profile_frame_name(profile, own->frame), function) != 0)
            continue;
        write_row(out, own->total, 0, STYLE_HEADING, function);
        if (!callers && own->self)
            write_row(out, own->self, 2, STYLE_FAINT, "[itself]");
        VEC_FOR (call, graph.calls)
            if ((callers ? call->callee : call->caller) == own->frame)
                write_row(out, call->total, 2, NULL,
                          profile_frame_name(profile, callers ? call->caller : call->callee));
    }
}
