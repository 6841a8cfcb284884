#include "write/printout.h"

#include <inttypes.h>
#include <stdarg.h>

enum { SHORTEST_NAME = 8 };

void printout_open_text(struct printout *out, struct text *text)
{
    out->stream = open_memstream(&text->data, &text->length);
    if (!out->stream)
        out_of_memory();
}

void printout_close_text(struct printout *out)
{
    if (fclose(out->stream) != 0)
        out_of_memory();
}

void printout_styled(const struct printout *out, const char *style, const char *format, ...)
{
    if (style && out->terminal.colour)
        fprintf(out->stream, "\033[%sm", style);
    va_list args;
    va_start(args, format);
    vfprintf(out->stream, format, args);
    va_end(args);
    if (style && out->terminal.colour)
        fputs("\033[m", out->stream);
}

void printout_text(const struct printout *out)
{
    if (out->text->length)
        fwrite(out->text->data, 1, out->text->length, out->stream);
}

void printout_share(const struct printout *out, uint64_t count)
{
    double share = 100.0 * (double)count / (double)out->profile->samples;
    const char *style = share >= 20 ? "31" : share >= 5 ? "33" : count ? NULL : STYLE_FAINT;
    printout_styled(out, style, "%5.1f%%", share);
}

int printout_row_length(const char *text, size_t columns)
{
    size_t length = terminal_bytes_within(text, MAX(columns, SHORTEST_NAME));
    const char *gap = text[length] ? memrchr(text, ' ', length + 1) : NULL;
    return (int)(gap && gap > text + strspn(text, " ") ? (size_t)(gap - text) : length);
}

int printout_count_width(const struct printout *out)
{
    return MAX(snprintf(NULL, 0, "%" PRIu64, out->profile->samples), (int)strlen("samples"));
}

void printout_name(const struct printout *out, const char *style, const char *name, size_t used)
{
    size_t room =
        out->terminal.width > used + SHORTEST_NAME ? out->terminal.width - used : SHORTEST_NAME;
    size_t columns = out->terminal.width ? terminal_columns(name) : 0;
    if (columns <= room) {
        printout_styled(out, style, "%s", name);
        return;
    }
    /* The end says most: the function's own name, and its file and line. */
    const char *gap = out->terminal.unicode ? "…" : "...", *head = name;
    room -= out->terminal.unicode ? 1 : 3;
    size_t shown = 0;
    while (shown + 2 <= room / 3)
        shown += terminal_take_character(&head);
    const char *tail = head;
    while (columns > room)
        columns -= terminal_take_character(&tail);
    printout_styled(out, style, "%.*s%s%s", (int)(head - name), name, gap, tail);
}

void json_frame(struct json *json, const struct profile *profile, uint32_t id)
{
    const struct frame *frame = profile_frame(profile, id);
    json_string(json, "name", profile_string(profile, frame->name));
    if (frame->file) {
        json_string(json, "file", profile_string(profile, frame->file));
        json_integer(json, "line", frame->line);
    }
}
