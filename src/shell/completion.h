/* What Tab offers: commands, settings, files, and the names in the samples. */
#pragma once

#include "shell/state.h"

void completion_install(const struct shell *shell);
