#include "util/message.h"

#include "util/intern.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define WIPE_LINE "\r\033[K"
enum { LONGEST_MESSAGE = 4095, MOST_REMEMBERED = 32 };

/* The state of stderr itself. It decides only which messages are shown, and never a result. */
static struct {
    bool is_quiet;
    atomic_bool shows_status;
    int held[2]; /* a pipe that takes the messages while they are held; or -1 */
    /* The hashes of the problems that came up in the last period, and in this one. */
    unsigned said_before[MOST_REMEMBERED], said[MOST_REMEMBERED];
    atomic_uint said_count;
} stream = {.held = {-1, -1}};

void message_set_quiet(void)
{
    stream.is_quiet = true;
}

void message_skip_repeats(void)
{
    memcpy(stream.said_before, stream.said, sizeof(stream.said));
    memset(stream.said, 0, sizeof(stream.said));
}

static bool is_repeat(const char *body)
{
    unsigned hash = intern_hash(body, strlen(body)) | 1; /* 0 marks a free place */
    stream.said[stream.said_count++ % MOST_REMEMBERED] = hash;
    for (size_t i = 0; i < MOST_REMEMBERED; i++)
        if (stream.said_before[i] == hash)
            return true;
    return false;
}

/* It is one write, so that the lines of two threads never mix. It takes no lock that could be held
 * by a thread that is stuck. */
static void emit(const char *bytes, size_t size)
{
    ssize_t written = write(stream.held[1] < 0 ? STDERR_FILENO : stream.held[1], bytes, size);
    (void)written; /* there is nowhere left to report a failure */
}

void message_hold(void)
{
    if (pipe2(stream.held, O_CLOEXEC | O_NONBLOCK) < 0)
        stream.held[0] = stream.held[1] = -1;
}

void message_release(void)
{
    close_descriptor(&stream.held[1]);
    char bytes[4096];
    for (ssize_t size; (size = read(stream.held[0], bytes, sizeof(bytes))) > 0;)
        emit(bytes, (size_t)size);
    close_descriptor(&stream.held[0]);
}

/* Takes over the body. */
static void say(bool is_wanted, const char *prefix, char *body)
{
    body[strnlen(body, LONGEST_MESSAGE)] = '\0';
    if (is_wanted && !(*prefix && is_repeat(body))) {
        AUTO_FREE struct text line = {0};
        text_printf(&line, "%s%s", atomic_exchange(&stream.shows_status, false) ? WIPE_LINE : "",
                    prefix);
        text_add_clean(&line, body);
        text_add_char(&line, '\n');
        emit(line.data, line.length);
    }
    free(body);
}

void message_error(const char *format, ...)
{
    char *body;
    FORMAT_INTO(body, format);
    say(true, "pmp: ", body);
}

void message_warn(const char *format, ...)
{
    char *body;
    FORMAT_INTO(body, format);
    say(!stream.is_quiet, "pmp: ", body);
}

void message_note(const char *format, ...)
{
    char *body;
    FORMAT_INTO(body, format);
    say(!stream.is_quiet, "", body);
}

void message_note_lines(struct text *lines)
{
    char *rest = lines->data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        message_note("%s", line);
    free(lines->data);
    *lines = (struct text){0};
}

void message_status(const char *line)
{
    AUTO_FREE char *shown = xasprintf(WIPE_LINE "%s", line);
    if (atomic_exchange(&stream.shows_status, *line != '\0') || *line)
        emit(shown, strlen(shown));
}
