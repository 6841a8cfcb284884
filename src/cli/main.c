#include "cli/commands.h"
#include "cli/help.h"
#include "sample/escape.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef HAVE_DEBUGINFOD
#define OPTIONAL_LIBRARIES "debuginfod"
#else
#define OPTIONAL_LIBRARIES "none"
#endif

/* Otherwise a file opened later could become stdout or stderr. Writes to these stand-ins fail. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            _exit(EXIT_FAILURE);
}

static void do_nothing(int number)
{
    (void)number;
}

/* Writes are to fail instead. Unlike SIG_IGN, a handler is not passed on to a command or a pager.
 */
static void survive(int number)
{
    if (signal(number, do_nothing) == SIG_IGN)
        signal(number, SIG_IGN);
}

int main(int argc, char **argv)
{
    escape_finish();
    fill_closed_streams();
    survive(SIGPIPE);
    survive(SIGXFSZ);
    setlocale(LC_CTYPE, ""); /* for patterns and widths; numbers and order never depend on it */
    CLEANUP(options_deinit) struct options options;
    if (!options_parse(&options, argc, argv)) {
        bool plain = options.verb == COMMAND_RECORD;
        message_error("%s (see pmp %s%s--help)", options.error,
                      plain ? "" : command_specs[options.verb].name, plain ? "" : " ");
        return EXIT_USAGE;
    }
    if (options.quiet)
        message_set_quiet();
    if (options.action == ACTION_RUN)
        return command_specs[options.verb].run(&options);

    if (options.action == ACTION_HELP)
        help_print(options.verb, stdout);
    else
        printf("pmp %s\noptional libraries: %s\n", PACKAGE_VERSION, OPTIONAL_LIBRARIES);
    if (fflush(stdout) == 0 || errno == EPIPE)
        return EXIT_SUCCESS;
    message_error("cannot write to standard output: %s", strerror(errno));
    return EXIT_FAILURE;
}
