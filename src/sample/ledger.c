#include "sample/ledger.h"

#include "target/syscalls.h"

#include <inttypes.h>
#include <stdlib.h>

void ledger_init(struct ledger *ledger, const struct sample_settings *settings)
{
    *ledger = (struct ledger){.settings = settings, .profile = profile_create(settings->timeline)};
    sites_init(&ledger->sites);
}

void ledger_deinit(struct ledger *ledger)
{
    profile_destroy(ledger->profile);
    sites_deinit(&ledger->sites);
    free(ledger->last.items);
}

uint32_t ledger_label(struct ledger *ledger, const char *label)
{
    return profile_add_node(ledger->profile, NO_NODE, profile_add_label(ledger->profile, label));
}

/* Named at once, as other code may have its address by the end of the run. */
static uint32_t add_jit_node(struct ledger *ledger, struct space *space, uint32_t parent,
                             const struct walk_frame *walked)
{
    const char *name = space_jit_name(space, walked->address);
    AUTO_FREE char *offset =
        name ? NULL : xasprintf("[jit]+0x%" PRIx64, walked->address - walked->code->start);
    ledger->cost.unnamed_jit |= !name;
    struct frame frame = {.address = ledger->settings->timeline ? walked->pc : 0,
                          .name = profile_add_string(ledger->profile, name ? name : offset)};
    return profile_add_node(ledger->profile, parent, profile_add_frame(ledger->profile, &frame));
}

static uint32_t add_node(struct ledger *ledger, size_t depth, uint32_t parent,
                         const struct walk_frame *walked)
{
    const struct code *code = walked->code;
    struct ledger_step step = {
        .site = {code->module, walked->address - code->bias, walked->function},
        .pc = ledger->settings->timeline ? walked->pc : 0,
        .parent = parent};
    while (ledger->last.count <= depth)
        VEC_PUSH(ledger->last, (struct ledger_step){0});
    struct ledger_step *last = &ledger->last.items[depth];
    if (memcmp(last, &step, offsetof(struct ledger_step, node)) != 0) {
        struct frame frame = {.address = step.pc, .site = sites_add(&ledger->sites, &step.site)};
        step.node =
            profile_add_node(ledger->profile, parent, profile_add_frame(ledger->profile, &frame));
        *last = step;
    }
    return last->node;
}

uint32_t ledger_stack(struct ledger *ledger, struct space *space, const struct walk *walk)
{
    uint32_t node = walk->end == WALK_ROOT ? NO_NODE : ledger_label(ledger, LABEL_TRUNCATED);
    for (size_t depth = 0; depth < walk->frames.count; depth++) {
        const struct walk_frame *frame = &walk->frames.items[walk->frames.count - 1 - depth];
        node = frame->code->module ? add_node(ledger, depth, node, frame)
                                   : add_jit_node(ledger, space, node, frame);
    }
    return node;
}

static uint32_t add_tally(struct ledger *ledger, const struct thread *thread, struct tally tally)
{
    if (ledger->settings->keep_ids) {
        tally.context.pid = thread->process->pid;
        tally.context.tid = thread->task.tid;
    }
    tally.context.process = profile_add_string(ledger->profile, thread->process->name);
    tally.context.name = profile_add_string(ledger->profile, thread->name);
    return profile_add_tally(ledger->profile, &tally);
}

uint32_t ledger_tally(struct ledger *ledger, const struct thread *thread, enum thread_state state,
                      long call, uint32_t node)
{
    struct tally tally = {.context.state = state, .node = node};
    if (call != TASK_NO_CALL)
        tally.context.syscall = profile_add_string(ledger->profile, syscall_name(call));
    return add_tally(ledger, thread, tally);
}

uint32_t ledger_retally(struct ledger *ledger, const struct thread *thread, enum thread_state state,
                        uint32_t tally)
{
    struct tally changed = *profile_tally(ledger->profile, tally);
    changed.context.state = state;
    return add_tally(ledger, thread, changed);
}

void ledger_count(struct ledger *ledger, struct thread *thread, uint32_t tally,
                  enum sample_source source, bool truncated)
{
    struct cost *cost = &ledger->cost;
    profile_add_samples(ledger->profile, tally, 1);
    cost->samples++;
    cost->by_source[source]++;
    cost->truncated += truncated;
    cost->threads += !thread->counted;
    cost->processes += !thread->process->counted;
    thread->counted = thread->process->counted = true;
}
