/* Enters sessions into a dictionary. */
#pragma once

#include "profile/profile.h"
#include "runtime/session_copy.h"

uint32_t session_enter(struct profile *dictionary, const struct session_copy *copy,
                       enum statement_detail detail);
/* Notes that at `now`, its last statement was from `began`. Both are as in a session_copy. */
void session_note_time(struct profile *dictionary, uint32_t session, int64_t began, int64_t now);
