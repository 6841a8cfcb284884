/* What changed between two profiles, as a table of functions. */
#include "write/writers.h"

#include "write/judgement.h"
#include "write/table.h"

#include <inttypes.h>
#include <math.h>

/* The list that opens `pmp regressions` stays short. The full tables follow it. */
enum { MOST_LEADING_CAUSES = 5 };

#define STYLE_ROSE "1;31"     /* bold red */
#define STYLE_FELL "1;32"     /* bold green */
#define STYLE_UNPROVEN "1;33" /* bold yellow */

static bool rose(const struct change *change)
{
    return change->weight[NEW] > change->weight[BASE];
}

/* Adds the cells of the columns "change", "before", "after" and "by". */
static void add_weights(struct table *table, const struct comparison *comparison,
                        const struct change *change, bool is_proven)
{
    double scale = comparison->basis == PER_SAMPLE ? 100 : 1, base = change->weight[BASE] * scale,
           new = change->weight[NEW] * scale;
    int digits = comparison->basis == PER_SAMPLE ? 2 : 3;
    const char *unit = comparison->basis == PER_SAMPLE ? "%" : "";
    table_add(table, "%s%+.*f%s", is_proven ? "" : "?", digits, new - base, unit);
    table_add(table, "%.*f%s", digits, base, unit);
    table_add(table, "%.*f%s", digits, new, unit);
    if (base == 0 || new == 0)
        table_add(table, "%s", base == 0 ? "new" : "gone");
    else
        table_add(table, "%+.0f%%", 100 * (new - base) / base);
}

static void write_heading(const struct printout *out, const struct comparison *comparison,
                          const struct change *first, bool is_proven)
{
    fputc('\n', out->stream);
    if (!is_proven)
        printout_styled(out, STYLE_UNPROVEN, "Large but not proven: waiting, %s",
                        rose(first) ? "rose" : "fell");
    else if (comparison->has_states)
        printout_styled(out, rose(first) ? STYLE_ROSE : STYLE_FELL, "%s, %s",
                        first->class == RUNNING ? "Running" : "Waiting",
                        rose(first) ? "rose" : "fell");
    else
        printout_styled(out, rose(first) ? STYLE_ROSE : STYLE_FELL, "%s",
                        rose(first) ? "Rose" : "Fell");
    fprintf(out->stream, " (%s)\n", judgement_unit(comparison));
}

/* A table for each class and direction. */
static void write_tables(const struct printout *out, const struct comparison *comparison,
                         const change_list *changes, bool is_proven)
{
    for (size_t i = 0; i < changes->count;) {
        const struct change *first = &changes->items[i];
        CLEANUP(table_deinit) struct table table;
        table_init(&table, ">>>><<", "change|before|after|by|role|function");
        for (; i < changes->count; i++) {
            const struct change *change = &changes->items[i];
            if (change->class != first->class || rose(change) != rose(first))
                break;
            add_weights(&table, comparison, change, is_proven);
            table_add(&table, "%s", role_names[change->role]);
            table_add(&table, "%s", profile_frame_name(comparison->both, change->frame));
        }
        write_heading(out, comparison, first, is_proven);
        table_write(&table, out);
    }
}

static void write_verdict(const struct printout *out, const struct comparison *comparison)
{
    static const char *const styles[] = {
        [GATE_NONE] = STYLE_FELL, [GATE_UNKNOWN] = STYLE_UNPROVEN, [GATE_REGRESSION] = STYLE_ROSE};
    AUTO_FREE struct text text = {0};
    judgement_spell(&text, comparison, out->fail_over);
    const char *style =
        styles[comparison ? comparison_judge(comparison, out->fail_over).verdict : GATE_UNKNOWN];
    char *rest = text.data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line; style = NULL)
        while (*line) {
            int length = out->terminal.width ? printout_row_length(line, out->terminal.width)
                                             : (int)strlen(line);
            printout_styled(out, style, "%.*s", length, line);
            fputc('\n', out->stream);
            line += length + strspn(line + length, " ");
        }
}

static void write_subjects(const struct printout *out, const struct comparison *comparison)
{
    CLEANUP(table_deinit) struct table table;
    table_init(&table, "<>>>><", "threads|change|before|after|by|wait or statement");
    const change_list *lists[] = {&comparison->subjects, &comparison->unproven_subjects};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t k = 0; k < MIN(lists[i]->count, 2UL * MOST_LEADING_CAUSES); k++) {
            const struct change *change = &lists[i]->items[k];
            table_add(&table, "%s", change->class == RUNNING ? "running" : "waiting");
            add_weights(&table, comparison, change, i == 0);
            table_add(&table, "%s", profile_frame_name(comparison->both, change->frame));
        }
    if (!lists[0]->count && !lists[1]->count)
        return;
    fputc('\n', out->stream);
    printout_styled(out, STYLE_ROSE, "Waits and statements that grew");
    fprintf(out->stream, " (%s)\n", judgement_unit(comparison));
    table_write(&table, out);
}

static void write_comparison(const struct printout *out, const struct comparison *comparison)
{
    for (enum side side = BASE; side < SIDES; side++) {
        fprintf(out->stream, "%-6s%s: ", side == BASE ? "from" : "to", comparison->names[side]);
        if (comparison->runs[side] > 1 || comparison->basis == PER_RUN)
            fprintf(out->stream, "%" PRIu64 " run%s, ", comparison->runs[side],
                    plural(comparison->runs[side]));
        if (comparison->rounds[side])
            fprintf(out->stream, "%" PRIu64 " round%s, ", comparison->rounds[side],
                    plural(comparison->rounds[side]));
        fprintf(out->stream, "%" PRIu64 " sample%s\n", comparison->samples[side],
                plural(comparison->samples[side]));
    }
    fprintf(out->stream, "%-6s%s: %s\n", "per", basis_names[comparison->basis],
            judgement_unit(comparison));
    write_subjects(out, comparison);
    write_tables(out, comparison, &comparison->changes, true);
    write_tables(out, comparison, &comparison->unproven, false);
}

void write_changes(const struct printout *out)
{
    if (out->as_json) {
        write_changes_json(out);
        return;
    }
    write_verdict(out, out->comparisons);
    fputc('\n', out->stream);
    write_comparison(out, out->comparisons);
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
        AUTO_FREE char *cause = judgement_name_cause(comparison, changes, change);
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
    printout_styled(out, STYLE_ROSE, "What rose from %s to %s", comparison->names[BASE],
                    comparison->names[NEW]);
    fprintf(out->stream, " (%s)\n", judgement_unit(comparison));
    table_write(&table, out);
    if (left_out)
        fprintf(out->stream, "and %zu smaller cause%s\n", left_out, plural(left_out));
    fputc('\n', out->stream);
    return true;
}

void write_regressions(const struct printout *out)
{
    if (out->as_json) {
        write_changes_json(out);
        return;
    }
    const struct comparison *decisive =
        comparisons_decisive(out->comparisons, out->comparison_count, out->fail_over);
    write_verdict(out, decisive);
    if (!decisive)
        return;
    fputc('\n', out->stream);
    bool any_rose = false;
    for (size_t i = out->comparison_count; i-- > 0;)
        if (comparison_judge(&out->comparisons[i], 0).verdict != GATE_NONE)
            any_rose |= write_causes(out, &out->comparisons[i]);
    if (any_rose)
        fputs("All changes follow, with the callers and callees that carry them.\n\n", out->stream);
    write_comparison(out, decisive);
    for (size_t i = out->comparison_count; i-- > 0;)
        if (&out->comparisons[i] != decisive) {
            fputc('\n', out->stream);
            write_comparison(out, &out->comparisons[i]);
        }
}
