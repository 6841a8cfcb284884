/* bpftrace's maps that are keyed by stacks, and the stacks that it prints by themselves. */
#include "read/reader.h"
#include "read/syntax.h"

struct bpftrace {
    uint32_t map, counted,
        left_out; /* their names, as strings: the present map, and two earlier ones */
    bool is_in_key;
    uint64_t empty;    /* samples of the present map with no frames, until it is seen to have any */
    size_t last_stack; /* where the last of a key's stacks begins among the frames */
};

/* crunch+16, 0x7f1c2e8, or 55d0 crunch+16 (/bin/app) */
static bool parse_frame(const char *line, struct frame_text *frame)
{
    *frame = (struct frame_text){.name = span_of(line)};
    size_t digits = strspn(line, HEX_DIGITS);
    const char *open = find_last_group(frame->name);
    if (digits >= 4 && line[digits] == ' ') {
        scan_number(&line, 16, &frame->address);
        frame->name = span_of(skip_blanks(line));
    }
    if (open && open > frame->name.start && open[-1] == ' ' && strchr("/[", open[1])) {
        frame->module = SPAN(open + 1, frame->name.start + frame->name.length - 1);
        frame->name = span_trim(SPAN(frame->name.start, open));
    }
    struct span name = frame->name;
    const char *plus = memrchr(name.start, '+', name.length);
    if (plus && plus > name.start && plus + 1 < name.start + name.length &&
        strspn(plus + 1, DIGITS) == (size_t)(name.start + name.length - plus - 1)) {
        frame->name = SPAN(name.start, plus);
        return true;
    }
    return starts_with(name.start, "0x") && strspn(name.start + 2, HEX_DIGITS) + 2 == name.length;
}

/* Returns the [ of @name[, or NULL. */
static const char *opens_key(const char *line)
{
    const char *open = *line == '@' ? line + strcspn(line, "[ :") : "";
    return *open == '[' ? open : NULL;
}

static enum evidence recognize(const struct line *line)
{
    struct frame_text frame;
    if (opens_key(line->text) || starts_with(line->text, "]: ") ||
        (starts_with(line->text, "Attach") && strstr(line->text, " probe")))
        return PROVES;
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

static bool close_key(struct reading *reading, const char *value)
{
    struct bpftrace *own = reading->own;
    struct builder *builder = &reading->builder;
    uint64_t count = 0;
    bool is_count = builder_count(builder, span_of(value), &count),
         has_frames = builder->stack.count > 0;
    own->is_in_key = false;
    if (is_count && has_frames && !own->counted)
        own->counted = own->map;
    if (own->counted != own->map || !is_count) {
        own->empty = MIN(own->empty + (is_count ? count : 0), BUILDER_MOST_SAMPLES + 1);
        own->left_out = has_frames ? own->map : own->left_out;
        builder->stack.count = 0;
        builder_end(builder, 0);
        return true;
    }
    put_kernel_first(builder, own->last_stack);
    builder_end(builder, count);
    builder_begin(builder, 0, 0, (struct span){0});
    builder_end(builder, own->empty);
    own->empty = 0;
    return true;
}

static bool take(struct reading *reading, const char *record, size_t length)
{
    struct bpftrace *own = reading->own;
    struct builder *builder = &reading->builder;
    struct frame_text frame;
    const char *open = opens_key(record), *close = find_last(record, "]:");
    if (open) {
        uint32_t map = builder_string(builder, SPAN(record, open));
        builder_end(builder, !own->is_in_key);
        builder_begin(builder, 0, 0, (struct span){0});
        *own = (struct bpftrace){
            map, own->counted, own->left_out, true, map == own->map ? own->empty : 0, 0};
    }
    if (open || (own->is_in_key && strchr(",]", *record))) {
        const char *keys = open ? open + 1 : record;
        take_keys(builder, SPAN(keys, close && close >= keys ? close : record + length));
        own->last_stack = close ? own->last_stack : builder->stack.count;
        return !close || close_key(reading, skip_blanks(close + strlen("]:")));
    }
    if (own->is_in_key && looks_like_log(record))
        return false;
    if (!parse_frame(record, &frame) && !own->is_in_key) {
        builder_end(builder, 1);
        return true; /* its greeting, other maps, and whatever the script prints */
    }
    if (!own->is_in_key && (!builder->open || reading->starts_paragraph))
        builder_begin(builder, 0, 0, (struct span){0});
    builder_push(builder, builder_frame(builder, &frame));
    return true;
}

static char *finish(struct reading *reading)
{
    const struct bpftrace *own = reading->own;
    const struct profile *profile = reading->builder.profile;
    builder_end(&reading->builder, !own->is_in_key);
    if (own->is_in_key)
        return xstrdup("its last stack has no count, and is left out");
    if (!own->left_out)
        return NULL;
    return xasprintf(
        "the stacks of %s are left out: only the first map with stacks and plain numbers is counted",
        profile_string(profile, own->left_out));
}

const struct reader bpftrace_reader = {
    .name = "bpftrace",
    .own_size = sizeof(struct bpftrace),
    .recognize = recognize,
    .take = take,
    .finish = finish,
    .lacks = FACT_ORDER,
};
