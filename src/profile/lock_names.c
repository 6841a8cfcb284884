#include "profile/lock_names.h"

#include <ctype.h>

enum { FRAMES_NEAR_WAIT = 10 };

/* As a word of its own: "clock" and "Block" have no lock in them. */
static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if (at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at) ||
            (at - name >= 2 && strncmp(at - 2, "rw", 2) == 0))
            return true;
    return false;
}

static bool speaks_of_lock(const char *name)
{
    /* A condition's own functions name the mutex that it has let go of. */
    return !strcasestr(name, "cond") &&
           (has_word(name, "lock") || has_word(name, "mutex") || has_word(name, "latch"));
}

void lock_names_note(struct profile *profile, struct context *context, const frame_list *stack)
{
    struct wait wait = *profile_wait(profile, context->wait);
    if (context->state != STATE_SLEEPING || wait_is_for_lock(wait.object.kind) ||
        wait_is_for_io(wait.object.kind))
        return;
    for (size_t i = stack->count, seen = 0; i-- > 0 && seen < FRAMES_NEAR_WAIT;) {
        const char *name = profile_frame_name(profile, stack->items[i]);
        bool is_kernel = ends_with(name, KERNEL_MARK);
        wait.object.like_lock |= !is_kernel && speaks_of_lock(name);
        seen += !is_kernel;
    }
    context->wait = profile_add_wait(profile, &wait);
}
