/* The call graph for Graphviz: a node for each function, and an arrow for each call. */
#include "write/writers.h"

#include "profile/graph.h"
#include "profile/tree.h"

#include <inttypes.h>

/* Graphviz refuses very long strings, and long ones make very wide boxes. */
enum { LABEL_LINE = 48, LONGEST_LABEL = 5 * LABEL_LINE };

static void write_label(FILE *stream, const char *name)
{
    size_t column = 0;
    for (const char *c = name; *c; c++, column++) {
        bool starts_character = (*c & 0xc0) != 0x80;
        if (starts_character && c - name >= LONGEST_LABEL) {
            fputs("...", stream);
            break;
        }
        if (starts_character && column >= LABEL_LINE) {
            fputs("\\n", stream);
            column = 0;
        }
        if (*c == '"' || *c == '\\')
            fputc('\\', stream);
        if (*c == '&')
            fputs("&amp;", stream);
        else
            fputc(*c, stream);
    }
}

void write_dot(const struct printout *out)
{
    AUTO_PROFILE struct profile *profile = tree_renumber(out->profile);
    FILE *stream = out->stream;
    double all = (double)profile->samples;
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, profile, out->least);
    graph_add_calls(&graph, profile, out->least);

    fprintf(stream,
            "digraph pmp {\n"
            "  graph [label=\"%" PRIu64 " sample%s\", labelloc=t, fontname=Helvetica];\n"
            "  node [shape=box, style=\"filled,rounded\", color=gray40, fontname=Helvetica];\n"
            "  edge [color=gray40, fontname=Helvetica, fontsize=10];\n",
            profile->samples, plural(profile->samples));
    VEC_FOR (function, graph.functions) {
        double self = (double)function->self / all, total = (double)function->total / all;
        fprintf(stream, "  n%u [label=\"", function->frame);
        write_label(stream, profile_frame_name(profile, function->frame));
        fprintf(stream, "\\n%" PRIu64 " (%.1f%%)", function->total, 100 * total);
        if (function->self)
            fprintf(stream, "\\nself %" PRIu64 " (%.1f%%)", function->self, 100 * self);
        fprintf(stream, "\", fontsize=%.0f, fillcolor=\"0.07 %.2f 1\"];\n", 11 + 14 * self,
                0.04 + 0.6 * total);
    }
    VEC_FOR (call, graph.calls) {
        double share = (double)call->total / all;
        fprintf(stream, "  n%u -> n%u [label=\" %" PRIu64 "\", penwidth=%.1f, weight=%.0f];\n",
                call->caller, call->callee, call->total, 1 + 4 * share, 1 + 99 * share);
    }
    fputs("}\n", stream);
}
