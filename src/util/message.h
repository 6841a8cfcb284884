/*
 * All that pmp says on stderr. Each message is one line, cleaned for a terminal. Any thread may
 * call these. A process has one stderr, so its settings, like those of stdio, hold for the whole
 * process.
 */
#pragma once

#include "util/text.h"

/* After this, only errors are shown. */
void message_set_quiet(void);

/*
 * Starts a new period of some work that recurs. An error or warning that came up in the period
 * before is not printed in this one, so a lasting problem is reported once.
 */
void message_skip_repeats(void);

/* Messages between these calls, up to a pipe's worth, are printed by the second. */
void message_hold(void);
void message_release(void);

void message_error(const char *format, ...) PRINTF_LIKE(1, 2);
void message_warn(const char *format, ...) PRINTF_LIKE(1, 2);
/* A line that reports no problem, so it lacks the "pmp: " that those begin with. */
void message_note(const char *format, ...) PRINTF_LIKE(1, 2);
/* A note for each line of the text, which is left empty. */
void message_note_lines(struct text *lines);
/* A line that stays on the terminal until the next message or status; "" just wipes it. */
void message_status(const char *line);
