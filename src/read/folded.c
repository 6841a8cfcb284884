/* Folded stacks: frames from the root, joined by semicolons, and a count. */
#include "read/reader.h"
#include "read/syntax.h"

/* Takes the last word off `line` if it is a whole number, such as 12 or 12.0. */
static bool pop_count(struct span *line, struct span *count)
{
    size_t start = line->length;
    while (start > 0 && line->start[start - 1] != ' ' && line->start[start - 1] != '\t')
        start--;
    const char *word = line->start + start, *end = word + strspn(word, DIGITS);
    *count = SPAN(word, end);
    if (*end == '.')
        end += 1 + strspn(end + 1, "0");
    if (!count->length || end != line->start + line->length)
        return false;
    while (start > 0 && (line->start[start - 1] == ' ' || line->start[start - 1] == '\t'))
        start--;
    line->length = start;
    return start > 0;
}

static bool parse(const char *line, struct span *frames, struct span *count)
{
    *frames = SPAN(line, line + strlen(line));
    return pop_count(frames, count) && !looks_like_log(line) && !looks_like_prose(*frames, ';');
}

static enum evidence recognize(const char *line)
{
    struct span frames, count;
    if (!parse(line, &frames, &count))
        return looks_like_piece(line, ';') ? PIECE : FOREIGN;
    return strchr(line, ';') ? HINTS : FITS;
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    struct span frames = SPAN(record, record + strlen(record)), count;
    if (pop_count(&frames, &count))
        return cut && is_number(line);
    frames = SPAN(record, record + strlen(record));
    /* Broken at a blank: before its count, or inside a name. */
    return !looks_like_log(record) &&
           (cut || (!looks_like_prose(frames, ';') &&
                    (is_number(line) || (strchr(record, ';') && (has_open_bracket(record) ||
                                                                 ends_with(record, "operator"))))));
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    struct builder *builder = &reading->builder;
    struct span frames, digits;
    uint64_t count;
    if (!parse(record, &frames, &digits) || !builder_count(builder, digits, &count))
        return *record == '#';
    builder_begin(builder, 0, 0, (struct span){0});
    for (const char *end = record + frames.length; end > record && !builder->failed;) {
        const char *joint = memrchr(record, ';', (size_t)(end - record));
        struct span frame = SPAN(joint ? joint + 1 : record, end);
        if (frame.length)
            builder_push(builder, spelled_frame(builder, frame));
        end = joint ? joint : record;
    }
    builder_end(builder, count);
    reading->stacks++;
    reading->stacks_with_two_counts += pop_count(&frames, &digits);
    return true;
}

static char *finish(struct reading *reading)
{
    if (reading->stacks < 2 || reading->stacks_with_two_counts < reading->stacks)
        return NULL;
    return xstrdup("each line has two counts, as for a differential graph; the second is used");
}

const struct reader folded_reader = {
    .name = "folded stacks",
    .recognize = recognize,
    .continues = continues,
    .take = take,
    .finish = finish,
    .lacks = FACT_ORDER,
};
