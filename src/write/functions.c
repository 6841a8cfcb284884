/* A table of functions: the samples in each itself, and in it or anything that it calls. */
#include "write/format.h"

#include "profile/graph.h"

#include <inttypes.h>

void write_functions(const struct page *page)
{
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, page->profile, page->least);
    if (page->most_rows)
        graph.functions.count = MIN(graph.functions.count, page->most_rows);
    int width = page_count_width(page);
    page_print(page, STYLE_HEADING, "  self %*s   total %*s  function", width, "samples", width,
               "samples");
    fputc('\n', page->stream);

    AUTO_FREE struct text name = {0};
    VEC_FOR (function, graph.functions) {
        page_share(page, function->self);
        fprintf(page->stream, " %*" PRIu64 "  ", width, function->self);
        page_share(page, function->total);
        fprintf(page->stream, " %*" PRIu64 "  ", width, function->total);
        text_cut(&name, 0);
        profile_describe_frame(page->profile, function->frame, &name);
        page_name(page, NULL, name.data, 2 * (9 + (size_t)width));
        fputc('\n', page->stream);
    }
}
