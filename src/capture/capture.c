#include "capture/capture.h"

#include <stdlib.h>

size_t capture_size(const struct capture *capture)
{
    size_t size = sizeof(*capture) + (capture->stack ? sizeof(*capture->stack) : 0);
    for (size_t i = 0; capture->stack && i < STACK_PARTS; i++)
        size += capture->stack->copy.parts[i].size;
    return size;
}

void capture_destroy(struct capture *capture)
{
    struct captured_stack *stack = capture ? capture->stack : NULL;
    if (stack) {
        for (size_t i = 0; i < STACK_PARTS; i++)
            free(stack->copy.parts[i].bytes);
        free(stack->file);
        free(stack->kernel);
        free(stack);
    }
    free(capture);
}
