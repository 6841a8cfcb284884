/* What `diff` and `regressions` have found, as one JSON object. */
#include "write/writers.h"

#include "util/spell.h"
#include "write/judgement.h"

#include <stdlib.h>

static void write_side(struct json *json, const struct comparison *comparison, enum side side)
{
    json_open(json, side == BASE ? "base" : "new", '{');
    json_string(json, "name", comparison->names[side]);
    json_integer(json, "runs", (int64_t)comparison->runs[side]);
    json_integer(json, "rounds", (int64_t)comparison->rounds[side]);
    json_integer(json, "samples", (int64_t)comparison->samples[side]);
    json_real(json, "total", comparison->total.weight[side]);
    json_close(json, '}');
}

static void write_rows(struct json *json, const struct comparison *comparison,
                       const change_list *changes, bool is_proven)
{
    bool are_functions = changes == &comparison->changes || changes == &comparison->unproven;
    VEC_FOR (change, *changes) {
        json_open(json, NULL, '{');
        json_string(json, "kind",
                    are_functions          ? "function"
                    : change->is_statement ? "statement"
                                           : "wait");
        json_string(json, "name", profile_frame_name(comparison->both, change->frame));
        if (comparison->has_states)
            json_string(json, "state", change->class == RUNNING ? "running" : "waiting");
        json_real(json, "before", change->weight[BASE]);
        json_real(json, "after", change->weight[NEW]);
        if (are_functions)
            json_string(json, "role", role_names[change->role]);
        json_boolean(json, "proven", is_proven);
        json_close(json, '}');
    }
}

static void write_members(struct json *json, const struct comparison *comparison, double percent)
{
    static const char *const verdicts[] = {
        [GATE_NONE] = "none", [GATE_UNKNOWN] = "unknown", [GATE_REGRESSION] = "regression"};
    AUTO_FREE struct text summary = {0};
    judgement_spell(&summary, comparison, percent);
    text_cut(&summary, summary.length - 1);
    for (char *end = summary.data; (end = strchr(end, '\n'));)
        *end = ' ';
    json_string(
        json, "verdict",
        verdicts[comparison ? comparison_judge(comparison, percent).verdict : GATE_UNKNOWN]);
    json_string(json, "summary", summary.data);
    if (!comparison)
        return;
    json_string(json, "per", basis_names[comparison->basis]);
    if (comparison->shifted)
        json_string(json, "changed_at", spell_instant(comparison->shifted).text);
    if (comparison->tested.weight[BASE] > 0)
        json_real(json, "detectable_percent",
                  100 * comparison->least_rise / comparison->tested.weight[BASE]);
    write_side(json, comparison, BASE);
    write_side(json, comparison, NEW);
    json_open(json, "rows", '[');
    write_rows(json, comparison, &comparison->subjects, true);
    write_rows(json, comparison, &comparison->unproven_subjects, false);
    write_rows(json, comparison, &comparison->changes, true);
    write_rows(json, comparison, &comparison->unproven, false);
    json_close(json, ']');
}

void write_changes_json(const struct printout *out)
{
    struct json json = {.stream = out->stream};
    const struct comparison *decisive =
        comparisons_decisive(out->comparisons, out->comparison_count, out->fail_over);
    json_open(&json, NULL, '{');
    write_members(&json, decisive, out->fail_over);
    if (out->comparison_count > 1) {
        json_open(&json, "others", '[');
        for (size_t i = out->comparison_count; i-- > 0;) {
            if (&out->comparisons[i] == decisive)
                continue;
            json_open(&json, NULL, '{');
            write_members(&json, &out->comparisons[i], out->fail_over);
            json_close(&json, '}');
        }
        json_close(&json, ']');
    }
    json_close(&json, '}');
    fputc('\n', out->stream);
}
