/* Reads the command line, runs the command, and reports its failure. */
#include "cli/command_line.h"
#include "cli/command_table.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "sample/watchdog.h"
#include "shell/shell.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <nss.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char optional_libraries[] = ""
#ifdef HAVE_DEBUGINFOD
                                         " debuginfod"
#endif
#ifdef HAVE_BPF
                                         " libbpf"
#endif
#ifdef HAVE_CURL
                                         " libcurl"
#endif
    ;

#ifdef IS_STATIC
#define LEFT_OUT                                                                                   \
    "static, so without: --debuginfod; ClickHouse URLs; encodings of the locale other than UTF-8\n"
#else
#define LEFT_OUT ""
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

/* Every command passes this check before it reads or writes anything. */
static bool outputs_destroy_nothing(const struct options *options, struct error *error)
{
    const struct outputs *outputs = &options->outputs;
    name_list words = options->words;
    if (options->verb == COMMAND_TIME) /* its words are functions */
        words.count = 0;
    if (options->verb == COMMAND_SEARCH) /* all but its first are words to find */
        words.count = 1;
    AUTO_ERROR struct error unreadable = {0}; /* the command itself reports that */
    CLEANUP(sources_deinit) source_list sources;
    if (!sources_init(&sources, &words, &unreadable))
        return true;
    VEC_FOR (source, sources)
        if (!outputs_spare_input(outputs, source->path, error))
            return false;
    const char *program = options->command ? options->command[0] : "";
    return (!strchr(program, '/') || outputs_spare_input(outputs, program, error)) &&
           outputs_spare_each_other(outputs, error);
}

static int run_command(struct options *options, struct error *error)
{
    static int (*const commands[COMMAND_COUNT])(struct options *, struct error *) = {
        [COMMAND_RECORD] = record_command,
        [COMMAND_WHY] = why_command,
        [COMMAND_REPORT] = report_command,
        [COMMAND_DIFF] = diff_command,
        [COMMAND_REGRESSIONS] = regressions_command,
        [COMMAND_STALLS] = stalls_command,
        [COMMAND_RUNS] = runs_command,
        [COMMAND_SEARCH] = search_command,
        [COMMAND_INIT] = init_command,
        [COMMAND_SHELL] = shell_command,
        [COMMAND_TOP] = top_command,
        [COMMAND_WATCH] = watch_command,
        [COMMAND_TIME] = time_command};
    if (options->action == ACTION_RUN)
        return outputs_destroy_nothing(options, error) ? commands[options->verb](options, error)
                                                       : EXIT_FAILURE;

    if (options->action == ACTION_OVERVIEW)
        help_print_overview(stdout);
    else if (options->action == ACTION_HELP)
        help_print(options->verb, stdout);
    else
        printf("pmp %s\noptional libraries:%s\n" LEFT_OUT, PACKAGE_VERSION,
               *optional_libraries ? optional_libraries : " none");
    if (fflush(stdout) != 0 && errno != EPIPE)
        fail(error, "cannot write to standard output: %s", strerror(errno));
    return error->status;
}

/* A static glibc would load the host's modules for user names and encodings, which are not its own.
 */
static void load_no_modules(void)
{
#ifdef IS_STATIC
    __nss_configure_lookup("passwd", "files");
    if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C");
#endif
}

int main(int argc, char **argv)
{
    watchdog_await_child();
    fill_closed_streams();
    survive(SIGPIPE);
    survive(SIGXFSZ);
    setlocale(LC_CTYPE, ""); /* for patterns and widths; numbers and order never depend on it */
    load_no_modules();
    AUTO_ERROR struct error error = {0};
    CLEANUP(options_deinit) struct options options;
    if (!command_line_parse(&options, argc, argv, &error)) {
        bool plain = options.verb == COMMAND_RECORD;
        message_error("%s (see pmp %s%s--help)", error.lines.items[0],
                      plain ? "" : command_specs[options.verb].name, plain ? "" : " ");
        return EXIT_USAGE;
    }
    if (options.quiet)
        message_set_quiet();
    int status = run_command(&options, &error);
    return error_is_set(&error) ? error_report(&error) : status;
}
