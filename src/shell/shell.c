#include "shell/shell.h"

#include "shell/prompt.h"
#include "shell/verb_table.h"
#include "terminal/pager.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* No command is this long, so such a line means that the wrong file was piped in. */
enum { LONGEST_LINE = 64 << 10 };

static bool run_line(struct shell *shell, const char *line, bool pages)
{
    AUTO_FREE char *output = NULL;
    size_t size = 0;
    shell->out = (struct printout){.stream = pages ? open_memstream(&output, &size) : stdout};
    if (!shell->out.stream)
        out_of_memory();
    shell->out.terminal = terminal_at(STDOUT_FILENO);
    struct error error = {0};
    verb_run_line(shell, line, &error);
    if (pages) {
        fclose(shell->out.stream);
        if (!interrupt_requested())
            pager_show(output, size);
    } else if (fflush(stdout) != 0 || ferror(stdout)) {
        shell->is_over = true;
        if (errno != EPIPE)
            fail(&error, "cannot write to standard output: %s", strerror(errno));
    }
    return error_report(&error) == 0;
}

static int run_at_terminal(struct shell *shell)
{
    AUTO_FREE char *history_path = prompt_begin(shell);
    message_note("Type help for the commands. Tab completes, and Ctrl-D leaves.");
    while (!shell->is_over && !interrupt_requested()) {
        AUTO_FREE char *line = prompt_read(shell, history_path);
        if (!line)
            break;
        run_line(shell, line, isatty(STDOUT_FILENO));
        interrupt_forgive();
    }
    return EXIT_SUCCESS;
}

/* Returns false at the end, and for a line that is too long or is not text. */
static bool read_line(struct text *line, struct error *error)
{
    text_cut(line, 0);
    for (int c; (c = getchar()) != '\n' && c != '\r';) {
        if (c == EOF)
            return line->length && !ferror(stdin);
        if (c == '\0' || line->length == LONGEST_LINE)
            return fail(error, "a command must be a line of text, of at most %d KiB",
                        LONGEST_LINE >> 10);
        text_add_char(line, (char)c);
    }
    return true;
}

static int run_script(struct shell *shell, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    bool failed = false;
    AUTO_FREE struct text line = {0};
    while (!shell->is_over && !interrupt_requested() && read_line(&line, error)) {
        size_t skipped = starts_with(line.data, byte_order_mark) ? strlen(byte_order_mark) : 0;
        failed |= !run_line(shell, line.data + skipped, false);
    }
    return failed || interrupt_requested() ? EXIT_FAILURE : EXIT_SUCCESS;
}

int shell_command(struct options *options, struct error *error)
{
    CLEANUP(shell_deinit) struct shell shell;
    if (!shell_init(&shell, options, error) ||
        (options->words.count && !shell_load(&shell, &options->words, error)))
        return EXIT_FAILURE;
    interrupt_catch();
    return isatty(STDIN_FILENO) ? run_at_terminal(&shell) : run_script(&shell, error);
}
