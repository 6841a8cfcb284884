#include "write/table.h"

#include <stdarg.h>
#include <stdlib.h>

/* A cell that is wider than this shifts only the rest of its own row, and widens no column. */
enum { WIDEST_COLUMN = 60 };

void table_init(struct table *table, const char *sides, const char *heading)
{
    *table = (struct table){.sides = sides};
    for (const char *side = sides; *side; side++) {
        int length = (int)strcspn(heading, "|");
        table_add(table, "%.*s", length, heading);
        heading += length + (heading[length] != '\0');
    }
}

void table_deinit(struct table *table)
{
    VEC_FOR (cell, table->cells)
        free(*cell);
    free(table->cells.items);
}

void table_add(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    VEC_PUSH(table->cells, xvasprintf(format, args));
    va_end(args);
}

void table_write(const struct table *table, const struct printout *out)
{
    size_t columns = strlen(table->sides), used = 0;
    if (!columns)
        return;
    AUTO_FREE size_t *widths = xcalloc(columns, sizeof(*widths));
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t width = terminal_columns(table->cells.items[i]);
        if (width <= WIDEST_COLUMN)
            widths[i % columns] = MAX(widths[i % columns], width);
    }
    size_t whole = 0;
    for (size_t i = 0; i < columns; i++)
        whole += widths[i] + 2;
    /* A last column of numbers cannot be cut to fit the terminal, so the gaps shrink instead. */
    bool is_tight =
        table->sides[columns - 1] == '>' && out->terminal.width && whole - 2 > out->terminal.width;
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = *table->cells.items[i] ? table->cells.items[i] : "-",
                   *style = i < columns ? STYLE_HEADING : NULL;
        size_t column = i % columns, width = terminal_columns(cell);
        int gap = (int)(widths[column] - MIN(width, widths[column]));
        bool left = table->sides[column] == '<', last = column + 1 == columns;
        if (last && left)
            printout_name(out, style, cell, used);
        else
            printout_styled(out, style, "%*s%s%*s", left ? 0 : gap, "", cell, left ? gap : 0, "");
        fputs(last ? "\n" : is_tight ? " " : "  ", out->stream);
        used = last ? 0 : used + width + (size_t)gap + 2;
    }
}
