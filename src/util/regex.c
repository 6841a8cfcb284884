#include "util/regex.h"

#include <stdlib.h>

regex_t *regex_create(const char *text, struct error *error)
{
    regex_t *regex = xmalloc(sizeof(*regex));
    int cause = regcomp(regex, text, REG_EXTENDED | REG_NOSUB);
    if (!cause)
        return regex;
    char reason[128];
    regerror(cause, regex, reason, sizeof(reason));
    free(regex);
    fail_usage(error, "'%s' is not a valid regex: %s", text, reason);
    return NULL;
}

void regex_destroy(regex_t *regex)
{
    if (regex)
        regfree(regex);
    free(regex);
}
