/*
 * A flame graph. It is whole without its script, which adds zoom and search. Places across it are
 * percentages, so it is as wide as its window; each box is an inner svg, which clips its label.
 */
#include "write/writers.h"

#include "profile/tree.h"
#include "write/markup.h"
#include "write/svg_heading.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* In pixels. Labels are cut to fit WIDTH, until the script fits them to the real window. */
enum { WIDTH = 1200, ROW = 17, FOOTER = 44, PADDING = 3 };
#define LETTER 7.25   /* the width of a letter of the font */
#define THINNEST 0.05 /* a narrower box could not be seen, so it is left out of the file */

struct box {
    const struct tree_node *node;
    double start;
    size_t depth;
};

struct drawing {
    const struct printout *out;
    struct tree tree;
    uint64_t *parts; /* for each node, its waiting samples; in a difference, those of the base */
    VEC(struct box) boxes;
    struct intern undrawn; /* the frames of the boxes that are too small to draw */
    size_t top, rows;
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
    tree_init_from(&drawing->tree, profile, selves, 0);
}

static double size_of(const struct drawing *drawing, const struct tree_node *node)
{
    return (double)node->total + (double)part_of(drawing, node) * (drawing->scale - 1);
}

static double pixels(const struct drawing *drawing, double size)
{
    return WIDTH * size / size_of(drawing, drawing->tree.root);
}

static bool is_drawn(const struct drawing *drawing, const struct tree_node *node)
{
    return node->total >= drawing->out->least &&
           pixels(drawing, size_of(drawing, node)) >= THINNEST;
}

static void sort_children(const struct drawing *drawing, const struct tree_node *node)
{
    qsort_r(node->children, node->child_count, sizeof(void *), compare_siblings, (void *)drawing);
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
        sort_children(drawing, box.node);
        /* The node's own running samples take the left edge, so its callees start after them. */
        uint64_t waiting = part_of(drawing, box.node);
        for (size_t i = 0; i < box.node->child_count; i++)
            waiting -= part_of(drawing, box.node->children[i]);
        bool apart = !drawing->out->comparisons && part_of(drawing, box.node);
        double start =
            box.start + (double)(apart ? box.node->self - MIN(waiting, box.node->self) : 0);
        for (size_t i = 0; i < box.node->child_count; i++) {
            const struct tree_node *child = box.node->children[i];
            if (is_drawn(drawing, child))
                VEC_PUSH(due, (struct box){child, start, box.depth + 1});
            start += size_of(drawing, child);
            drawing->has_kernel |=
                ends_with(profile_frame_name(drawing->out->profile, child->frame), KERNEL_MARK);
        }
    }
}

static void write_label(FILE *stream, const char *label, double width)
{
    size_t room = (size_t)MAX((width - 2 * PADDING) / LETTER, 0), length = strlen(label);
    if (room < 3)
        return;
    size_t shown = length <= room ? length : room - 2;
    while (shown && (label[shown] & 0xc0) == 0x80)
        shown--;
    markup_text(stream, label, shown);
    fputs(shown < length ? ".." : "", stream);
}

/*
 * The page's search must also count the boxes that are too small to draw. This lists those under
 * `node`, each before its callees, as three numbers: its depth below `node`, the place of its frame
 * in `undrawn`, and its size.
 */
static void write_undrawn(struct drawing *drawing, const struct tree_node *node)
{
    FILE *stream = drawing->out->stream;
    AUTO_FREE VEC(struct box) due = {0};
    for (size_t i = 0; i < node->child_count; i++)
        if (node->children[i]->total && !is_drawn(drawing, node->children[i]))
            VEC_PUSH(due, (struct box){node->children[i], 0, 1});
    for (const char *before = " data-undrawn=\""; due.count; before = " ") {
        struct box box = due.items[--due.count];
        fprintf(stream, "%s%zu %u %.12g", before, box.depth,
                intern_add(&drawing->undrawn, &box.node->frame, sizeof(box.node->frame)),
                size_of(drawing, box.node));
        sort_children(drawing, box.node);
        for (size_t i = 0; i < box.node->child_count; i++)
            if (box.node->children[i]->total)
                VEC_PUSH(due, (struct box){box.node->children[i], 0, box.depth + 1});
        fputs(due.count ? "" : "\"", stream);
    }
}

static void write_undrawn_names(const struct drawing *drawing)
{
    FILE *stream = drawing->out->stream;
    AUTO_FREE struct text name = {0};
    fputs("<metadata id=\"undrawn\">", stream);
    for (uint32_t id = 0; id < drawing->undrawn.count; id++) {
        text_cut(&name, 0);
        profile_describe_frame(drawing->out->profile,
                               *(const uint32_t *)intern_key(&drawing->undrawn, id), &name);
        markup_text(stream, name.data, name.length);
        fputc('\n', stream);
    }
    fputs("</metadata>\n", stream);
}

static void spell_share(const struct drawing *drawing, const struct tree_node *node,
                        struct text *figures)
{
    uint64_t waiting = part_of(drawing, node);
    text_printf(figures, "%" PRIu64 " sample%s, %.2f%%", node->total, plural(node->total),
                100 * (double)node->total / (double)drawing->tree.root->total);
    if (waiting == node->total)
        text_add(figures, "; waiting");
    else if (waiting)
        text_printf(figures, "; %.0f%% waiting", 100 * (double)waiting / (double)node->total);
}

/* `number` gets what goes before the name in the box, unless that would be a zero. */
static void spell_change(const struct drawing *drawing, const struct tree_node *node,
                         struct text *figures, struct text *number)
{
    const struct comparison *comparison = drawing->out->comparisons;
    uint64_t base = part_of(drawing, node), new = node->total - base;
    double before = (double)base * drawing->scale;
    double change = (new ? (double)new *comparison_unit(comparison, NEW) : 0) -
                    (base ? (double)base * comparison_unit(comparison, BASE) : 0);
    change *= comparison->basis == PER_SAMPLE ? 100 : 1;
    text_printf(figures, "%" PRIu64 " sample%s, before %.*f", new, plural(new),
                drawing->scale == 1 ? 0 : 1, before);
    if (fabs(change) < 1e-9) {
        text_add(figures, "; no change");
        return;
    }
    int digits = fabs(change) < 0.005 ? 4 : fabs(change) < 0.95 ? 2 : 1;
    AUTO_FREE char *ratio = base && new ? xasprintf("%+.0f%%", 100 * ((double)new / before - 1))
                                        : xstrdup(base ? "gone" : "new");
    text_printf(figures, "; %+.*f %s, %s", digits, change,
                comparison->basis == PER_SAMPLE ? "points"
                : comparison->basis == PER_RUN  ? "s a run"
                                                : "threads",
                ratio);
    if (digits < 4)
        text_printf(number, "%+.*f (%s) ", digits, change, ratio);
}

static void write_box(struct drawing *drawing, const struct box *box)
{
    const struct printout *out = drawing->out;
    const struct tree_node *node = box->node;
    FILE *stream = out->stream;
    AUTO_FREE struct text label = {0}, figures = {0};
    text_cut(&label, 0);
    if (out->comparisons)
        spell_change(drawing, node, &figures, &label);
    else
        spell_share(drawing, node, &figures);
    size_t number_length = label.length;
    if (box->depth)
        profile_describe_frame(out->profile, node->frame, &label);
    else
        text_add(&label, "all");

    double size = size_of(drawing, node), width = pixels(drawing, size);
    fprintf(stream, "<g data-box=\"%zu %.12g %.12g\"", box->depth, box->start, size);
    if (number_length)
        fprintf(stream, " data-change=\"%.*s\"", (int)number_length, label.data);
    write_undrawn(drawing, node);
    fputs("><title>", stream);
    markup_text(stream, label.data + number_length, label.length - number_length);
    fprintf(stream, " (%s)</title>", figures.data);

    const char *name = box->depth ? profile_frame_name(out->profile, node->frame) : "[all]";
    uint64_t part = part_of(drawing, node), rest = node->total - part;
    fprintf(stream,
            "<svg x=\"%.4f%%\" y=\"%zu\" width=\"%.4f%%\" height=\"%d\">"
            "<rect width=\"100%%\" height=\"%d\" fill=\"#%06x\"/>",
            100 * pixels(drawing, box->start) / WIDTH,
            drawing->top + ROW * (out->inverted ? box->depth : drawing->rows - 1 - box->depth),
            100 * width / WIDTH, ROW - 1, ROW - 1,
            out->comparisons ? markup_colour_of_change((double)part * drawing->scale, (double)rest)
                             : markup_colour(name, !rest));
    if (!out->comparisons && part && rest)
        fprintf(stream, "<rect x=\"%.2f%%\" width=\"%.2f%%\" height=\"%d\" fill=\"#%06x\"/>",
                100 * (double)rest / size, 100 * (double)part / size, ROW - 1,
                markup_colour(name, true));
    fprintf(stream, "<text x=\"%d\" y=\"%d\">", PADDING, ROW - 5);
    write_label(stream, label.data, 0.98 * width);
    fputs("</text></svg></g>\n", stream);
}

void write_svg(const struct printout *out)
{
    struct drawing drawing = {.out = out, .top = svg_heading_height(out)};
    weigh(&drawing);
    lay_out(&drawing);
    size_t bottom = drawing.top + ROW * drawing.rows;
    fprintf(out->stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\">\n"
            "<style>%s</style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
            "<svg id=\"boxes\" x=\"1%%\" width=\"98%%\">\n",
            WIDTH, bottom + FOOTER, web_svg_css);
    VEC_FOR (box, drawing.boxes)
        write_box(&drawing, box);
    fputs("</svg>\n", out->stream);
    svg_write_heading(out, drawing.has_kernel);
    fprintf(out->stream,
            "<g id=\"footer\"><rect class=\"paper\" y=\"%zu\" width=\"100%%\" height=\"%d\"/>\n"
            "<text id=\"details\" role=\"status\" y=\"%zu\"><tspan x=\"10\"/>"
            "<tspan x=\"10\" dy=\"17\"/></text></g>\n",
            bottom, FOOTER, bottom + 18);
    write_undrawn_names(&drawing);
    fprintf(out->stream, "<script><![CDATA[\n'use strict';\n%s]]></script>\n</svg>\n", web_svg_js);
    tree_deinit(&drawing.tree);
    intern_deinit(&drawing.undrawn);
    free(drawing.parts);
    free(drawing.boxes.items);
}
