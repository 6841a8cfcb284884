#include "capture/capture.h"

#include <stdlib.h>

struct capture *capture_repeat(const struct capture *capture, int64_t time,
                               struct capture_request request)
{
    struct capture *repeat = memcpy(xmalloc(sizeof(*repeat)), capture, sizeof(*repeat));
    repeat->time = time;
    repeat->method = CAPTURE_UNCHANGED;
    repeat->request = request;
    repeat->activity = capture->activity ? ACTIVITY_QUEUED : ACTIVITY_UNKNOWN;
    repeat->stack->sharers++;
    return repeat;
}

size_t capture_size(const struct capture *capture)
{
    const struct captured_stack *stack =
        capture->method == CAPTURE_UNCHANGED ? NULL : capture->stack;
    size_t size = sizeof(*capture) + (stack ? sizeof(*stack) : 0) +
                  (stack && stack->session ? sizeof(*stack->session) : 0);
    for (size_t i = 0; stack && i < STACK_PARTS; i++)
        size += stack->copy.parts[i].size;
    return size;
}

void capture_destroy(struct capture *capture)
{
    struct captured_stack *stack = capture ? capture->stack : NULL;
    if (stack && stack->sharers) {
        stack->sharers--;
    } else if (stack) {
        for (size_t i = 0; i < STACK_PARTS; i++)
            free(stack->copy.parts[i].bytes);
        free(stack->file);
        free(stack->kernel);
        free(stack->session);
        free(stack);
    }
    free(capture);
}
