/* Folded stacks: frames from the root, joined by semicolons, and a count. */
#include "read/reader.h"
#include "read/syntax.h"

#include <inttypes.h>

struct folded {
    bool has_two_counts; /* as for a differential graph: before, and after */
    uint64_t with_fractions;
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

/* Whether a line is only the counts of the line before, which was wrapped. */
static bool has_only_counts(const char *line)
{
    return !line[strspn(line, DIGITS ". ")];
}

static bool parse(const char *line, bool has_two_counts, struct span *frames, struct span *count)
{
    *frames = span_of(line);
    if (!pop_count(frames, count) || (has_two_counts && !pop_count(frames, &(struct span){0})))
        return false;
    while (frames->length > 1 && frames->start[frames->length - 1] == ';') /* an empty last frame */
        frames->length--;
    return !looks_like_log(line) && !looks_like_prose(*frames, ';');
}

static enum evidence recognize(const struct line *line)
{
    struct span frames, count;
    if (!parse(line->text, false, &frames, &count))
        return looks_like_piece(line->text, ';') ? PIECE : FOREIGN;
    return strchr(line->text, ';') ? HINTS : fraction_of(count) ? FOREIGN : FITS;
}

/*
 * "main;a 10 20" has two counts, or a frame called "a 10". It has two counts if all lines end so,
 * unless all the callers end in a number too, as where each frame is followed by its line.
 */
static void survey(struct reading *reading, const line_list *lines)
{
    bool has_stacks = false, has_callers = false, has_plain_caller = false, all_have_three = true;
    VEC_FOR (line, *lines) {
        struct span frames, count;
        bool is_wrapped = line + 1 < lines->items + lines->count && has_only_counts(line[1].text);
        if (is_wrapped || has_only_counts(line->text) || !parse(line->text, false, &frames, &count))
            continue;
        if (!pop_count(&frames, &count))
            return;
        has_stacks = true;
        for (const char *start = line->text, *end; (end = strchr(start, ';')); start = end + 1) {
            has_callers = true;
            has_plain_caller |= !pop_count(&SPAN(start, end), &count);
        }
        all_have_three &= pop_count(&frames, &count);
    }
    struct folded *own = reading->own;
    own->has_two_counts = has_stacks && (!has_callers || has_plain_caller || all_have_three);
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    const struct folded *own = reading->own;
    struct span frames = span_of(record), count;
    bool is_count = own->has_two_counts ? has_only_counts(line) : is_number(line);
    if (pop_count(&frames, &count))
        return is_count && (cut || (own->has_two_counts && !pop_count(&frames, &count)));
    /* It may have been broken at a blank: before its count, or inside a name. */
    bool is_in_name =
        strchr(record, ';') && (has_open_bracket(record) || ends_with(record, "operator"));
    return !looks_like_log(record) &&
           (cut || ((is_count || is_in_name) && !looks_like_prose(span_of(record), ';')));
}

static void take(struct reading *reading)
{
    struct folded *own = reading->own;
    struct builder *builder = &reading->builder;
    const char *line = reading->record.text;
    struct span frames, digits;
    if (!parse(line, own->has_two_counts, &frames, &digits)) {
        reading->is_left_out = *line != '#';
        return;
    }
    uint64_t count = builder_count(builder, digits.start);
    const char *fraction = fraction_of(digits);
    own->with_fractions += fraction != NULL;
    reading->oddity = !count && !fraction                     ? "has a count of 0"
                      : strspn(line + frames.length, " ") > 1 ? "has its number in a column"
                                                              : NULL;
    builder_begin_unnamed(builder);
    for (const char *end = line + frames.length; end > line && !builder->failed;) {
        const char *separator = memrchr(line, ';', (size_t)(end - line));
        push_spelled_frame(builder, SPAN(separator ? separator + 1 : line, end));
        end = separator ? separator : line;
    }
    builder_end(builder, count + (fraction && *fraction >= '5'));
}

static void finish(struct reading *reading)
{
    const struct folded *own = reading->own;
    if (own->has_two_counts)
        text_add(&reading->warning,
                 "each line has two counts, as for a differential graph; the second is used");
    else if (own->with_fractions)
        text_printf(&reading->warning,
                    "%" PRIu64 " count%s a fraction, which is rounded; multiply small ones first",
                    own->with_fractions, own->with_fractions == 1 ? " has" : "s have");
}

const struct reader folded_reader = {
    .name = "folded stacks",
    .rules = (const struct rule[]){{"*", .take = take}, {0}},
    .own_size = sizeof(struct folded),
    .recognize = recognize,
    .survey = survey,
    .continues = continues,
    .finish = finish,
    .lacks = FACT_ORDER,
    .is_weak = true,
    .has_long_words = true,
    .extensions = {".folded", ".collapsed"},
};
