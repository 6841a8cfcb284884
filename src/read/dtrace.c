/* DTrace's aggregations by stack() or ustack(): the frames, innermost first, then their count. */
#include "read/reader.h"
#include "read/syntax.h"

/* libc.so.1`poll+0x15. Folded and text stacks can be made of such frames too. */
static bool is_frame(struct fields *fields)
{
    const char *name = fields->rest, *last = strrchr(name, ' ');
    struct span module = fields->frame.module;
    return module.length && strcspn(module.start, BLANKS) > module.length &&
           !strchr(" ,.;:)'", *name) && !strchr(name, '`') && !(last && is_number(last + 1));
}

/* A frame with only an address in its module is called module+0x1f0. */
static void take_frame(struct reading *reading)
{
    struct frame_text *frame = &reading->fields.frame;
    const char *name = reading->fields.rest;
    AUTO_FREE char *offset =
        frame->module.length && pattern_matches("0x%x", name)
            ? xasprintf("%.*s+%s", (int)frame->module.length, frame->module.start, name)
            : NULL;
    frame->name = offset                 ? span_of(offset)
                  : frame->module.length ? without_offset(span_of(name))
                                         : span_of(name);
    frame->address = 0;
    if (!reading->builder.open)
        builder_begin_unnamed(&reading->builder);
    reading_add_frame(reading);
}

static void take_count(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    /* The stack of a thread that has no user part has no frames. */
    if (!builder->open && builder->has_frames)
        builder_begin_unnamed(builder);
    reading->is_left_out = !builder->open;
    builder_end(builder, builder_count(builder, reading->record.text));
}

/* Between stacks, there can be the probe that ended the run, or an execname, which is no frame. */
static void take_other(struct reading *reading)
{
    static const char *const remarks[] = {"CPU *", "dtrace: *", "^C*", "* :*", NULL};
    const char *line = reading->record.text;
    if (reading->builder.open && !looks_like_log(line))
        take_frame(reading);
    else
        reading->is_left_out = strpbrk(line, BLANKS) && !pattern_matches_any(remarks, line);
}

static const struct rule rules[] = {{"%m`%r", is_frame, take_frame, PROVES},
                                    {"0x%x", .take = take_frame},
                                    {"*", is_count_line, .take = take_count},
                                    {"*", .take = take_other},
                                    {0}};

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    (void)reading;
    if (!strchr(record, '`') || strchr(line, '`'))
        return false;
    bool lacks_offset = without_offset(span_of(record)).length == strlen(record);
    return cut || (!is_number(line) &&
                   (has_open_bracket(record) || (starts_with(line, "const") && lacks_offset)));
}

const struct reader dtrace_reader = {
    .name = "DTrace",
    .rules = rules,
    .continues = continues,
    .finish = reading_drop_uncounted,
    .lacks = FACT_ORDER,
};
