#include "sample/stack_interner.h"

#include <inttypes.h>
#include <stdlib.h>

static uint32_t add_frame(struct stack_interner *interner, uint32_t parent,
                          const struct frame *frame)
{
    return profile_add_node(interner->dictionary, parent,
                            profile_add_frame(interner->dictionary, frame));
}

uint32_t stack_interner_add_label(struct stack_interner *interner, const char *label)
{
    return profile_add_node(interner->dictionary, NO_NODE,
                            profile_add_label(interner->dictionary, label));
}

/* A JIT frame is named at once, as other code may have its address by the end of the run. */
static uint32_t add_jit_frame(struct stack_interner *interner, struct space *space, uint32_t parent,
                              const struct walk_frame *walked)
{
    const char *name = space_jit_name(space, walked->address);
    AUTO_FREE char *offset =
        name ? NULL : xasprintf("[jit]+0x%" PRIx64, walked->address - walked->code->start);
    interner->met_nameless_jit |= !name;
    return add_frame(
        interner, parent,
        &(struct frame){.address = interner->keeps_addresses ? walked->pc : 0,
                        .name = profile_add_string(interner->dictionary, name ? name : offset)});
}

static uint32_t add_module_frame(struct stack_interner *interner, size_t depth, uint32_t parent,
                                 const struct walk_frame *walked)
{
    const struct module *module = walked->code->module;
    struct interned_step step = {.module = module,
                                 .offset = walked->address - walked->code->bias,
                                 .function = walked->function,
                                 .address = interner->keeps_addresses ? walked->pc : 0,
                                 .parent = parent};
    while (interner->last.count <= depth)
        VEC_PUSH(interner->last, (struct interned_step){0});
    struct interned_step *last = &interner->last.items[depth];
    if (memcmp(last, &step, offsetof(struct interned_step, node)) != 0) {
        struct frame frame = {.address = step.address,
                              .offset = step.offset,
                              .function = step.function,
                              .module = profile_add_string(interner->dictionary, module->path),
                              .build_id =
                                  profile_add_string(interner->dictionary, module->identity)};
        step.node = add_frame(interner, parent, &frame);
        *last = step;
    }
    return last->node;
}

uint32_t stack_interner_add(struct stack_interner *interner, struct space *space,
                            const struct walk *walk)
{
    uint32_t node =
        walk->end == WALK_ROOT ? NO_NODE : stack_interner_add_label(interner, LABEL_TRUNCATED);
    for (size_t depth = 0; depth < walk->frames.count; depth++) {
        const struct walk_frame *frame = &walk->frames.items[walk->frames.count - 1 - depth];
        node = frame->entered ? profile_add_node(interner->dictionary, node, frame->entered - 1)
               : frame->code->module ? add_module_frame(interner, depth, node, frame)
                                     : add_jit_frame(interner, space, node, frame);
        if (frame->has_bad_call) {
            AUTO_FREE char *label = xasprintf("[no code at 0x%" PRIx64 "]", frame->bad_callee);
            node = profile_add_node(interner->dictionary, node,
                                    profile_add_label(interner->dictionary, label));
        }
    }
    return node;
}

uint32_t stack_interner_add_kernel(struct stack_interner *interner, const char *stack,
                                   uint32_t node)
{
    struct profile *dictionary = interner->dictionary;
    AUTO_FREE char *lines = xstrdup(stack);
    /* A line is "[<0>] futex_wait+0x6a/0xa0", or just a name. The last is the outermost. */
    for (char *end = strchr(lines, '\0'); end;) {
        *end = '\0';
        end = strrchr(lines, '\n');
        char *name = end ? end + 1 : lines;
        if (*name == '[' && strchr(name, ' '))
            name = strchr(name, ' ') + 1;
        name[strcspn(name, "+ ")] = '\0';
        if (*name && !starts_with(name, "0x"))
            node = add_frame(interner, node,
                             &(struct frame){.name = profile_add_string(dictionary, name),
                                             .module = profile_add_string(dictionary, "[kernel]"),
                                             .flags = FRAME_KERNEL});
    }
    return node;
}
