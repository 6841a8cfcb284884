#include "write/function.h"

#include "profile/graph.h"

#include <inttypes.h>

static void write_row(const struct page *page, uint64_t count, size_t indent, const char *style,
                      const char *name)
{
    int width = page_count_width(page);
    page_share(page, count);
    fprintf(page->stream, " %*" PRIu64 "  %*s", width, count, (int)indent, "");
    page_name(page, style, name, 9 + (size_t)width + indent);
    fputc('\n', page->stream);
}

void write_calls(const struct page *page, const char *function, bool callers)
{
    const struct profile *profile = page->profile;
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, profile, 0);
    VEC_FOR (own, graph.functions) {
        if (strcmp(profile_frame_name(profile, own->frame), function) != 0)
            continue;
        write_row(page, own->total, 0, STYLE_HEADING, function);
        if (!callers && own->self)
            write_row(page, own->self, 2, STYLE_FAINT, "[itself]");
        VEC_FOR (call, graph.calls)
            if ((callers ? call->callee : call->caller) == own->frame)
                write_row(page, call->total, 2, NULL,
                          profile_frame_name(profile, callers ? call->caller : call->callee));
    }
}
