/* What changed between two profiles, as a table of functions. */
#include "write/writers.h"

#include "write/table.h"

#include <inttypes.h>

static bool rose(const struct change *change)
{
    return change->weight[NEW] > change->weight[BASE];
}

static void add_row(struct table *table, const struct comparison *comparison,
                    const struct change *change)
{
    double scale = comparison->by_share ? 100 : 1, base = change->weight[BASE] * scale,
           new = change->weight[NEW] * scale;
    int digits = comparison->by_share ? 2 : 3;
    const char *unit = comparison->by_share ? "%" : "";
    table_add(table, "%+.*f%s", digits, new - base, unit);
    table_add(table, "%.*f%s", digits, base, unit);
    table_add(table, "%.*f%s", digits, new, unit);
    if (base == 0 || new == 0)
        table_add(table, "%s", base == 0 ? "new" : "gone");
    else
        table_add(table, "%+.0f%%", 100 * (new - base) / base);
    table_add(table, "%s",
              change->role == ROLE_CAUSE    ? "cause"
              : change->role == ROLE_CALLER ? "caller"
                                            : "callee");
    table_add(table, "%s", profile_frame_name(comparison->both, change->frame));
}

static void write_comparison(const struct printout *out, const struct comparison *comparison)
{
    for (enum side side = BASE; side < SIDES; side++) {
        fprintf(out->stream, "%-6s%s: ", side == BASE ? "from" : "to", comparison->names[side]);
        if (comparison->rounds[side])
            fprintf(out->stream, "%" PRIu64 " round%s, ", comparison->rounds[side],
                    plural(comparison->rounds[side]));
        fprintf(out->stream, "%" PRIu64 " sample%s\n", comparison->samples[side],
                plural(comparison->samples[side]));
    }
    if (!comparison->changes.count)
        fprintf(out->stream, "\nNo significant change among %zu weight%s.\n", comparison->compared,
                plural(comparison->compared));

    const struct change *end = comparison->changes.items + comparison->changes.count;
    for (const struct change *change = comparison->changes.items;
         comparison->changes.count && change < end;) {
        const struct change *first = change;
        CLEANUP(table_deinit) struct table table;
        table_init(&table, ">>>><<", "change|before|after|by|role|function");
        for (; change < end && change->class == first->class && rose(change) == rose(first);
             change++)
            add_row(&table, comparison, change);
        fputc('\n', out->stream);
        printout_styled(out, rose(first) ? "1;31" : "1;32", "%s%s",
                        !comparison->has_states   ? ""
                        : first->class == RUNNING ? "Running, "
                                                  : "Waiting, ",
                        comparison->has_states ? rose(first) ? "rose" : "fell"
                        : rose(first)          ? "Rose"
                                               : "Fell");
        fprintf(out->stream, " (%s)\n",
                comparison->by_share ? "share of samples" : "mean threads a round");
        table_write(&table, out);
    }
}

void write_changes(const struct printout *out)
{
    for (size_t i = 0; i < out->comparison_count; i++) {
        fputs(i ? "\n" : "", out->stream);
        write_comparison(out, &out->comparisons[i]);
    }
}
