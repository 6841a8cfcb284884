#include "sample/kernel.h"

#include <errno.h>

enum { LONGEST_STACK = 8192 };

void kernel_inspect(struct capture *capture)
{
    struct thread *thread = capture->thread;
    char text[LONGEST_STACK];
    bool *hidden = &thread->process->kernel_stacks_hidden;
    int error = *hidden ? -EACCES : task_read_text(&thread->task, "stack", text, sizeof(text));
    *hidden = error && error != -ESRCH;
    if (*hidden)
        error = task_read_text(&thread->task, "wchan", text, sizeof(text));
    if (!error && *text != '0')
        capture->kernel = xstrdup(text);
}

uint32_t kernel_add_frames(struct ledger *ledger, struct capture *capture, uint32_t node)
{
    struct profile *profile = ledger->profile;
    AUTO_FREE frame_list frames = {0};
    /* A line is "[<0>] futex_wait+0x6a/0xa0", or just a name. */
    char *rest = capture->kernel;
    for (char *name; (name = strsep(&rest, "\n"));) {
        if (*name == '[' && strchr(name, ' '))
            name = strchr(name, ' ') + 1;
        name[strcspn(name, "+ ")] = '\0';
        if (!*name || starts_with(name, "0x"))
            continue;
        struct frame frame = {.name = profile_add_string(profile, name),
                              .module = profile_add_string(profile, "[kernel]"),
                              .flags = FRAME_KERNEL};
        VEC_PUSH(frames, profile_add_frame(profile, &frame));
    }
    ledger->run.has_kernel |= frames.count > 0;
    while (frames.count)
        node = profile_add_node(profile, node, frames.items[--frames.count]);
    return node;
}
