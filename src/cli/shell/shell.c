/* pmp shell: reads commands from a terminal or a pipe, and runs them. */
#include "cli/commands.h"

#include "cli/shell/prompt.h"
#include "cli/shell/verbs.h"
#include "terminal/pager.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_LINE = 64 << 10 };

static bool run_line(struct session *session, const char *line, bool pages)
{
    AUTO_FREE char *output = NULL;
    size_t size = 0;
    session->out = (struct printout){.stream = pages ? open_memstream(&output, &size) : stdout};
    if (!session->out.stream)
        out_of_memory();
    session->out.terminal = terminal_at(STDOUT_FILENO);
    bool good = verb_run_line(session, line);
    if (pages) {
        fclose(session->out.stream);
        if (!interrupt_requested())
            pager_show(output, size);
    } else if (fflush(stdout) != 0 || ferror(stdout)) {
        session->is_over = true;
        good = good && errno == EPIPE;
        if (errno != EPIPE)
            message_error("cannot write to standard output: %s", strerror(errno));
    }
    return good;
}

static int converse(struct session *session)
{
    prompt_begin(session);
    message_note("Type help for the commands. Tab completes, and Ctrl-D leaves.");
    while (!session->is_over && !interrupt_requested()) {
        AUTO_FREE char *line = prompt_read(session);
        if (!line)
            break;
        run_line(session, line, isatty(STDOUT_FILENO));
        interrupt_forgive();
    }
    return EXIT_SUCCESS;
}

/* Returns false at the end, and for a line that is too long or is no text. */
static bool read_line(struct text *line, bool *failed)
{
    text_cut(line, 0);
    for (int c; (c = getchar()) != '\n' && c != '\r';) {
        if (c == EOF)
            return line->length && !ferror(stdin);
        if (c == '\0' || line->length == LONGEST_LINE) {
            message_error("a command must be a line of text, of at most %d KiB",
                          LONGEST_LINE >> 10);
            *failed = true;
            return false;
        }
        text_add_char(line, (char)c);
    }
    return true;
}

static int obey(struct session *session)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    bool failed = false;
    AUTO_FREE struct text line = {0};
    while (!session->is_over && !interrupt_requested() && read_line(&line, &failed)) {
        size_t skipped = starts_with(line.data, byte_order_mark) ? strlen(byte_order_mark) : 0;
        failed |= !run_line(session, line.data + skipped, false);
    }
    return failed || interrupt_requested() ? EXIT_FAILURE : EXIT_SUCCESS;
}

int shell_run(struct options *options)
{
    CLEANUP(session_deinit) struct session session;
    if (!session_init(&session, options))
        return EXIT_FAILURE;
    int status = options->words.count ? session_load(&session, &options->words) : EXIT_SUCCESS;
    if (status)
        return status;
    interrupt_catch();
    return isatty(STDIN_FILENO) ? converse(&session) : obey(&session);
}
