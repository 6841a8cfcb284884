#include "read/backtrace.h"

#include "read/syntax.h"

#include <inttypes.h>

/* The key of a stack that has no heading. */
#define LONE_THREAD UINT64_MAX
/*
 * So many frames that are missing in a row are passed over with a warning. A longer gap truncates
 * the stack, as the next frame may well be another thread's.
 */
enum { LONGEST_GAP = 3 };

/*
 * A frame 0 with no thread before it and no caller after it is gdb saying where it stopped. It
 * counts only if the file has no other stack.
 */
void backtrace_end(struct reading *reading)
{
    struct backtrace *own = &reading->backtrace;
    struct builder *builder = &reading->builder;
    bool lone =
        builder->open && !own->has_heading && builder->stack.count == 1 && !builder->truncated;
    if (lone) {
        own->has_lone_frame = true;
        own->lone_frame = builder->stack.items[0];
    }
    if (own->has_held_stack && own->has_heading && builder_stack(builder) == own->held_stack)
        own->has_held_stack = false;
    builder_end(builder, lone ? 0 : 1 + own->other_threads);
    own->next_frame = own->other_threads = 0;
    own->has_heading = own->is_closed = false;
}

static void count_held_stack(struct reading *reading)
{
    if (reading->backtrace.has_held_stack)
        builder_add(&reading->builder, (struct tally){.node = reading->backtrace.held_stack}, 1);
}

void backtrace_hold(struct reading *reading)
{
    struct backtrace *own = &reading->backtrace;
    struct builder *builder = &reading->builder;
    if (own->has_heading || builder->stack.count < 2 || builder->truncated)
        return;
    count_held_stack(reading);
    own->held_stack = builder_stack(builder);
    own->has_held_stack = true;
    builder_end(builder, 0);
    backtrace_end(reading);
}

void backtrace_begin(struct reading *reading, uint64_t tid, struct span name)
{
    backtrace_end(reading);
    builder_begin(&reading->builder, reading->backtrace.pid, tid, name);
    reading->backtrace.has_heading = true;
}

void backtrace_thread(struct reading *reading, uint64_t key, uint64_t tid, struct span name)
{
    backtrace_begin(reading, tid, name);
    builder_meet_thread(&reading->builder, key);
}

void backtrace_take_thread(struct reading *reading)
{
    backtrace_thread(reading, reading->fields.number, reading->fields.number, reading->fields.text);
}

/* Deals with a frame that is not simply the next. Returns whether it goes on the stack. */
static bool place_frame(struct reading *reading, uint64_t number, bool *is_understood)
{
    struct backtrace *own = &reading->backtrace;
    struct builder *builder = &reading->builder;
    if (number == 0 && (own->next_frame || !builder->open)) {
        backtrace_end(reading);
        builder_begin_unnamed(builder);
    }
    if (number < own->next_frame || own->is_closed) { /* the answer to `up` or `frame 3` */
        *is_understood = number < own->next_frame;
        own->is_closed = true;
        return false;
    }
    uint64_t gap = number - own->next_frame;
    bool may_bridge = gap <= LONGEST_GAP && (own->has_heading || own->next_frame > 1);
    if ((gap && !may_bridge) || !builder->open || builder->truncated) {
        builder->truncated = *is_understood = builder->open;
        own->dropped_frames += builder->open;
        return false;
    }
    if (own->next_frame == 1 && !own->has_heading)
        builder_meet_thread(builder, LONE_THREAD);
    own->missing_frames += gap;
    return true;
}

bool backtrace_add_frame(struct reading *reading, uint64_t number, uint32_t frame)
{
    struct backtrace *own = &reading->backtrace;
    bool is_understood = true, is_next = number == own->next_frame && own->has_heading &&
                                         !own->is_closed && !reading->builder.truncated;
    if (is_next || place_frame(reading, number, &is_understood)) {
        own->next_frame = number + 1;
        builder_push(&reading->builder, frame);
    }
    return is_understood;
}

uint32_t backtrace_make_frame(struct reading *reading)
{
    static const char *const unknown[] = {"??", "?\?()", "n/a", "<unknown>", "<null>"};
    struct frame_text *frame = &reading->fields.frame;
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        frame->name.length *= !span_is(frame->name, unknown[i]);
        frame->module.length *= !span_is(frame->module, unknown[i]);
    }
    return builder_frame(&reading->builder, frame);
}

void backtrace_take_frame(struct reading *reading)
{
    reading->is_left_out =
        !backtrace_add_frame(reading, reading->fields.number, backtrace_make_frame(reading));
}

void backtrace_truncate(struct reading *reading)
{
    reading->builder.truncated = reading->builder.open;
}

void backtrace_finish(struct reading *reading)
{
    const struct backtrace *own = &reading->backtrace;
    struct builder *builder = &reading->builder;
    backtrace_end(reading);
    count_held_stack(reading);
    if (own->has_lone_frame && !builder->last.count) {
        builder_meet_thread(builder, LONE_THREAD);
        builder_begin_unnamed(builder);
        builder_push(builder, own->lone_frame);
        builder_end(builder, 1);
    }
    builder_end_round(builder);
    uint64_t missing = own->missing_frames, dropped = own->dropped_frames;
    if (missing)
        text_printf(&reading->warning,
                    "by their numbers, %" PRIu64 " frame%s missing from its stacks", missing,
                    missing == 1 ? " is" : "s are");
    if (dropped)
        text_printf(&reading->warning,
                    "%s%" PRIu64 " frame%s left out, as too much is missing before",
                    missing ? "; " : "", dropped, dropped == 1 ? " is" : "s are");
}
