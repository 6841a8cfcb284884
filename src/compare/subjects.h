/* What a sample was for, besides its functions: its statement, and what it waited for. */
#pragma once

#include "profile/profile.h"

/* These return "" for none. The profile must have activities. */
const char *subject_statement(const struct profile *profile, const struct context *context);
/* The result is in `text`, or is constant. */
const char *subject_wait(const struct profile *profile, const struct context *context,
                         struct text *text);
