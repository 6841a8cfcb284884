#include "terminal/pager.h"

#include "terminal/terminal.h"
#include "util/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { NOT_FOUND = 127 }; /* sh's exit status for a command that does not exist */

static bool fits_screen(const char *text)
{
    struct terminal terminal = terminal_at(STDOUT_FILENO);
    size_t rows = 0;
    for (; *text && rows < terminal.rows; rows++) {
        text += terminal_bytes_within(text, terminal.width);
        text += *text == '\n';
    }
    return rows < terminal.rows;
}

int pager_feed(const char *command, const char *text, size_t size)
{
    struct termios modes;
    bool has_modes = tcgetattr(STDIN_FILENO, &modes) == 0;
    sigset_t none, before;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, &before);
    FILE *pipe = popen(command, "we"); // NOLINT(cert-env33-c): it is the user's own command line
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!pipe)
        return -1;
    /* Ctrl-C and Ctrl-\ are the command's to act on. */
    struct sigaction on_interrupt, on_quit, ignore = {.sa_handler = SIG_IGN};
    sigaction(SIGINT, &ignore, &on_interrupt);
    sigaction(SIGQUIT, &ignore, &on_quit);
    fwrite(text, 1, size, pipe);
    int status = pclose(pipe);
    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGQUIT, &on_quit, NULL);
    /* A command that was killed had no time to restore the terminal's modes. */
    if (has_modes && status > 0)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    return status;
}

/* Returns false if there is no such pager. */
static bool page_with(const char *pager, const char *text, size_t size)
{
    setenv("LESS", "FRX", 0);
    int status = pager_feed(pager, text, size);
    return status >= 0 && (!WIFEXITED(status) || WEXITSTATUS(status) != NOT_FOUND);
}

void pager_show(const char *text, size_t size)
{
    const char *pager = getenv("PAGER");
    if (!pager)
        pager = "if command -v less >/dev/null; then exec less -R; else exec more; fi";
    if (!*pager || fits_screen(text) || !page_with(pager, text, size))
        fwrite(text, 1, size, stdout);
    fflush(stdout);
}
