#include "sample/inspections.h"

#include <stdlib.h>

static void end_inspection(const struct inspected *inspected)
{
    if (inspected->inspection.state)
        inspected->inspector->destroy(inspected->inspection.state);
}

void inspections_deinit(struct inspections *self)
{
    VEC_FOR (inspected, self->list)
        end_inspection(inspected);
    free(self->list.items);
    free(self->shown.frames.items);
    free(self->tasks.items);
}

static uint32_t add_stack(const struct inspection *inspection, const struct walk *walk)
{
    return stack_interner_add(((struct inspections *)inspection->driver)->interner,
                              inspection->space, walk);
}

static bool is_current(const struct inspected *inspected, const struct process *process)
{
    return process && inspected->inspection.space == &process->space &&
           inspected->resets == process->space.resets;
}

static void begin_inspection(struct inspections *self, struct process *process,
                             const struct code *code)
{
    const struct sample_settings *settings = self->settings;
    const struct inspector *inspector = code->module->runtime->inspector;
    if (inspector->shows_tasks ? !settings->tasks
                               : settings->native_frames && !settings->capture.waits)
        return;
    VEC_FOR (inspected, self->list)
        if (inspected->inspector == inspector && inspected->inspection.pid == process->pid &&
            is_current(inspected, process))
            return;
    struct inspection inspection = {.pid = process->pid,
                                    .space = &process->space,
                                    .rules = self->rules,
                                    .dictionary = self->interner->dictionary,
                                    .wants_scripts = !settings->native_frames,
                                    .wants_tasks = settings->tasks,
                                    .wants_waits = settings->capture.waits,
                                    .wants_names = settings->capture.follow_names ||
                                                   settings->capture.thread_pattern,
                                    .add_stack = add_stack,
                                    .driver = self};
    const char *note = NULL;
    inspection.state = inspector->create(&inspection, code, &note);
    if (note)
        module_warn(code->module, "%s", note);
    VEC_PUSH(self->list, (struct inspected){inspection, inspector, process->space.resets});
}

const struct walk *inspections_read_thread(struct inspections *self, struct process *process,
                                           const struct capture *capture, const struct walk *walk)
{
    const struct module *last = NULL;
    VEC_FOR (frame, walk->frames) {
        const struct module *module = frame->code->module;
        if (module && module != last && module->runtime->inspector &&
            process->space.target->can_read_memory)
            begin_inspection(self, process, frame->code);
        last = module;
    }
    self->shown = (struct walk){.frames = self->shown.frames, .end = walk->end};
    self->shown.frames.count = 0;
    VEC_FOR (inspected, self->list) {
        inspected->inspection.round = self->round;
        if (inspected->inspection.pid == process->pid && inspected->inspection.state &&
            is_current(inspected, process) && inspected->inspector->read_thread &&
            !self->shown.frames.count)
            inspected->inspector->read_thread(&inspected->inspection, capture, walk, &self->shown);
    }
    return self->shown.frames.count ? &self->shown : walk;
}

void inspections_end_round(struct inspections *self, struct sample *samples,
                           struct sample_round *round)
{
    AUTO_FREE pid_list replaced = {0};
    size_t kept = 0;
    self->tasks.count = 0;
    VEC_FOR (inspected, self->list) {
        struct inspection *inspection = &inspected->inspection;
        const struct inspector *inspector = inspected->inspector;
        if (!is_current(inspected, self->capturer->ops->process(self->capturer, inspection->pid))) {
            end_inspection(inspected);
            continue;
        }
        inspection->round = self->round;
        if (inspection->state && inspector->end_round)
            inspector->end_round(inspection, samples, round->count);
        if (inspection->state && inspector->list_tasks &&
            inspector->list_tasks(inspection, samples, round->count, &self->tasks))
            VEC_PUSH(replaced, inspection->pid);
        self->list.items[kept++] = *inspected;
    }
    self->list.count = kept;
    self->round++;
    if (!replaced.count)
        return;
    for (size_t i = 0; i < round->count; i++)
        if (!pid_list_has(&replaced, samples[i].context.pid))
            VEC_PUSH(self->tasks, samples[i]);
    round->samples = self->tasks.items;
    round->count = self->tasks.count;
    round->ended_wait_count = round->delay_count = 0; /* those are of threads */
}
