/* Go's profile of goroutines as pprof's debug=1 writes it: a count, and the frames as comments. */
#include "read/reader.h"
#include "read/syntax.h"

/* 12 @ 0x4376f6 0x44643e */
static bool is_heading(const char *line)
{
    size_t digits = strspn(line, DIGITS);
    return digits && starts_with(line + digits, " @ 0x");
}

/* #  0x45db64  sync.runtime_Semacquire+0x24  /go/src/runtime/sema.go:77 */
static bool parse_frame(const char *line, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    if (*line++ != '#' || !starts_with(skip_blanks(line), "0x") ||
        !scan_number(&line, 16, &frame->address))
        return false;
    line = skip_blanks(line);
    size_t length = strcspn(line, BLANKS);
    frame->name = without_offset((struct span){line, length});
    parse_location(span_of(skip_blanks(line + length)), &frame->file, &frame->line);
    return true;
}

static enum evidence recognize(const struct line *line)
{
    struct frame_text frame;
    return is_heading(line->text) || (parse_frame(line->text, &frame) && frame.line) ? PROVES
                                                                                     : FOREIGN;
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    (void)length;
    struct builder *builder = &reading->builder;
    uint64_t *count = reading->own;
    struct frame_text frame;
    if (is_heading(record)) {
        builder_end(builder, *count);
        builder_count(builder, (struct span){record, strspn(record, DIGITS)}, count);
        builder_begin(builder, 0, 0, (struct span){0});
    } else if (builder->open && parse_frame(record, &frame)) {
        builder_push(builder, builder_frame(builder, &frame));
    } else {
        return *record == '#' || strstr(record, " profile: total ");
    }
    return true;
}

static char *finish(struct reading *reading)
{
    builder_end(&reading->builder, *(const uint64_t *)reading->own);
    return NULL;
}

const struct reader go_profile_reader = {
    .name = "Go's pprof",
    .own_size = sizeof(uint64_t),
    .recognize = recognize,
    .take = take,
    .finish = finish,
    .lacks = FACT_ORDER,
};
