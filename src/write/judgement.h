/* The verdict of a comparison in words, and the words that its tables and its JSON share. */
#pragma once

#include "compare/verdict.h"
#include "util/text.h"

/* Appends a sentence with the verdict, and perhaps more with its reasons, each on a line of its
 * own. `comparison` is NULL if there was nothing to compare. */
void judgement_spell(struct text *text, const struct comparison *comparison, double percent);
/* What the weights are, as in "thread-seconds a run". */
const char *judgement_unit(const struct comparison *comparison);
/* The name of a cause among those changes, for the caller to free. */
char *judgement_name_cause(const struct comparison *comparison, const change_list *changes,
                           const struct change *cause);
