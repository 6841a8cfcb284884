#include "read/backtrace.h"

#include <inttypes.h>

#define LONE_THREAD UINT64_MAX
/* With more missing, the next frame may well be another thread's. */
enum { LONGEST_GAP = 3 };

/* A frame 0 with no thread before it and no caller after it is gdb saying where it stopped. */
void backtrace_end(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    bool lone =
        builder->open && !reading->headed && builder->stack.count == 1 && !builder->truncated;
    if (lone) {
        reading->has_lone_frame = true;
        reading->lone_frame = builder->stack.items[0];
    }
    if (reading->has_held_stack && reading->headed && builder_stack(builder) == reading->held_stack)
        reading->has_held_stack = false;
    builder_end(builder, lone ? 0 : 1 + reading->twins);
    reading->next_frame = reading->twins = 0;
    reading->headed = reading->is_sealed = false;
}

static void count_held_stack(struct reading *reading)
{
    if (reading->has_held_stack)
        builder_add(&reading->builder, (struct tally){.node = reading->held_stack}, 1);
    reading->has_held_stack = false;
}

void backtrace_hold(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    if (reading->headed || builder->stack.count < 2 || builder->truncated)
        return;
    count_held_stack(reading);
    reading->held_stack = builder_stack(builder);
    reading->has_held_stack = true;
    builder_end(builder, 0);
    backtrace_end(reading);
}

void backtrace_thread(struct reading *reading, uint64_t key, uint64_t tid, struct span name)
{
    backtrace_end(reading);
    builder_meet_thread(&reading->builder, key);
    builder_begin(&reading->builder, reading->pid, tid, name);
    reading->headed = true;
}

void backtrace_begin(struct reading *reading, uint64_t tid, struct span name)
{
    backtrace_end(reading);
    builder_begin(&reading->builder, reading->pid, tid, name);
    reading->headed = true;
}

bool backtrace_frame(struct reading *reading, uint64_t number, uint32_t frame)
{
    struct builder *builder = &reading->builder;
    if (number == 0 && (reading->next_frame || !builder->open)) {
        backtrace_end(reading);
        builder_begin(builder, 0, 0, (struct span){0});
    }
    if (number < reading->next_frame) { /* the answer to `up` or `frame 3` */
        reading->is_sealed = true;
        return true;
    }
    if (reading->is_sealed)
        return false;
    uint64_t gap = number - reading->next_frame;
    bool may_bridge = gap <= LONGEST_GAP && (reading->headed || reading->next_frame > 1);
    if ((gap && !may_bridge) || !builder->open || builder->truncated) {
        backtrace_cut(reading);
        reading->dropped_frames += builder->open;
        return builder->open;
    }
    if (reading->next_frame == 1 && !reading->headed)
        builder_meet_thread(builder, LONE_THREAD);
    reading->missing_frames += gap;
    reading->next_frame = number;
    builder_push(builder, frame);
    reading->next_frame++;
    return true;
}

void backtrace_take_back(struct reading *reading)
{
    reading->next_frame--;
    reading->builder.stack.count--;
}

void backtrace_cut(struct reading *reading)
{
    reading->builder.truncated = reading->builder.open;
}

char *backtrace_finish(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    backtrace_end(reading);
    count_held_stack(reading);
    if (reading->has_lone_frame && !builder->last.count) {
        builder_meet_thread(builder, LONE_THREAD);
        builder_begin(builder, 0, 0, (struct span){0});
        builder_push(builder, reading->lone_frame);
        builder_end(builder, 1);
    }
    builder_end_round(builder);
    uint64_t missing = reading->missing_frames, dropped = reading->dropped_frames;
    struct text warning = {0};
    if (missing)
        text_printf(&warning, "by their numbers, %" PRIu64 " frame%s missing from its stacks",
                    missing, missing == 1 ? " is" : "s are");
    if (dropped)
        text_printf(&warning, "%s%" PRIu64 " frame%s left out, as too much is missing before",
                    missing ? "; " : "", dropped, dropped == 1 ? " is" : "s are");
    return warning.data;
}
