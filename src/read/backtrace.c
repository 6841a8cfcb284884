#include "read/backtrace.h"

#define LONE_THREAD UINT64_MAX

/* A frame 0 with no thread before it and no caller after it is gdb saying where it stopped. */
static void end_stack(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    bool lone =
        builder->open && !reading->headed && builder->stack.count == 1 && !builder->truncated;
    if (lone) {
        reading->has_lone_frame = true;
        reading->lone_frame = builder->stack.items[0];
    }
    builder_end(builder, !lone);
    reading->next_frame = 0;
    reading->headed = false;
}

void backtrace_thread(struct reading *reading, uint64_t key, uint64_t tid, struct span name)
{
    end_stack(reading);
    builder_meet_thread(&reading->builder, key);
    builder_begin(&reading->builder, reading->pid, tid, name);
    reading->headed = true;
}

bool backtrace_frame(struct reading *reading, uint64_t number, uint32_t frame)
{
    struct builder *builder = &reading->builder;
    if (number == 0 && (reading->next_frame || !builder->open)) {
        end_stack(reading);
        builder_begin(builder, 0, 0, (struct span){0});
    }
    if (number < reading->next_frame) /* the answer to `up` or `frame 3` */
        return true;
    if (number > reading->next_frame || !builder->open || builder->truncated) {
        backtrace_cut(reading);
        return false;
    }
    if (number == 1 && !reading->headed)
        builder_meet_thread(builder, LONE_THREAD);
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
    end_stack(reading);
    if (reading->has_lone_frame && !builder->last.count) {
        builder_meet_thread(builder, LONE_THREAD);
        builder_begin(builder, 0, 0, (struct span){0});
        builder_push(builder, reading->lone_frame);
        builder_end(builder, 1);
    }
    builder_end_round(builder);
    return NULL;
}
