/* DTrace's aggregations by stack() or ustack(): the frames, innermost first, then their count. */
#include "read/reader.h"
#include "read/syntax.h"

static bool is_address(const char *line)
{
    return starts_with(line, "0x") && line[2] && !line[2 + strspn(line + 2, HEX_DIGITS)];
}

/* libc.so.1`poll+0x15. Folded and text stacks can be made of such frames too. */
static bool is_frame(const char *line)
{
    const char *tick = strchr(line, '`'), *last = strrchr(line, ' ');
    return tick && tick > line && !strchr(" ,.;:)'", tick[1]) && !strchr(tick + 1, '`') &&
           strcspn(line, BLANKS) > (size_t)(tick - line) && !(last && is_number(last + 1));
}

static enum evidence recognize(const struct line *whole)
{
    const char *line = whole->text;
    return is_frame(line) ? PROVES : FOREIGN;
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    if (!strchr(record, '`') || strchr(line, '`'))
        return false;
    struct span whole = SPAN(record, record + strlen(record));
    bool unfinished = has_open_bracket(record) ||
                      (starts_with(line, "const") && without_offset(whole).length == whole.length);
    return cut || (unfinished && !is_number(line));
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    static const char *const chatter[] = {"CPU ", "dtrace: ", "^C", NULL};
    struct builder *builder = &reading->builder;
    struct span whole = {record, length};
    uint64_t count;
    if (is_number(record) && builder_count(builder, whole, &count)) {
        /* Frames are missing from the stack of a thread that has no user part. */
        if (!builder->open && !builder->has_frames)
            return false;
        if (!builder->open)
            builder_begin(builder, 0, 0, (struct span){0});
        builder_end(builder, count);
        return true;
    }

    struct frame_text frame = {.name = whole};
    AUTO_FREE char *offset = NULL;
    if (is_frame(record)) {
        const char *tick = strchr(record, '`');
        frame.module = SPAN(record, tick);
        frame.name = without_offset(SPAN(tick + 1, record + length));
        if (is_address(tick + 1)) {
            offset = xasprintf("%.*s+%s", (int)frame.module.length, record, tick + 1);
            frame.name = (struct span){offset, length};
        }
    } else if (!is_address(record) && (!builder->open || looks_like_log(record))) {
        /* The probe that ended the run; or an execname, which is no frame. */
        return starts_with_any(record, chatter) || strstr(record, " :") || !strpbrk(record, BLANKS);
    }
    if (!builder->open)
        builder_begin(builder, 0, 0, (struct span){0});
    builder_push(builder, builder_frame(builder, &frame));
    return true;
}

static char *finish(struct reading *reading)
{
    bool unfinished = reading->builder.open;
    builder_end(&reading->builder, 0);
    return unfinished ? xstrdup("its last stack has no count, and is left out") : NULL;
}

const struct reader dtrace_reader = {
    .name = "DTrace",
    .recognize = recognize,
    .continues = continues,
    .take = take,
    .finish = finish,
    .lacks = FACT_ORDER,
};
