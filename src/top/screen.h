/*
 * The whole terminal, for a view that is redrawn in place. This is the only user of ncurses. The
 * terminal is put back however the program ends, short of SIGKILL.
 */
#pragma once

#include "terminal/terminal.h"
#include "util/error.h"

/* A key is a byte, or one of these. */
enum key {
    PRESSED_NOTHING = 0,
    PRESSED_REDRAW = 'L' & 0x1f,
    PRESSED_ENTER = '\n',
    PRESSED_SUSPEND = 'Z' & 0x1f,
    PRESSED_ESCAPE = 0x1b,
    PRESSED_BACKSPACE = 0x7f,
    PRESSED_UP = 0x100,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_BACK_TAB,
    PRESSED_OTHER,
    PRESSED_HANG_UP, /* the terminal is gone */
};

/* Call interrupt_catch() first. The other functions act on the one open screen, as ncurses does. */
struct screen *screen_open(struct error *error);
void screen_close(struct screen *screen);
/* These lend the terminal to the user's shell, and take it back. Either may be called again. */
void screen_leave(void);
void screen_enter(void);

/* Whether it has been entered, resized or woken up since the last call. */
bool screen_is_stale(void);
/* Its size, and what it can show. */
struct terminal screen_terminal(void);
/* The next key, if one comes in that many milliseconds. */
int screen_key(int timeout_ms);

/* A picture is put together unseen, between these two calls. */
void screen_erase(void);
void screen_show(void);
/*
 * Writes up to a newline, without the first `skipped` columns and without what does not fit. The
 * line may have the styles that printout_styled() writes.
 */
void screen_write(size_t row, const char *line, size_t skipped);
void screen_highlight(size_t row, size_t column, size_t columns);
