#include "terminal/screen.h"

#include "terminal/terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

static struct termios found, raw;
static bool entered;
static volatile sig_atomic_t stale;

static void note_change(int number)
{
    (void)number;
    stale = true;
}

static void end_in_order(int number)
{
    (void)number;
    raise(SIGTERM);
}

void screen_enter(void)
{
    if (entered)
        return;
    tcgetattr(STDIN_FILENO, &found);
    raw = found;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    /* These come as keys, so that the terminal can be put back first. */
    raw.c_cc[VSUSP] = raw.c_cc[VQUIT] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    signal(SIGWINCH, note_change);
    signal(SIGCONT, note_change);
    signal(SIGQUIT, end_in_order);
    fputs("\033[?1049h\033[?25l\033[?7l", stdout); /* second screen, no cursor, no wrapping */
    entered = true;
    stale = true;
}

void screen_leave(void)
{
    if (!entered)
        return;
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &found);
    entered = false;
}

bool screen_is_stale(void)
{
    if (!stale || !entered)
        return false;
    stale = false;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    return true;
}

char screen_key(int patience)
{
    char key = 0;
    if (poll(&(struct pollfd){entered ? STDIN_FILENO : -1, POLLIN, 0}, 1, patience) > 0 &&
        read(STDIN_FILENO, &key, 1) <= 0)
        return 'q'; /* the terminal is gone */
    return key;
}

void screen_draw(const char *text)
{
    struct terminal terminal = terminal_at(STDOUT_FILENO);
    for (size_t row = 1; entered && row <= terminal.rows; row++) {
        size_t length = strcspn(text, "\n");
        printf("\033[%zuH\033[K%.*s\033[m", row, (int)terminal_bytes_within(text, terminal.width),
               text);
        text += length + (text[length] != '\0');
    }
    fflush(stdout);
}
