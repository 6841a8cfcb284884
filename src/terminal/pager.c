#include "terminal/pager.h"

#include "terminal/terminal.h"
#include "util/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_FOUND = 127 };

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

/* Returns false if there is no such pager. */
static bool page_with(const char *pager, const char *text, size_t size)
{
    setenv("LESS", "FRX", 0);
    sigset_t none, before;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, &before);
    FILE *pipe = popen(pager, "we"); // NOLINT(cert-env33-c): $PAGER is a command line
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!pipe)
        return false;
    /* Ctrl-C is the pager's to act on. */
    struct sigaction own;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &own);
    fwrite(text, 1, size, pipe);
    int status = pclose(pipe);
    sigaction(SIGINT, &own, NULL);
    return !WIFEXITED(status) || WEXITSTATUS(status) != NOT_FOUND;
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
