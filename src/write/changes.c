/* What changed between two profiles, as a table of functions. */
#include "write/writers.h"

#include "write/table.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_LEADING_CAUSES = 5 };

static bool rose(const struct change *change)
{
    return change->weight[NEW] > change->weight[BASE];
}

static const char *unit_of(const struct comparison *comparison)
{
    return comparison->by_share ? "share of samples" : "mean threads a round";
}

/* Adds the cells change, before, after and by. */
static void add_weights(struct table *table, const struct comparison *comparison,
                        const struct change *change, bool is_proven)
{
    double scale = comparison->by_share ? 100 : 1, base = change->weight[BASE] * scale,
           new = change->weight[NEW] * scale;
    int digits = comparison->by_share ? 2 : 3;
    const char *unit = comparison->by_share ? "%" : "";
    table_add(table, "%s%+.*f%s", is_proven ? "" : "?", digits, new - base, unit);
    table_add(table, "%.*f%s", digits, base, unit);
    table_add(table, "%.*f%s", digits, new, unit);
    if (base == 0 || new == 0)
        table_add(table, "%s", base == 0 ? "new" : "gone");
    else
        table_add(table, "%+.0f%%", 100 * (new - base) / base);
}

static double rise_of(const struct change *change)
{
    return change->weight[NEW] - change->weight[BASE];
}

static bool is_nameless(const struct comparison *comparison, const struct change *change)
{
    return strstr(profile_frame_name(comparison->both, change->frame), "+0x") != NULL;
}

/* A stripped program's offset tells nothing alone, so it gets the callee that changed most alike.
 */
static char *spell_cause(const struct comparison *comparison, const change_list *changes,
                         const struct change *cause)
{
    const struct change *best = NULL;
    VEC_FOR (change, *changes)
        if (change->role == ROLE_CALLEE && change->carries == cause->frame &&
            change->class == cause->class && rose(change) == rose(cause) &&
            !is_nameless(comparison, change) &&
            (!best ||
             fabs(rise_of(change) - rise_of(cause)) < fabs(rise_of(best) - rise_of(cause))))
            best = change;
    const char *name = profile_frame_name(comparison->both, cause->frame);
    if (!best || !is_nameless(comparison, cause))
        return xstrdup(name);
    return xasprintf("%s, which leads to %s", name,
                     profile_frame_name(comparison->both, best->frame));
}

static void write_heading(const struct printout *out, const struct comparison *comparison,
                          const struct change *first, bool is_proven)
{
    fputc('\n', out->stream);
    if (!is_proven)
        printout_styled(out, "1;33", "Large but not proven: waiting, %s",
                        rose(first) ? "rose" : "fell");
    else if (comparison->has_states)
        printout_styled(out, rose(first) ? "1;31" : "1;32", "%s, %s",
                        first->class == RUNNING ? "Running" : "Waiting",
                        rose(first) ? "rose" : "fell");
    else
        printout_styled(out, rose(first) ? "1;31" : "1;32", "%s", rose(first) ? "Rose" : "Fell");
    fprintf(out->stream, " (%s)\n", unit_of(comparison));
}

/* A table for each class and direction. */
static void write_tables(const struct printout *out, const struct comparison *comparison,
                         const change_list *changes, bool is_proven)
{
    static const char *const roles[] = {
        [ROLE_CAUSE] = "cause", [ROLE_CALLER] = "caller", [ROLE_CALLEE] = "callee"};
    for (size_t i = 0; i < changes->count;) {
        const struct change *first = &changes->items[i];
        CLEANUP(table_deinit) struct table table;
        table_init(&table, ">>>><<", "change|before|after|by|role|function");
        for (; i < changes->count; i++) {
            const struct change *change = &changes->items[i];
            if (change->class != first->class || rose(change) != rose(first))
                break;
            add_weights(&table, comparison, change, is_proven);
            table_add(&table, "%s", roles[change->role]);
            table_add(&table, "%s", profile_frame_name(comparison->both, change->frame));
        }
        write_heading(out, comparison, first, is_proven);
        table_write(&table, out);
    }
}

/* The unproven changes come last, so the first of them is announced. */
static void write_verdict(const struct printout *out, const struct comparison *comparison)
{
    if (comparison->unproven.count) {
        const struct change *first = comparison->unproven.items;
        fputc('\n', out->stream);
        AUTO_FREE char *place = spell_cause(comparison, &comparison->unproven, first);
        printout_styled(out, "1;33", "%.1f %s threads wait in %s.", fabs(rise_of(first)),
                        rose(first) ? "more" : "fewer", place);
        fputs("\nThat is large, but not proven: a thread that stays put is one observation.\n",
              out->stream);
    } else if (!comparison->changes.count) {
        fprintf(out->stream, "\nNo significant change among %zu weight%s.\n", comparison->compared,
                plural(comparison->compared));
    }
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
    write_verdict(out, comparison);
    write_tables(out, comparison, &comparison->changes, true);
    write_tables(out, comparison, &comparison->unproven, false);
}

void write_changes(const struct printout *out)
{
    for (size_t i = 0; i < out->comparison_count; i++) {
        fputs(i ? "\n" : "", out->stream);
        write_comparison(out, &out->comparisons[i]);
    }
}

/* Adds the largest causes of a rise in each class. Returns how many it has left out. */
static size_t add_causes(struct table *table, const struct comparison *comparison,
                         const change_list *changes, bool is_proven)
{
    size_t causes[WEIGHT_CLASSES] = {0}, left_out = 0;
    VEC_FOR (change, *changes) {
        if (change->role != ROLE_CAUSE || !rose(change))
            continue;
        if (causes[change->class]++ >= MOST_LEADING_CAUSES) {
            left_out++;
            continue;
        }
        table_add(table, "%s%s",
                  !comparison->has_states    ? "any"
                  : change->class == RUNNING ? "running"
                                             : "waiting",
                  is_proven ? "" : ", not proven");
        add_weights(table, comparison, change, is_proven);
        AUTO_FREE char *cause = spell_cause(comparison, changes, change);
        table_add(table, "%s", cause);
    }
    return left_out;
}

/* Returns false, and writes nothing, if nothing rose. */
static bool write_causes(const struct printout *out, const struct comparison *comparison)
{
    CLEANUP(table_deinit) struct table table;
    table_init(&table, "<>>>><", "threads|change|before|after|by|cause");
    size_t heading = table.cells.count;
    size_t left_out = add_causes(&table, comparison, &comparison->changes, true);
    left_out += add_causes(&table, comparison, &comparison->unproven, false);
    if (table.cells.count == heading)
        return false;
    printout_styled(out, "1;31", "What rose from %s to %s", comparison->names[BASE],
                    comparison->names[NEW]);
    fprintf(out->stream, " (%s)\n", unit_of(comparison));
    table_write(&table, out);
    if (left_out)
        fprintf(out->stream, "and %zu smaller cause%s\n", left_out, plural(left_out));
    fputc('\n', out->stream);
    return true;
}

void write_regressions(const struct printout *out)
{
    bool any_rose = false;
    for (size_t i = out->comparison_count; i > 0; i--)
        any_rose |= write_causes(out, &out->comparisons[i - 1]);
    if (any_rose)
        fputs("All changes follow, with the callers and callees that carry them.\n\n", out->stream);
    else if (out->comparison_count)
        fputs("No regression was found: nothing rose by more than chance explains.\n\n",
              out->stream);
    write_changes(out);
}
