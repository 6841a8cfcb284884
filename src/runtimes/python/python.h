#pragma once

#include "capture/inspector.h"

/* As -f waits and --by wait show it. */
#define GIL_NAME "global interpreter lock"

extern const struct inspector python_inspector;
