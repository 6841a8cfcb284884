/* The format `why`: one diagnosis; or for a history, those of its stalls, with the worst in full.
 */
#include "write/writers.h"

#include "diagnosis/diagnose.h"
#include "write/stalls.h"
#include "write/why.h"

#include <stdlib.h>

enum { MOST_LISTED = 5 };

struct answer {
    struct diagnosis diagnosis;
    const struct incident *stall; /* or NULL */
    double weight;                /* the time that threads lost, in thread-nanoseconds */
};
typedef VEC(struct answer) answer_list;

static int compare_answers(const void *left, const void *right)
{
    return COMPARE(((const struct answer *)right)->weight, ((const struct answer *)left)->weight);
}

static void add_if_stall(answer_list *answers, const struct profile *profile,
                         const struct incident *stall)
{
    struct answer answer = {diagnose(profile), stall, 0};
    answer.weight = diagnosis_lost_time(&answer.diagnosis);
    if (answer.diagnosis.verdict == VERDICT_STALL || !stall)
        VEC_PUSH(*answers, answer);
    else
        diagnosis_deinit(&answer.diagnosis);
}

static void write_others(const struct printout *out, const answer_list *answers)
{
    fprintf(out->stream, "\nThe stall%s in this time%s:\n", plural(answers->count),
            answers->count > 1 ? ", worst first" : "");
    for (size_t i = 0; i < MIN(answers->count, MOST_LISTED); i++) {
        CLEANUP(why_lines_deinit)
        struct why_lines lines = why_lay_out(&answers->items[i].diagnosis, 0, false);
        stall_write_line(out, answers->items[i].stall, lines.list.items->text);
    }
    size_t more = out->profile->incidents.count - MIN(answers->count, MOST_LISTED);
    if (more && answers->count > MOST_LISTED)
        fprintf(out->stream, "and %zu more; pmp stalls lists them all.\n", more);
}

void write_why(const struct printout *out)
{
    AUTO_FREE answer_list answers = {0};
    for (size_t i = 0; out->stalls && i < out->profile->incidents.count; i++)
        if (out->stalls[i])
            add_if_stall(&answers, out->stalls[i], &out->profile->incidents.items[i]);
    VEC_SORT(answers, compare_answers);
    if (!answers.count)
        add_if_stall(&answers, out->profile, NULL);
    const struct answer *worst = answers.items;
    if (out->as_json) {
        why_write_json(out->stream, &worst->diagnosis, out->profile, worst->stall);
    } else {
        CLEANUP(why_lines_deinit)
        struct why_lines lines = why_lay_out(&worst->diagnosis, out->terminal.width, true);
        why_lines_write(out, &lines, lines.list.count);
        if (worst->stall)
            write_others(out, &answers);
    }
    if (out->saw_stall)
        *out->saw_stall |= worst->diagnosis.verdict == VERDICT_STALL;
    VEC_FOR (answer, answers)
        diagnosis_deinit(&answer->diagnosis);
}
