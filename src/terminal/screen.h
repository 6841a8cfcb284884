/* The whole terminal, for a view that is redrawn in place. */
#pragma once

#include <stdbool.h>

enum { KEY_SUSPEND = 'Z' & 0x1f };

/* Either may be called again without harm. */
void screen_enter(void);
void screen_leave(void);
/* Whether it has been entered, resized or woken up since the last call. */
bool screen_is_stale(void);

/* The next key, or 0 if none comes in that many milliseconds. */
char screen_key(int patience);
/* Replaces what is shown with these lines, cut to fit. */
void screen_draw(const char *text);
