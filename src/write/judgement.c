#include "write/judgement.h"

#include "activity/judge.h"
#include "util/spell.h"

#include <math.h>
#include <stdlib.h>

const char *judgement_unit(const struct comparison *comparison)
{
    return comparison->basis == PER_RUN      ? "thread-seconds a run"
           : comparison->basis == PER_SECOND ? "thread-seconds a second, or mean threads"
                                             : "share of samples";
}

static const char *name_of(const struct comparison *comparison, const struct change *change)
{
    return profile_frame_name(comparison->both, change->frame);
}

static bool tells_nothing(const char *name)
{
    return strstr(name, "+0x") || activity_name_tells_nothing(name);
}

/* In a stripped program a cause is only an offset, and in a wait often the C library's. So the
 * telling function whose change is closest to its own is added. */
char *judgement_name_cause(const struct comparison *comparison, const change_list *changes,
                           const struct change *cause)
{
    const char *name = name_of(comparison, cause);
    const struct change *best = NULL;
    enum role role = strstr(name, "+0x") && cause->class == RUNNING ? ROLE_CALLEE : ROLE_CALLER;
    VEC_FOR (change, *changes)
        if (change->role == role && change->carries == cause->frame &&
            change->class == cause->class && change_rise(change) * change_rise(cause) > 0 &&
            !tells_nothing(name_of(comparison, change)) &&
            (!best || fabs(change_rise(change) - change_rise(cause)) <
                          fabs(change_rise(best) - change_rise(cause))))
            best = change;
    if (!best || !tells_nothing(name))
        return xstrdup(name);
    return xasprintf(role == ROLE_CALLEE ? "%s, which leads to %s" : "%s, under %s", name,
                     name_of(comparison, best));
}

/* As in "from 1.02 to 1.31 (+28%)". */
static void spell_change(struct text *text, const struct comparison *comparison,
                         const struct change *change)
{
    double scale = comparison->basis == PER_SAMPLE ? 100 : 1;
    const char *unit = comparison->basis == PER_RUN      ? " thread-seconds"
                       : comparison->basis == PER_SECOND ? " threads"
                                                         : "% of the samples";
    text_printf(text, "from %.3g to %.3g%s", scale * change->weight[BASE],
                scale * change->weight[NEW], unit);
    if (change->weight[BASE] > 0 && change->weight[NEW] > 0)
        text_printf(text, " (%+.0f%%)", 100 * change_rise(change) / change->weight[BASE]);
}

static void spell_cause(struct text *text, const char *words, const struct comparison *comparison,
                        const change_list *changes, const struct change *cause)
{
    if (!cause)
        return;
    AUTO_FREE char *name = judgement_name_cause(comparison, changes, cause);
    text_printf(text, "%s %s, ", words, name);
    spell_change(text, comparison, cause);
    text_add(text, ".\n");
}

static void spell_total(struct text *text, const struct comparison *comparison)
{
    text_add(text, comparison->basis == PER_RUN ? "the cost of a run went " : "the load went ");
    spell_change(text, comparison, &comparison->total);
}

static void spell_regression(struct text *text, const struct comparison *comparison,
                             const struct judgement *judgement)
{
    text_add(text, "Regression: ");
    if (comparison->shifted)
        text_printf(text, "at %s, with no new build, ", spell_date(comparison->shifted).text);
    if (comparison->basis == PER_SAMPLE)
        text_add(text, "the shares have changed");
    else
        spell_total(text, comparison);
    text_add(text, ".\n");
    if (judgement->subject)
        spell_cause(text, "What grew most is", comparison, &comparison->subjects,
                    judgement->subject);
    if (judgement->function && comparison->basis == PER_RUN && !comparison->shares_have_changed)
        text_add(text, "All functions have risen alike.\n");
    else
        spell_cause(text, "The largest rise is in", comparison, &comparison->changes,
                    judgement->function);
    if (comparison->shifted && !comparison->knows_days)
        text_add(text,
                 "The history is under a day long, so it cannot show whether this comes daily.\n");
}

static void spell_least_rise(struct text *text, const struct comparison *comparison)
{
    double base = comparison->tested.weight[BASE], least = comparison->least_rise;
    if (base > least / 10 || comparison->basis != PER_SECOND)
        text_printf(text, "%.0f%%", ceil(100 * least / MAX(base, least / 100)));
    else
        text_printf(text, "%.2g threads", least);
}

static void spell_none(struct text *text, const struct comparison *comparison,
                       const struct judgement *judgement, double percent)
{
    text_add(text, "No regression");
    if (percent > 0)
        text_printf(text, " of over %g%%", percent);
    if (comparison->is_steady) {
        text_add(text, ": with one version, the load has not risen for good");
    } else if (comparison->basis != PER_SAMPLE) {
        text_add(text, ": ");
        spell_total(text, comparison);
    }
    text_add(text, ".\nThe samples would have shown a rise of ");
    spell_least_rise(text, comparison);
    text_add(text, ".\n");
    spell_cause(text, "The largest gain is in", comparison, &comparison->changes,
                judgement->function);
}

static void spell_unknown(struct text *text, const struct comparison *comparison,
                          const struct judgement *judgement)
{
    if (judgement->is_unproven) {
        text_add(
            text,
            "Cannot tell: more threads wait, but a thread that stays put is one observation.\n");
        spell_cause(text, "They wait for", comparison, &comparison->unproven_subjects,
                    judgement->subject);
        spell_cause(text, "They wait in", comparison, &comparison->unproven, judgement->function);
        return;
    }
    text_printf(text,
                "Cannot tell: the samples could not have shown a rise of %g%%, but only one of ",
                judgement->limit);
    spell_least_rise(text, comparison);
    text_add(text, ".\n");
    if (!isfinite(judgement->more_data))
        return;
    text_printf(text, "That takes about %.0f samples a side",
                ceil(judgement->more_data *
                     (double)MAX(MIN(comparison->samples[BASE], comparison->samples[NEW]), 1)));
    if (comparison->basis == PER_RUN)
        text_printf(text, ", in %.0f runs like these",
                    ceil(judgement->more_data *
                         (double)MIN(comparison->runs[BASE], comparison->runs[NEW])));
    text_add(text, ".\n");
}

void judgement_spell(struct text *text, const struct comparison *comparison, double percent)
{
    if (!comparison) {
        text_add(
            text,
            "Cannot tell: there is nothing to compare.\n"
            "That takes a second version, by --label or by build id, or six runs of a server.\n");
        return;
    }
    struct judgement judgement = comparison_judge(comparison, percent);
    if (judgement.verdict == GATE_REGRESSION)
        spell_regression(text, comparison, &judgement);
    else if (judgement.verdict == GATE_NONE)
        spell_none(text, comparison, &judgement, percent);
    else
        spell_unknown(text, comparison, &judgement);
}
