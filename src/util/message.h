/* All that pmp says on stderr. Each message is one line, cleaned for a terminal. Any thread may
 * call. */
#pragma once

#include "util/alloc.h"

/* After this, only errors are shown. */
void message_set_quiet(void);

/* For work that recurs. Until the next call, trouble that came up since the last one is not said
 * again. */
void message_skip_repeats(void);

/* While the screen is in other use. Up to a pipe's worth of messages is kept, to be shown later. */
void message_hold(void);
void message_release(void);

void message_error(const char *format, ...) PRINTF_LIKE(1, 2);
void message_warn(const char *format, ...) PRINTF_LIKE(1, 2);
/* A line of the closing summary, without the "pmp: " that marks trouble. */
void message_note(const char *format, ...) PRINTF_LIKE(1, 2);
/* A line that stays on the terminal until the next message or status; "" just wipes it. */
void message_status(const char *line);
