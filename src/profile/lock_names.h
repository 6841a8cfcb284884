/* Guesses from the names on a stack that a wait is for a lock of the program's own. */
#pragma once

#include "profile/profile.h"

/* For a view: sets `like_lock` in the context's wait, if the whole stack calls for that. */
void lock_names_note(struct profile *profile, struct context *context, const frame_list *stack);
