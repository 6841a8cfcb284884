#include "read/layout.h"

#include "read/syntax.h"

/*
 * No terminal is narrower or wider than this. A few titles or log lines that were added afterwards
 * may overhang the cut. A wrap at a blank mostly falls within one word of the width.
 */
enum { NARROWEST = 30, WIDEST = 400, MOST_OVERHANGS = 4, LONGEST_WORD = 8 };

struct widths {
    size_t all[WIDEST + 2];    /* the last stands for all that are wider */
    size_t broken[WIDEST + 2]; /* distinct lines that seem to go on in the next */
    size_t widest, widest_known;
    size_t word_before_bracket; /* the width of a lone word that arguments follow, so it is whole */
};

static void count_widths(struct widths *widths, const struct layout *layout, const line_list *lines,
                         bool has_long_words)
{
    CLEANUP(intern_deinit) struct intern seen = {0};
    VEC_FOR (line, *lines) {
        const char *text = line->text;
        widths->all[MIN(line->width, WIDEST + 1)]++;
        widths->widest = MAX(widths->widest, line->width);
        widths->widest_known = MAX(widths->widest_known, line->is_known ? line->width : 0);

        /*
         * A line seems to go on in the next unless the reader knows both, or the next is a count.
         * Nor does a long word that was left whole, which is told by the short line before it.
         */
        const struct line *before = line - (line > lines->items);
        bool left_whole = !strchr(before->text, ' ') && before > lines->items &&
                          before[-1].width != before->width && !has_long_words;
        bool added = false;
        if (before < line && !left_whole && !(line->is_known && before->is_known) &&
            line->indent <= layout->indent + 1 && !is_number(text))
            intern_slot(&seen, before->text, before->length, &added);
        widths->broken[MIN(before->width, WIDEST + 1)] += added;
        if (starts_with(text, "()") && !strchr(before->text, ' '))
            widths->word_before_bracket = MAX(widths->word_before_bracket, before->width);
    }
}

/* A terminal cuts all long lines at one width, but a mail program breaks them anywhere near it. */
static bool is_cut_at(const struct widths *widths, size_t width)
{
    size_t near = 0;
    for (size_t less = width - LONGEST_WORD; less + 1 < width; less++)
        near += widths->broken[less];
    bool usual = width == 72 || width == 80 || width == 100 || width == 120 || width == 132;
    return widths->broken[width] > near && (usual || widths->all[width] > 1);
}

void layout_measure(struct layout *layout, const line_list *lines, bool has_long_words)
{
    size_t gapless = 0, tabbed = 0;
    layout->indent = SIZE_MAX;
    VEC_FOR (line, *lines) {
        layout->indent = MIN(layout->indent, line->indent);
        gapless += !line->gap;
        tabbed += line->has_tab;
    }
    /* Some pastes have a blank line after each line. */
    layout->gap = 4 * gapless < lines->count && lines->count > 4;
    layout->has_tabs = tabbed && tabbed < lines->count;
    VEC_FOR (line, *lines)
        layout->has_paragraphs |=
            line->gap > layout->gap && line > lines->items && line[-1].is_known;
    struct widths widths = {0};
    count_widths(&widths, layout, lines, has_long_words);

    size_t overhangs = widths.all[WIDEST + 1];
    for (size_t width = WIDEST; width >= MAX(widths.widest_known, NARROWEST) &&
                                overhangs <= MOST_OVERHANGS && !layout->cut_at;
         width--) {
        layout->cut_at = is_cut_at(&widths, width) ? width : 0;
        overhangs += widths.all[width];
    }

    /* Where all other lines are shorter, a long word was left whole instead. */
    bool filled = widths.widest >= NARROWEST && widths.widest <= WIDEST &&
                  widths.all[widths.widest] > 1 && widths.word_before_bracket < widths.widest &&
                  (!widths.widest_known || widths.widest_known + LONGEST_WORD >= widths.widest);
    layout->words_at = filled ? widths.widest : 0;
}

bool layout_is_cut(const struct layout *layout, const struct line *line)
{
    return line->width == layout->cut_at ||
           (line->width == layout->words_at && line->length == line->width &&
            !strpbrk(line->text, " `"));
}
