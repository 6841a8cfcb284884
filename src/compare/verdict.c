#include "compare/verdict.h"

#include <math.h>

/* With no limit given, "none" must at least rule out that the cost has doubled. */
#define DEFAULT_LIMIT 100
/* A function's rise fails a run only if it is this share of the total too. */
#define LEAST_SHARE_OF_TOTAL 0.01
/* A server that is all but idle has no percentage worth the name. It is enough that so many more
 * threads would have shown. */
#define FEW_THREADS 0.1
/* A rise is ruled out if it is this share of the least provable one above the change that was seen.
 * That makes it a bound of about 95% confidence. */
#define BOUND_SHARE 0.7

static bool exceeds(const struct change *change, double percent)
{
    return change_rise(change) > change->weight[BASE] * MAX(percent, 0) / 100;
}

/* A rise in one function is no regression of a run if others make up for it, as when it was only
 * renamed, or has taken over their work. */
static bool function_fails_run(const struct comparison *comparison, const struct change *change,
                               double percent)
{
    return change->role == ROLE_CAUSE && exceeds(change, percent) &&
           change_rise(change) > 2 * comparison->made_up &&
           change_rise(change) >= LEAST_SHARE_OF_TOTAL * comparison->total.weight[BASE];
}

static bool is_regression(const struct comparison *comparison, double percent)
{
    bool is_per_run = comparison->basis == PER_RUN, found = is_per_run &&
                                                            comparison->total_has_changed &&
                                                            exceeds(&comparison->total, percent);
    VEC_FOR (change, comparison->changes)
        found |=
            is_per_run ? function_fails_run(comparison, change, percent) : exceeds(change, percent);
    VEC_FOR (change, comparison->subjects)
        found |= !is_per_run && exceeds(change, percent);
    return found;
}

/* The cause with the largest rise, or with a `sign` of -1, the largest fall. */
static const struct change *largest_cause(const change_list *changes, int sign)
{
    const struct change *largest = NULL;
    VEC_FOR (change, *changes)
        if (change->role == ROLE_CAUSE &&
            sign * change_rise(change) > (largest ? sign * change_rise(largest) : 0))
            largest = change;
    return largest;
}

struct judgement comparison_judge(const struct comparison *comparison, double percent)
{
    struct judgement judgement = {.limit = percent > 0 ? percent : DEFAULT_LIMIT};
    if (is_regression(comparison, percent)) {
        judgement.verdict = GATE_REGRESSION;
        judgement.function = largest_cause(&comparison->changes, 1);
        judgement.subject = largest_cause(&comparison->subjects, 1);
        return judgement;
    }
    judgement.function = largest_cause(&comparison->unproven, 1);
    judgement.subject = largest_cause(&comparison->unproven_subjects, 1);
    judgement.is_unproven = judgement.function || judgement.subject;
    const struct change *tested = &comparison->tested;
    double least = comparison->least_rise,
           allowed = MAX(tested->weight[BASE] * judgement.limit / 100,
                         comparison->basis == PER_SECOND ? FEW_THREADS : 0);
    bool is_ruled_out =
        least <= allowed * (1 + 1e-9) ||
        (change_rise(tested) + BOUND_SHARE * least <= allowed && least < tested->weight[BASE]);
    judgement.more_data = allowed > 0 ? pow(least / allowed, 2) : INFINITY;
    judgement.verdict = judgement.is_unproven || !is_ruled_out ? GATE_UNKNOWN : GATE_NONE;
    if (judgement.verdict == GATE_NONE)
        judgement.function = largest_cause(&comparison->changes, -1);
    return judgement;
}

const struct comparison *comparisons_decisive(const struct comparison *comparisons, size_t count,
                                              double percent)
{
    const struct comparison *decisive = NULL;
    for (size_t i = 0; i < count; i++)
        if (!comparisons[i].is_superseded &&
            (!decisive || comparison_judge(&comparisons[i], percent).verdict >=
                              comparison_judge(decisive, percent).verdict))
            decisive = &comparisons[i];
    return decisive;
}
