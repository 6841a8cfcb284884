/* A flame graph. It is whole without its script, which adds zoom and search. */
#include "write/writers.h"

#include "profile/tree.h"
#include "write/markup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* In pixels. The script has these too. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    INNER = WIDTH - 2 * MARGIN,
    ROW = 17,
    TOP = 58,
    BOTTOM = 32,
    PADDING = 3
};
#define LETTER 7.25
#define THINNEST 0.05

struct box {
    const struct tree_node *node;
    double start;
    size_t depth;
};

struct drawing {
    const struct printout *out;
    struct tree tree;
    uint64_t *parts; /* for each node: its samples that wait; or in a difference, its base's */
    VEC(struct box) boxes;
    size_t rows;
    double scale; /* what a sample of the base counts for */
    bool has_kernel;
};

static uint64_t part_of(const struct drawing *drawing, const struct tree_node *node)
{
    return drawing->parts[node - drawing->tree.nodes];
}

/* What runs goes left and what waits goes right, so that the colours line up from row to row. */
static int compare_siblings(const void *left, const void *right, void *arg)
{
    const struct drawing *drawing = arg;
    const struct tree_node *a = *(struct tree_node *const *)left,
                           *b = *(struct tree_node *const *)right;
    int order = drawing->out->comparisons
                    ? 0
                    : COMPARE((part_of(drawing, a) > 0) + (part_of(drawing, a) == a->total),
                              (part_of(drawing, b) > 0) + (part_of(drawing, b) == b->total));
    return order ? order : profile_compare_frames(drawing->out->profile, a->frame, b->frame);
}

/* A box of a difference is as wide as both sides together, so that what has gone is seen too. */
static void weigh(struct drawing *drawing)
{
    const struct profile *profile = drawing->out->profile;
    const struct comparison *comparison = drawing->out->comparisons;
    uint32_t count = profile->nodes.count;
    AUTO_FREE uint64_t *selves = profile_self_counts(profile);
    drawing->parts = xcalloc(count + 1UL, sizeof(*drawing->parts));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_tally(profile, id)->context.state > STATE_RUNNING)
            drawing->parts[profile_tally(profile, id)->node] += profile_count(profile, id);
    for (uint32_t id = count; id-- > 0;) {
        uint32_t parent = profile_node(profile, id)->parent;
        if (comparison) {
            selves[id] = comparison->selves[BASE][id] + comparison->selves[NEW][id];
            drawing->parts[id] += comparison->selves[BASE][id];
        }
        drawing->parts[parent == NO_NODE ? count : parent] += drawing->parts[id];
    }
    drawing->scale = comparison ? comparison_scale(comparison) : 1;
    tree_init_from(&drawing->tree, profile, selves, drawing->out->least);
}

static double size_of(const struct drawing *drawing, const struct tree_node *node)
{
    return (double)node->total + (double)part_of(drawing, node) * (drawing->scale - 1);
}

static double pixels(const struct drawing *drawing, double size)
{
    return INNER * size / size_of(drawing, drawing->tree.root);
}

/* Each box comes before all that it calls. */
static void lay_out(struct drawing *drawing)
{
    AUTO_FREE VEC(struct box) due = {0};
    VEC_PUSH(due, (struct box){drawing->tree.root, 0, 0});
    while (due.count) {
        struct box box = due.items[--due.count];
        VEC_PUSH(drawing->boxes, box);
        drawing->rows = MAX(drawing->rows, box.depth + 1);
        qsort_r(box.node->children, box.node->child_count, sizeof(void *), compare_siblings,
                drawing);
        /* Its own samples are at its left edge if they run. */
        uint64_t waiting = part_of(drawing, box.node);
        for (size_t i = 0; i < box.node->child_count; i++)
            waiting -= part_of(drawing, box.node->children[i]);
        bool apart = !drawing->out->comparisons && part_of(drawing, box.node);
        double start =
            box.start + (double)(apart ? box.node->self - MIN(waiting, box.node->self) : 0);
        for (size_t i = 0; i < box.node->child_count; i++) {
            const struct tree_node *child = box.node->children[i];
            if (pixels(drawing, size_of(drawing, child)) >= THINNEST)
                VEC_PUSH(due, (struct box){child, start, box.depth + 1});
            start += size_of(drawing, child);
            drawing->has_kernel |=
                ends_with(profile_frame_name(drawing->out->profile, child->frame), KERNEL_MARK);
        }
    }
}

/* Red for more and blue for less, and the paler the smaller the change, or the likelier that it is
 * chance. */
static uint32_t colour_of_change(double before, double after)
{
    double strength = fabs(after - before) / (MAX(before, after) + 2 * sqrt(before + after));
    uint32_t fade = (uint32_t)(226 - 150 * strength), hold = (uint32_t)(226 + 24 * strength);
    return after > before ? hold << 16 | fade << 8 | fade
                          : fade << 16 | (fade + hold) / 2 << 8 | hold;
}

static void write_label(FILE *stream, const char *name, double width)
{
    size_t room = (size_t)MAX((width - 2 * PADDING) / LETTER, 0), length = strlen(name);
    if (room < 3)
        return;
    size_t shown = length <= room ? length : room - 2;
    while (shown && (name[shown] & 0xc0) == 0x80)
        shown--;
    markup_text(stream, name, shown);
    fputs(shown < length ? ".." : "", stream);
}

static void write_rect(FILE *stream, double x, size_t y, double width, uint32_t colour)
{
    fprintf(stream, "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>", x,
            y, width, ROW - 1, colour);
}

static void write_box(const struct drawing *drawing, const struct box *box)
{
    const struct printout *out = drawing->out;
    const struct tree_node *node = box->node;
    FILE *stream = out->stream;
    AUTO_FREE struct text shown = {0};
    box->depth ? profile_describe_frame(out->profile, node->frame, &shown)
               : text_add(&shown, "all");
    const char *name = box->depth ? profile_frame_name(out->profile, node->frame) : "[all]";
    uint64_t part = part_of(drawing, node), rest = node->total - part;
    double size = size_of(drawing, node), x = MARGIN + pixels(drawing, box->start),
           width = pixels(drawing, size);
    double waiting = out->comparisons ? 0 : (double)part / size,
           before = (double)part * drawing->scale;
    size_t y = TOP + ROW * (out->inverted ? box->depth : drawing->rows - 1 - box->depth);

    fprintf(stream, "<g data-box=\"%zu %.12g %.12g %.4g\"><title>", box->depth, box->start, size,
            waiting);
    markup_text(stream, shown.data, shown.length);
    if (out->comparisons)
        fprintf(stream, " (%" PRIu64 " sample%s, before %.*f)", rest, plural(rest),
                drawing->scale == 1 ? 0 : 1, before);
    else
        fprintf(stream, " (%" PRIu64 " sample%s, %.2f%%", node->total, plural(node->total),
                100 * width / INNER);
    if (!out->comparisons)
        fprintf(stream,
                part && rest ? "; %.0f%% waiting)"
                : part       ? "; waiting)"
                             : ")",
                100 * waiting);
    fputs("</title>", stream);
    write_rect(stream, x, y, width,
               out->comparisons ? colour_of_change(before, (double)rest)
                                : markup_colour(name, !rest));
    if (waiting > 0 && rest)
        write_rect(stream, x + width * (1 - waiting), y, width * waiting,
                   markup_colour(name, true));
    fprintf(stream, "<text x=\"%.2f\" y=\"%zu\">", x + PADDING, y + ROW - 5);
    write_label(stream, shown.data, width);
    fputs("</text></g>\n", stream);
}

static void write_key(FILE *stream, int place, uint32_t colour, const char *meaning)
{
    int x = WIDTH - MARGIN - 90 * place;
    fprintf(stream,
            "<rect x=\"%d\" y=\"36\" width=\"12\" height=\"12\" fill=\"#%06x\"/><text x=\"%d\" "
            "y=\"46\">%s</text>\n",
            x, colour, x + 17, meaning);
}

static void write_heading(const struct drawing *drawing)
{
    const struct printout *out = drawing->out;
    const struct comparison *comparison = out->comparisons;
    AUTO_FREE struct text title = {0}, facts = {0};
    if (comparison) {
        text_printf(&title, "From %s to %s", comparison->names[BASE], comparison->names[NEW]);
        text_add(&facts, drawing->scale == 1 ? "A box is as wide as both sides together."
                                             : "A box is as wide as both sides together. The "
                                               "counts before are scaled to compare.");
        write_key(out->stream, 2, colour_of_change(10, 100), "more");
        write_key(out->stream, 1, colour_of_change(100, 10), "less");
    } else {
        markup_title(out->profile, &title);
        text_printf(&facts, "%" PRIu64 " sample%s", out->profile->samples,
                    plural(out->profile->samples));
        if (out->profile->rounds)
            text_printf(&facts, " in %" PRIu64 " round%s", out->profile->rounds,
                        plural(out->profile->rounds));
    }
    if (!comparison && !(profile_lacks(out->profile) & FACT_STATES)) {
        write_key(out->stream, 2 + drawing->has_kernel, 0xf5a358, "running");
        write_key(out->stream, 1 + drawing->has_kernel, 0x8fc0e8, "waiting");
    }
    if (!comparison && drawing->has_kernel)
        write_key(out->stream, 1, 0x92cd85, "kernel");
    fprintf(out->stream, "<text id=\"title\" x=\"%d\" y=\"24\">", MARGIN);
    write_label(out->stream, title.data, 0.55 * INNER);
    fprintf(out->stream, "</text>\n<text x=\"%d\" y=\"46\">%s</text>\n", MARGIN, facts.data);
}

void write_svg(const struct printout *out)
{
    struct drawing drawing = {.out = out};
    weigh(&drawing);
    lay_out(&drawing);
    size_t height = TOP + ROW * drawing.rows + BOTTOM;
    fprintf(out->stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 "
            "%d %zu\">\n"
            "<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fcfcfb\"/>\n",
            WIDTH, height, WIDTH, height, web_svg_css);
    write_heading(&drawing);
    fprintf(out->stream, "<text id=\"details\" x=\"%d\" y=\"%zu\"></text>\n<g id=\"boxes\">\n",
            MARGIN, height - 12);
    VEC_FOR (box, drawing.boxes)
        write_box(&drawing, box);
    fprintf(out->stream, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", web_svg_js);
    tree_deinit(&drawing.tree);
    free(drawing.parts);
    free(drawing.boxes.items);
}
