/* pmp's text, which is pt-pmp's too: a count, and frames from the innermost, joined by commas. */
#include "read/reader.h"
#include "read/syntax.h"
#include "util/brackets.h"

/* The width to which uniq -c, and so pt-pmp, pads a count. */
enum { COUNT_WIDTH = 7 };

/* Returns where the frames start, or NULL. */
static const char *parse(const char *line)
{
    const char *end = line + strspn(line, DIGITS), *frames = skip_blanks(end);
    bool good = end > line && frames > end && !strchr(frames, '\t') && !looks_like_log(line) &&
                !looks_like_prose(span_of(frames), ',');
    return good ? frames : NULL;
}

/* The end of the frame that begins there. The commas of a C++ name are within its brackets. */
static const char *frame_end(const char *start)
{
    const char *c = start;
    while (*(c += strcspn(c, ",([{<")) && *c != ',') {
        size_t group = bracket_group_length(start, c);
        c += MAX(group, 1);
    }
    return c;
}

static enum evidence recognize(const struct line *line)
{
    const char *frames = parse(line->text);
    if (!frames)
        return looks_like_piece(line->text, ',') ? PIECE : FOREIGN;
    return *frame_end(frames) ? HINTS : FITS;
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    size_t digits = strspn(record, DIGITS);
    if (!digits || (record[digits] && record[digits] != ' ') || parse(line) ||
        looks_like_log(line) || (is_number(line) && !cut))
        return false;
    if (has_open_bracket(record) || ends_with(record, ",") || ends_with(record, "operator"))
        return true;
    return (cut || !record[digits]) &&
           (!strchr(line, ' ') || strpbrk(line, "/_$") || ends_with(line, ",") ||
            !looks_like_prose(span_of(line), ','));
}

/* What gives away the output of du, wc or ps. `last_count` is 0 for the first line. */
static const char *find_oddity(const struct reading *reading, const char *line, uint64_t count,
                               uint64_t last_count)
{
    const char *blank = line + strspn(line, DIGITS), *frames = skip_blanks(blank);
    if (!count)
        return "has a count of 0";
    if (last_count && count > last_count)
        return "has a larger number than the line before";
    if (*blank == '\t')
        return "has a tab after its number";
    if (reading->is_aligned)
        return NULL;
    if (*frames == '/' || starts_with(frames, "./"))
        return "names a file";
    return !last_count && strcmp(frames, "total") == 0 ? "is a total" : NULL;
}

static void take(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    const char *line = reading->record.text, *frames = parse(line);
    if ((reading->is_left_out = !frames))
        return;
    size_t digits = strspn(line, DIGITS), inset = reading->record.inset;
    uint64_t count = builder_count(builder, line), *last_count = reading->own;
    reading->is_aligned = inset && inset + digits == COUNT_WIDTH && frames == line + digits + 1;
    reading->oddity = find_oddity(reading, line, count, *last_count);
    *last_count = count;
    builder_begin_unnamed(builder);
    for (const char *end; *frames && !builder->failed; frames = end + (*end == ',')) {
        end = frame_end(frames);
        push_spelled_frame(builder, SPAN(frames, end));
    }
    builder_end(builder, count);
}

const struct reader text_reader = {
    .name = "pmp's text",
    .rules = (const struct rule[]){{"*", .take = take}, {0}},
    .own_size = sizeof(uint64_t),
    .recognize = recognize,
    .continues = continues,
    .lacks = FACT_ORDER,
    .is_weak = true,
};
