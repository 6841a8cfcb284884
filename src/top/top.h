/* pmp top: what the threads did in the last seconds, refreshed in place at a terminal. */
#pragma once

#include "profile/view.h"
#include "sample/settings.h"
#include "util/error.h"

/* Returns when the user quits, or the targets or the time end. It changes the settings. */
bool top_show(struct sample_settings *settings, const struct view *view, struct error *error);
