/* Folded stacks: frames from the root, joined by semicolons, and a count. */
#include "read/reader.h"
#include "read/syntax.h"

#include <inttypes.h>

struct folded {
    uint64_t stacks, with_two_counts, with_fractions;
};

/* Takes the last word off `line` if it is a number, such as 12 or 2.5. */
static bool pop_count(struct span *line, struct span *count)
{
    size_t start = line->length;
    while (start > 0 && line->start[start - 1] != ' ' && line->start[start - 1] != '\t')
        start--;
    const char *word = line->start + start, *end = word + strspn(word, DIGITS);
    *count = SPAN(word, end);
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    if (!count->length || end != line->start + line->length)
        return false;
    *line = span_trim((struct span){line->start, start});
    return line->length > 0;
}

/* The digits after the point, unless they are all zeros. */
static const char *fraction_of(struct span count)
{
    const char *point = count.start + count.length;
    return *point == '.' && point[1 + strspn(point + 1, "0")] ? point + 1 : NULL;
}

static bool parse(const char *line, struct span *frames, struct span *count)
{
    *frames = span_of(line);
    if (!pop_count(frames, count))
        return false;
    while (frames->length > 1 && frames->start[frames->length - 1] == ';') /* an empty last frame */
        frames->length--;
    return !looks_like_log(line) && !looks_like_prose(*frames, ';');
}

static enum evidence recognize(const struct line *line)
{
    struct span frames, count;
    if (!parse(line->text, &frames, &count))
        return looks_like_piece(line->text, ';') ? PIECE : FOREIGN;
    return strchr(line->text, ';') ? HINTS : fraction_of(count) ? FOREIGN : FITS;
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
    struct folded *own = reading->own;
    const char *fraction = fraction_of(digits);
    own->with_fractions += fraction != NULL;
    reading->oddity = !count && !fraction                       ? "has a count of 0"
                      : strspn(record + frames.length, " ") > 1 ? "has its number in a column"
                                                                : NULL;
    count += fraction && *fraction >= '5';
    builder_begin(builder, 0, 0, (struct span){0});
    for (const char *end = record + frames.length; end > record && !builder->failed;) {
        const char *joint = memrchr(record, ';', (size_t)(end - record));
        struct span frame = SPAN(joint ? joint + 1 : record, end);
        if (frame.length)
            builder_push(builder, spelled_frame(builder, frame));
        end = joint ? joint : record;
    }
    builder_end(builder, count);
    own->stacks++;
    own->with_two_counts += pop_count(&frames, &digits);
    return true;
}

static char *finish(struct reading *reading)
{
    const struct folded *own = reading->own;
    if (own->stacks >= 2 && own->with_two_counts == own->stacks)
        return xstrdup("each line has two counts, as for a differential graph; the second is used");
    if (!own->with_fractions)
        return NULL;
    return xasprintf("%" PRIu64 " count%s a fraction, which is rounded; multiply small ones first",
                     own->with_fractions, own->with_fractions == 1 ? " has" : "s have");
}

const struct reader folded_reader = {
    .name = "folded stacks",
    .own_size = sizeof(struct folded),
    .recognize = recognize,
    .continues = continues,
    .take = take,
    .finish = finish,
    .lacks = FACT_ORDER,
    .is_weak = true,
};
