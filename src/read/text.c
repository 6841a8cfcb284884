/* pmp's text, which is pt-pmp's too: a count, and frames from the innermost, joined by commas. */
#include "read/reader.h"
#include "read/syntax.h"
#include "util/brackets.h"

/* That of uniq -c. */
enum { COUNT_WIDTH = 7 };

/* Returns where the frames start, or NULL. */
static const char *parse(const char *line)
{
    const char *end = line + strspn(line, DIGITS), *frames = skip_blanks(end);
    bool good = end > line && frames > end && !strchr(frames, '\t') && !looks_like_log(line) &&
                !looks_like_prose(SPAN(frames, frames + strlen(frames)), ',');
    return good ? frames : NULL;
}

/* The commas of a lone C++ name are within its brackets. */
static bool has_joint(const char *frames)
{
    for (const char *c = frames; *c; c += MAX(bracket_group_length(frames, c), 1))
        if (*c == ',')
            return true;
    return false;
}

static enum evidence recognize(const struct line *whole)
{
    const char *line = whole->text;
    if (!parse(line))
        return looks_like_piece(line, ',') ? PIECE : FOREIGN;
    return has_joint(parse(line)) ? HINTS : FITS;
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
            !looks_like_prose(SPAN(line, line + strlen(line)), ','));
}

/* `last_count` is 0 for the first line. */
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

static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    struct builder *builder = &reading->builder;
    const char *frames = parse(record);
    uint64_t count;
    if (!frames || !builder_count(builder, (struct span){record, strspn(record, DIGITS)}, &count))
        return false;
    size_t digits = strspn(record, DIGITS);
    uint64_t *last_count = reading->own;
    reading->is_aligned =
        reading->inset && reading->inset + digits == COUNT_WIDTH && frames == record + digits + 1;
    reading->oddity = find_oddity(reading, record, count, *last_count);
    *last_count = count;
    builder_begin(builder, 0, 0, (struct span){0});
    for (const char *start = frames, *c = frames; !builder->failed; c++) {
        size_t group = *c ? bracket_group_length(start, c) : 0;
        if (group) {
            c += group - 1;
        } else if (*c == ',' || !*c) {
            if (c > start)
                builder_push(builder, spelled_frame(builder, SPAN(start, c)));
            if (!*c)
                break;
            start = c + 1;
        }
    }
    builder_end(builder, count);
    return true;
}

const struct reader text_reader = {
    .name = "pmp's text",
    .own_size = sizeof(uint64_t),
    .recognize = recognize,
    .continues = continues,
    .take = take,
    .lacks = FACT_ORDER,
    .is_weak = true,
};
