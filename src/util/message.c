#include "util/message.h"

#include "util/intern.h"
#include "util/text.h"

#include <fcntl.h>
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

/* The hashes of what was said in the last period, and in this one. */
enum { MOST_REMEMBERED = 32 };
static unsigned said_before[MOST_REMEMBERED], said[MOST_REMEMBERED];
static atomic_uint said_count;

void message_skip_repeats(void)
{
    memcpy(said_before, said, sizeof(said));
    memset(said, 0, sizeof(said));
}

static bool is_repeat(const char *body)
{
    unsigned hash = intern_hash(body, strlen(body)) | 1;
    said[said_count++ % MOST_REMEMBERED] = hash;
    for (size_t i = 0; i < MOST_REMEMBERED; i++)
        if (said_before[i] == hash)
            return true;
    return false;
}

static int held[2] = {-1, -1};

/* One write, so that lines of two threads never mix, and no stdio lock is held while it blocks. */
static void emit(const struct text *line)
{
    ssize_t written = write(held[1] < 0 ? STDERR_FILENO : held[1], line->data, line->length);
    (void)written; /* there is nowhere left to report a failure */
}

void message_hold(void)
{
    if (pipe2(held, O_CLOEXEC | O_NONBLOCK) < 0)
        held[0] = held[1] = -1;
}

void message_release(void)
{
    close_descriptor(&held[1]);
    char bytes[4096];
    for (ssize_t size; (size = read(held[0], bytes, sizeof(bytes))) > 0;)
        emit(&(struct text){bytes, (size_t)size, 0});
    close_descriptor(&held[0]);
}

PRINTF_LIKE(2, 0) static void say(const char *prefix, const char *format, va_list args)
{
    char body[4096];
    vsnprintf(body, sizeof(body), format, args);
    if (*prefix && is_repeat(body))
        return;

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
