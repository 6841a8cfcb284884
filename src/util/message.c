#include "util/message.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define WIPE_LINE "\r\033[K"

static bool quiet;
static atomic_bool status_shown;

void message_set_quiet(void)
{
    quiet = true;
}

/* One write, so that lines of two threads never mix, and no stdio lock is held while it blocks. */
static void emit(const struct text *line)
{
    ssize_t written = write(STDERR_FILENO, line->data, line->length);
    (void)written; /* there is nowhere left to report a failure */
}

PRINTF_LIKE(2, 0) static void say(const char *prefix, const char *format, va_list args)
{
    char body[4096];
    vsnprintf(body, sizeof(body), format, args);

    AUTO_FREE struct text line = {0};
    if (atomic_exchange(&status_shown, false))
        text_add(&line, WIPE_LINE);
    text_add(&line, prefix);
    text_add_clean(&line, body);
    text_add_char(&line, '\n');
    emit(&line);
}

#define SAY(prefix, format)                                                                        \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        say(prefix, format, args);                                                                 \
        va_end(args);                                                                              \
    } while (0)

void message_error(const char *format, ...)
{
    SAY("pmp: ", format);
}

void message_warn(const char *format, ...)
{
    if (!quiet)
        SAY("pmp: ", format);
}

void message_note(const char *format, ...)
{
    if (!quiet)
        SAY("", format);
}

void message_status(const char *line)
{
    bool was_shown = atomic_exchange(&status_shown, *line != '\0');
    if (!was_shown && !*line)
        return;
    AUTO_FREE struct text shown = {0};
    text_printf(&shown, WIPE_LINE "%s", line);
    emit(&shown);
}
