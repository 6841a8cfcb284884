#include "profile/wait.h"

#include "util/alloc.h"

const char *const wait_kind_names[WAIT_KINDS] = {
    "other", "mutex", "rwlock", "lock", "join",      "condition", "semaphore",
    "futex", "read",  "write",  "sync", "file lock", "connect",   "accept"};

void queue_note(struct queue *queue, uint64_t round, uint32_t length)
{
    uint32_t *longest = queue->longest;
    for (; round >> queue->shift >= QUEUE_STRETCHES; queue->shift++)
        for (size_t i = 0; i < QUEUE_STRETCHES; i++)
            longest[i] = i < QUEUE_STRETCHES / 2 ? MAX(longest[2 * i], longest[2 * i + 1]) : 0;
    longest[round >> queue->shift] = MAX(longest[round >> queue->shift], length);
}

void queue_append(struct queue *queue, uint64_t first, const struct queue *more)
{
    for (uint64_t i = 0; i < QUEUE_STRETCHES; i++)
        if (more->longest[i])
            queue_note(queue, first + (i << more->shift), more->longest[i]);
}
