/* A user's extended regular expression. */
#pragma once

#include "util/error.h"

#include <regex.h>

/* Returns NULL, with a mistake of usage, if it is not valid. */
regex_t *regex_create(const char *text, struct error *error);
void regex_destroy(regex_t *regex);
