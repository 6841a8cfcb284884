/*
 * The call tree, for people. Only a fork indents: a line with no branch mark is the one callee of
 * the line above it. So a chain of fifty calls takes no more width than one.
 */
#include "write/format.h"

#include "profile/tree.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEVEL_WIDTH = 3, MOST_LEVELS = 40, FEWEST_LEVELS = 2, ROOM_FOR_NAME = 32, SHORTEST_RUN = 3 };

/* A node with several branches, of which `next` is yet to be shown. */
struct fork {
    const struct tree_node *node;
    size_t next;
};

struct printer {
    const struct page *page;
    VEC(struct fork) forks;
    struct text name;
};

/* What --min hides is summed up only at a fork. In a chain, the falling total shows it. */
static size_t branch_count(const struct tree_node *node)
{
    return node->child_count +
           (node->hidden_count > 0 && (node->child_count > 1 || node->frame == INTERN_NONE));
}

/* Returns the columns used. `branches` says that this line is the first of a branch. */
static size_t write_margin(const struct printer *printer, uint64_t total, const uint64_t *self,
                           bool branches)
{
    static const char *const marks[2][4] = {{"   ", "|  ", "`- ", "|- "},
                                            {"   ", "│  ", "└─ ", "├─ "}};
    const struct page *page = printer->page;
    page_share(page, total);
    if (!page->inverted) {
        fputs("  ", page->stream);
        if (self)
            page_share(page, *self);
        else
            fputs("      ", page->stream);
    }
    fprintf(page->stream, "  %*" PRIu64 "  ", page_count_width(page), total);
    size_t used = (page->inverted ? 10 : 18) + (size_t)page_count_width(page);

    /* Past the levels that there is room for, the outer ones are only counted. */
    size_t depth = printer->forks.count, room = MOST_LEVELS, first = 0;
    if (page->width)
        room = MAX((page->width - MIN(page->width, used + ROOM_FOR_NAME)) / LEVEL_WIDTH,
                   FEWEST_LEVELS);
    if (depth > room) {
        size_t stride = MAX(room / 2, 1);
        first = (depth - room + stride) / stride * stride;
        first = MIN(first, depth - 1);
        page_print(page, STYLE_FAINT, "+%-2zu ", first);
        used += (size_t)snprintf(NULL, 0, "+%-2zu ", first);
    }
    for (size_t level = first; level < depth; level++, used += LEVEL_WIDTH) {
        const struct fork *fork = &printer->forks.items[level];
        bool more = fork->next < branch_count(fork->node);
        page_print(page, STYLE_FAINT, "%s",
                   marks[page->unicode][2 * (branches && level + 1 == depth) + more]);
    }
    return used;
}

static bool has_one_callee(const struct tree_node *node)
{
    return node->child_count == 1 && branch_count(node) == 1;
}

/* Writes a node, or a run of plain recursion as one. Returns the last node written. */
static const struct tree_node *write_node(struct printer *printer, const struct tree_node *node,
                                          bool branches)
{
    const struct page *page = printer->page;
    const struct tree_node *last = node;
    size_t run = 1;
    for (; has_one_callee(last) && last->children[0]->total == last->total &&
           last->children[0]->frame == node->frame;
         run++)
        last = last->children[0];
    if (run < SHORTEST_RUN)
        last = node;

    text_cut(&printer->name, 0);
    profile_describe_frame(page->profile, node->frame, &printer->name);
    if (last != node)
        text_printf(&printer->name, " (%zu deep)", run);
    size_t used = write_margin(printer, last->total, &last->self, branches);
    page_name(page, last->self && !page->inverted ? STYLE_HEADING : NULL, printer->name.data, used);
    fputc('\n', page->stream);
    return last;
}

static void write_chain(struct printer *printer, const struct tree_node *node, bool branches)
{
    for (node = write_node(printer, node, branches); has_one_callee(node);)
        node = write_node(printer, node->children[0], false);
    if (branch_count(node))
        VEC_PUSH(printer->forks, (struct fork){node, 0});
}

void write_tree(const struct page *page)
{
    CLEANUP(tree_deinit) struct tree tree;
    tree_init(&tree, page->profile, page->least);
    page_print(page, STYLE_HEADING, " total  %s%*s  %s", page->inverted ? "" : "  self  ",
               page_count_width(page), "samples", page->inverted ? "called from" : "function");
    fputc('\n', page->stream);

    struct printer printer = {.page = page};
    if (has_one_callee(tree.root))
        write_chain(&printer, tree.root->children[0], false);
    else
        VEC_PUSH(printer.forks, (struct fork){tree.root, 0});
    while (printer.forks.count) {
        struct fork *fork = &printer.forks.items[printer.forks.count - 1];
        const struct tree_node *node = fork->node;
        size_t branch = fork->next++;
        if (branch < node->child_count) {
            write_chain(&printer, node->children[branch], true);
        } else if (branch < branch_count(node)) {
            AUTO_FREE char *rest = xasprintf("(%zu smaller)", node->hidden_count);
            page_name(page, STYLE_FAINT, rest,
                      write_margin(&printer, node->hidden_total, NULL, true));
            fputc('\n', page->stream);
        } else {
            printer.forks.count--;
        }
    }
    free(printer.forks.items);
    free(printer.name.data);
}
