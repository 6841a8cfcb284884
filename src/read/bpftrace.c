/* bpftrace's maps that are keyed by stacks, and the stacks that it prints by themselves. */
#include "read/reader.h"
#include "read/syntax.h"

struct bpftrace {
    /* The names of the present map, of the one that is counted, and of one with stacks that is not.
     */
    uint32_t map, counted, left_out;
    bool is_in_key;
    uint64_t empty;    /* samples of the present map with no frames, until it is seen to have any */
    size_t last_stack; /* where the last of a key's stacks begins among the frames */
    bool is_doubtful;  /* only lone lines look like frames, so other text is not taken for the
                          script's */
};

/* crunch+16, 0x7f1c2e8, or 55d0 crunch+16 (/bin/app) */
static bool parse_frame(const char *line, struct frame_text *frame)
{
    *frame = (struct frame_text){.name = span_of(line)};
    size_t digits = strspn(line, HEX_DIGITS);
    if (digits >= 4 && line[digits] == ' ') {
        scan_number(&line, 16, &frame->address);
        frame->name = span_of(skip_blanks(line));
    }
    struct span rest = frame->name, module = pop_group(&rest, "");
    if (rest.length && module.length && strchr("/[", *module.start))
        *frame = (struct frame_text){rest, module, .address = frame->address};
    struct span name = frame->name;
    const char *plus = memrchr(name.start, '+', name.length);
    if (plus && plus > name.start && plus + 1 < name.start + name.length &&
        strspn(plus + 1, DIGITS) == (size_t)(name.start + name.length - plus - 1)) {
        frame->name = SPAN(name.start, plus);
        return true;
    }
    return starts_with(name.start, "0x") && strspn(name.start + 2, HEX_DIGITS) + 2 == name.length;
}

/* @name[ */
static bool opens_key(struct fields *fields)
{
    return strcspn(fields->text.start, " :") >= fields->text.length;
}

static enum evidence judge_frame(const struct line *line)
{
    struct frame_text frame;
    /* An address before the name makes it as good as perf's, unless it is a number in a prefix. */
    return !parse_frame(line->text, &frame) || starts_with(line->text, "0x") ||
                   strpbrk(line->text, ";`") || strstr(line->text, ": ") || strstr(line->text, "] ")
               ? FOREIGN
           : frame.address                                                  ? PROVES
           : looks_like_prose(frame.name, '\n') && !strchr(line->text, '(') ? FOREIGN
           : line->inset                                                    ? HINTS
                                                                            : FITS;
}

static bool enters_kernel(const char *name)
{
    static const char *const entries[] = {"entry_SYSCALL", "do_syscall_64", "asm_",
                                          "el0",           "ret_from_fork", NULL};
    return starts_with_any(name, entries);
}

/* A key can have the user's stack before the kernel's. */
static void put_kernel_first(struct builder *builder, size_t last_stack)
{
    frame_list *stack = &builder->stack;
    if (!last_stack || last_stack >= stack->count ||
        !enters_kernel(profile_frame_name(builder->profile, stack->items[stack->count - 1])))
        return;
    frames_reverse(stack->items, last_stack);
    frames_reverse(stack->items + last_stack, stack->count - last_stack);
    frames_reverse(stack->items, stack->count);
}

/* The first key that is no number is taken for the thread's name. */
static void take_keys(struct builder *builder, struct span keys)
{
    for (const char *s = keys.start, *end = s + keys.length; s < end && !builder->context.name;
         s++) {
        struct span key = span_trim((struct span){s, MIN(strcspn(s, ","), (size_t)(end - s))});
        if (strspn(key.start, DIGITS "-") < key.length)
            builder->context.name = builder_string(builder, key);
        s += strcspn(s, ",");
    }
}

static void close_key(struct reading *reading, const char *value)
{
    struct bpftrace *own = reading->own;
    struct builder *builder = &reading->builder;
    bool is_count = is_number(value), has_frames = builder->stack.count > 0;
    uint64_t count = is_count ? builder_count(builder, value) : 0;
    own->is_in_key = false;
    if (is_count && has_frames && !own->counted)
        own->counted = own->map;
    if (own->counted != own->map || !is_count) {
        own->empty = MIN(own->empty + count, BUILDER_MOST_SAMPLES + 1);
        own->left_out = has_frames ? own->map : own->left_out;
        builder->stack.count = 0;
        builder_end(builder, 0);
        return;
    }
    put_kernel_first(builder, own->last_stack);
    builder_end(builder, count);
    builder_begin_unnamed(builder);
    builder_end(builder, own->empty);
    own->empty = 0;
}

/* The part of a key before, between or after its stacks. */
static void take_key_part(struct reading *reading)
{
    const char *keys = reading->fields.rest, *close = find_last(keys, "]:");
    take_keys(&reading->builder, close ? SPAN(keys, close) : span_of(keys));
    if (close)
        close_key(reading, skip_blanks(close + strlen("]:")));
    else
        ((struct bpftrace *)reading->own)->last_stack = reading->builder.stack.count;
}

static void begin_key(struct reading *reading)
{
    struct bpftrace *own = reading->own;
    struct builder *builder = &reading->builder;
    uint32_t map = builder_string(builder, SPAN(reading->record.text, reading->fields.rest - 1));
    builder_end(builder, !own->is_in_key);
    builder_begin_unnamed(builder);
    *own = (struct bpftrace){
        map, own->counted, own->left_out, true, map == own->map ? own->empty : 0, 0, false};
    take_key_part(reading);
}

static void take_other(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    const char *line = reading->record.text;
    bool is_in_key = ((struct bpftrace *)reading->own)->is_in_key;
    bool is_frame = parse_frame(line, &reading->fields.frame);
    if (is_in_key && strchr(",]", *line)) {
        take_key_part(reading);
    } else if (is_in_key && looks_like_log(line)) {
        reading->is_left_out = true;
    } else if (is_in_key || is_frame) {
        if (!is_in_key && (!builder->open || reading->starts_paragraph))
            builder_begin_unnamed(builder);
        reading_add_frame(reading);
    } else {
        builder_end(builder, 1); /* its greeting, another map, or whatever the script prints */
        reading->is_left_out = ((struct bpftrace *)reading->own)->is_doubtful;
    }
}

static const struct rule rules[] = {{"@%t[%r", opens_key, begin_key, PROVES},
                                    {"]: *", .take = take_other, .evidence = PROVES},
                                    {"Attach* probe*", .take = take_other, .evidence = PROVES},
                                    {"*", .take = take_other},
                                    {0}};

static enum evidence recognize(const struct line *line)
{
    return rule_evidence(rules, line->text) ? PROVES : judge_frame(line);
}

static void survey(struct reading *reading, const line_list *lines)
{
    bool is_doubtful = true;
    VEC_FOR (line, *lines)
        is_doubtful &= recognize(line) < PROVES &&
                       !(line > lines->items && line->is_known && line[-1].is_known);
    ((struct bpftrace *)reading->own)->is_doubtful = is_doubtful;
}

static void finish(struct reading *reading)
{
    const struct bpftrace *own = reading->own;
    if (own->is_in_key)
        reading_drop_uncounted(reading);
    else if (own->left_out)
        text_printf(
            &reading->warning,
            "the stacks of %s are left out: only the first map with stacks and plain numbers is counted",
            profile_string(reading->builder.profile, own->left_out));
    builder_end(&reading->builder, 1);
}

const struct reader bpftrace_reader = {
    .name = "bpftrace",
    .rules = rules,
    .own_size = sizeof(struct bpftrace),
    .recognize = recognize,
    .survey = survey,
    .finish = finish,
    .lacks = FACT_ORDER,
};
