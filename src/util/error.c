#include "util/error.h"

#include "util/message.h"

#include <stdlib.h>

static bool add_line(struct error *error, char *line, int status)
{
    VEC_PUSH(error->lines, line);
    error->status = MAX(error->status, status);
    return false;
}

bool fail(struct error *error, const char *format, ...)
{
    char *line;
    FORMAT_INTO(line, format);
    return add_line(error, line, EXIT_FAILURE);
}

bool fail_usage(struct error *error, const char *format, ...)
{
    char *line;
    FORMAT_INTO(line, format);
    return add_line(error, line, EXIT_USAGE);
}

bool error_prefix(struct error *error, const char *format, ...)
{
    AUTO_FREE char *prefix = NULL, *line = error->lines.items[--error->lines.count];
    FORMAT_INTO(prefix, format);
    return fail(error, "%s: %s", prefix, line);
}

int error_report(struct error *error)
{
    int status = error->status;
    VEC_FOR (line, error->lines)
        message_error("%s", *line);
    error_clear(error);
    return status;
}

void error_report_as_warning(struct error *error)
{
    VEC_FOR (line, error->lines)
        message_warn("%s", *line);
    error_clear(error);
}

void error_clear(struct error *error)
{
    VEC_FOR (line, error->lines)
        free(*line);
    free(error->lines.items);
    *error = (struct error){0};
}
