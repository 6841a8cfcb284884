#include "read/builder.h"

#include "util/parse.h"

#include <inttypes.h>
#include <stdlib.h>

/*
 * What the table of strings spends on each, besides its bytes. And so that threads which come and
 * go do not fill the memory, all are forgotten when a round ends with more than so many known.
 */
enum { STRING_OVERHEAD = 64, MOST_THREADS_KEPT = 100000 };

void builder_init(struct builder *builder, struct profile *profile, bool keep_ids,
                  struct error *error)
{
    *builder = (struct builder){.profile = profile,
                                .keep_ids = keep_ids,
                                .error = error,
                                .lacks = FACT_STATES | FACT_CALLS | FACT_WAITS | FACT_USAGE};
    intern_init(&builder->seen, sizeof(struct thread_record));
}

void builder_deinit(struct builder *builder)
{
    free(builder->stack.items);
    free(builder->last.items);
    intern_deinit(&builder->seen);
}

void builder_fail(struct builder *builder, const char *format, ...)
{
    AUTO_FREE char *cause;
    FORMAT_INTO(cause, format);
    if (!builder->failed)
        fail(builder->error, "%s", cause);
    builder->failed = true;
}

static void exceed(struct builder *builder, uint64_t limit, const char *what)
{
    builder_fail(builder, "more than the limit of %" PRIu64 " %s", limit, what);
    builder->is_over_limit = true;
}

uint32_t builder_string(struct builder *builder, struct span span)
{
    struct intern *strings = &builder->profile->strings;
    uint32_t before = strings->count;
    uint32_t id = span.length ? intern_add(strings, span.start, span.length) : NO_STRING;
    builder->name_bytes += id == before ? span.length + STRING_OVERHEAD : 0;
    if (builder->name_bytes > BUILDER_MOST_NAME_BYTES)
        exceed(builder, BUILDER_MOST_NAME_BYTES, "bytes of distinct names");
    return id;
}

uint32_t builder_frame(struct builder *builder, const struct frame_text *text)
{
    struct frame frame = {.address = builder->profile->has_timeline ? text->address : 0,
                          .name = builder_string(builder, text->name),
                          .module = builder_string(builder, text->module),
                          .file = builder_string(builder, text->file),
                          .line = text->file.length ? (uint32_t)text->line : 0};
    builder->has_lines |= frame.file != NO_STRING;
    if (starts_with(profile_string(builder->profile, frame.module), "[kernel."))
        frame.flags = FRAME_KERNEL | FRAME_LISTED;
    if (!frame.name) {
        const char *module = basename(profile_string(builder->profile, frame.module));
        AUTO_FREE char *name = !*module         ? xstrdup("??")
                               : *module == '[' ? xstrdup(module)
                                                : xasprintf("[%s]", module);
        frame.name = profile_add_string(builder->profile, name);
    }
    return profile_add_frame(builder->profile, &frame);
}

void builder_begin(struct builder *builder, uint64_t pid, uint64_t tid, struct span name)
{
    builder_end(builder, 1);
    builder->open = true;
    builder->context = (struct context){.pid = (int32_t)pid, .tid = (int32_t)tid};
    /* Threads that follow one another mostly have one name. */
    const char *last = profile_string(builder->profile, builder->last_name);
    if (strlen(last) != name.length || (name.length && memcmp(last, name.start, name.length) != 0))
        builder->last_name = builder_string(builder, name);
    builder->context.name = builder->last_name;
}

void builder_begin_unnamed(struct builder *builder)
{
    builder_begin(builder, 0, 0, (struct span){0});
}

void builder_push(struct builder *builder, uint32_t frame)
{
    VEC_PUSH(builder->stack, frame);
    if (builder->stack.count > BUILDER_DEEPEST_STACK)
        exceed(builder, BUILDER_DEEPEST_STACK, "frames in a stack");
}

void builder_push_text(struct builder *builder, const struct frame_text *text)
{
    if (builder->open)
        builder_push(builder, builder_frame(builder, text));
}

void builder_locate(struct builder *builder, struct span file, uint64_t line)
{
    if (!builder->stack.count || !line)
        return;
    uint32_t *last = &builder->stack.items[builder->stack.count - 1];
    struct frame frame = *profile_frame(builder->profile, *last);
    if (frame.file)
        return;
    frame.file = builder_string(builder, file);
    frame.line = (uint32_t)line;
    builder->has_lines = true;
    *last = profile_add_frame(builder->profile, &frame);
}

uint32_t builder_stack(struct builder *builder)
{
    const frame_list *stack = &builder->stack;
    uint32_t node = NO_NODE;
    for (size_t depth = 0; depth < stack->count; depth++) {
        uint32_t frame = stack->items[stack->count - 1 - depth];
        if (depth >= builder->last.count || builder->last.items[depth].frame != frame) {
            builder->last.count = depth;
            VEC_PUSH(builder->last,
                     (struct path_step){profile_add_node(builder->profile, node, frame), frame});
        }
        node = builder->last.items[depth].node;
    }
    return node;
}

void builder_add(struct builder *builder, struct tally tally, uint64_t count)
{
    struct profile *profile = builder->profile;
    builder->lacks |= (tally.context.pid ? 0 : FACT_PIDS) | (tally.context.tid ? 0 : FACT_TIDS) |
                      (tally.context.name ? 0 : FACT_NAMES);
    if (!builder->keep_ids)
        tally.context.pid = tally.context.tid = 0;
    struct thread_record *thread = builder->last_thread;
    builder->last_thread = NULL;
    if (thread && count == 1) {
        thread->streak = thread->node == tally.node ? thread->streak + 1 : 1;
        thread->node = tally.node;
        profile_add_sample(profile, profile_add_tally(profile, &tally), thread->streak,
                           CPU_UNKNOWN);
    } else {
        profile_add_samples(profile, profile_add_tally(profile, &tally), count);
    }

    if (profile->samples > BUILDER_MOST_SAMPLES)
        exceed(builder, BUILDER_MOST_SAMPLES, "samples");
    if (MAX(profile->nodes.count, profile->tallies.count) > BUILDER_MOST_NODES)
        exceed(builder, BUILDER_MOST_NODES, "distinct call paths");
}

void builder_end(struct builder *builder, uint64_t count)
{
    builder->has_frames |= builder->open && builder->stack.count > 0;
    if (builder->open && count && !builder->failed) {
        if (builder->truncated || !builder->stack.count)
            VEC_PUSH(builder->stack, profile_add_label(builder->profile, LABEL_TRUNCATED));
        builder_add(builder, (struct tally){builder->context, builder_stack(builder)}, count);
    }
    builder->open = builder->truncated = false;
    builder->stack.count = 0;
}

void builder_end_round(struct builder *builder)
{
    if (builder->round_open)
        profile_end_round(builder->profile, 0);
    builder->round_open = false;
    builder->last_thread = NULL;
    if (builder->seen.count > MOST_THREADS_KEPT)
        intern_deinit(&builder->seen);
}

void builder_meet_thread(struct builder *builder, uint64_t key)
{
    struct thread_record *thread = intern_slot(&builder->seen, &key, sizeof(key), NULL);
    if (thread->round == builder->profile->rounds + 1 ||
        builder->seen.count > BUILDER_MOST_NODES / 10) {
        builder_end_round(builder);
        thread = intern_slot(&builder->seen, &key, sizeof(key), NULL);
    }
    thread->round = builder->profile->rounds + 1;
    builder->last_thread = thread;
    builder->round_open = true;
}

uint64_t builder_count(struct builder *builder, const char *digits)
{
    uint64_t count = 0;
    if (!scan_number(&digits, 10, &count) || count > BUILDER_MOST_SAMPLES)
        exceed(builder, BUILDER_MOST_SAMPLES, "samples");
    return count;
}
