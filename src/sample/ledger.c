#include "sample/ledger.h"

#include "arch/syscalls.h"
#include "profile/derive.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const stop_policy_names[] = {
    [STOP_RUNNING] = "running", [STOP_EACH] = "each", [STOP_NONE] = "none"};

void ledger_init(struct ledger *ledger, const struct sample_settings *settings)
{
    *ledger = (struct ledger){.settings = settings, .profile = profile_create(settings->timeline)};
    sites_init(&ledger->sites);
    sockets_init(&ledger->sockets);
    intern_init(&ledger->globals, sizeof(uint32_t));
}

void ledger_deinit(struct ledger *ledger)
{
    profile_destroy(ledger->profile);
    sites_deinit(&ledger->sites);
    sockets_deinit(&ledger->sockets);
    intern_deinit(&ledger->globals);
    free(ledger->held_back.items);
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
                      long call, uint32_t wait, uint32_t node)
{
    struct tally tally = {.context = {.state = state, .wait = wait}, .node = node};
    if (call != NO_SYSTEM_CALL)
        tally.context.syscall = profile_add_string(ledger->profile, syscall_name(call));
    return add_tally(ledger, thread, tally);
}

uint32_t ledger_retally(struct ledger *ledger, const struct thread *thread, enum thread_state state,
                        uint32_t tally)
{
    struct tally changed = *profile_tally(ledger->profile, tally);
    changed.context.state = state;
    if (state == STATE_RUNNING)
        changed.context.wait = NO_WAIT;
    return add_tally(ledger, thread, changed);
}

void ledger_enter(struct ledger *ledger, const struct thread *thread, uint32_t tally)
{
    profile_add_sample(ledger->profile, tally, thread->now.streak, thread->meter.cpu);
}

bool ledger_has_sampled(const struct ledger *ledger, const struct thread *thread)
{
    return thread->now.round == ledger->round + 1;
}

static bool waits_on(const struct ledger *ledger, const struct thread *thread, uint32_t tally)
{
    if (!thread->counted || thread->now.round != ledger->round || !ledger->profile->rounds)
        return false;
    const struct tally *now = profile_tally(ledger->profile, tally);
    return now->context.state != STATE_RUNNING &&
           (tally == thread->now.tally ||
            now->node == profile_tally(ledger->profile, thread->now.tally)->node);
}

void ledger_count(struct ledger *ledger, struct thread *thread, uint32_t tally,
                  enum sample_source source, bool truncated)
{
    const struct profile *profile = ledger->profile;
    thread->now.streak = waits_on(ledger, thread, tally) ? thread->now.streak + 1 : 1;
    thread->now.round = ledger->round + 1;
    thread->now.tally = tally;
    if (source != SOURCE_REUSED)
        thread->now.owners.count = 0;
    uint32_t kind =
        ledger->settings->waits
            ? profile_wait(profile, profile_tally(profile, tally)->context.wait)->object.kind
            : WAIT_OTHER;
    if (wait_is_for_lock(kind) || kind == WAIT_JOIN)
        VEC_PUSH(ledger->held_back, thread);
    else
        ledger_enter(ledger, thread, tally);

    struct cost *cost = &ledger->cost;
    cost->samples++;
    cost->by_source[source]++;
    cost->truncated += truncated;
    cost->threads += !thread->counted;
    cost->processes += !thread->process->counted;
    thread->counted = thread->process->counted = true;
}

void ledger_note_program(struct ledger *ledger, struct space *space)
{
    char path[PATH_MAX];
    if (ledger->program_generation == space->generation ||
        procfs_readlink(path, "%d/exe", space->memory.tid))
        return;
    ledger->program_generation = space->generation;
    procfs_strip_deleted(path);
    AUTO_FREE struct text id = {0};
    text_add(&id, "");
    VEC_FOR (code, space->code)
        if (!id.length && strcmp(code->mapping->path, path) == 0 &&
            space_code(space, code->start) && code->module && code->module->image)
            build_id_format(&code->module->image->build_id, &id);
    ledger->run.executable = profile_add_clean(ledger->profile, basename(path));
    ledger->run.build_id = profile_add_string(ledger->profile, id.data);
}

void ledger_end_round(struct ledger *ledger, int64_t time)
{
    if (!ledger->run.started)
        ledger->run.started = time;
    profile_end_round(ledger->profile, time);
    ledger->cost.rounds++;
    ledger->round++;
}

static uint32_t spell_settings(const struct sample_settings *settings, struct profile *profile)
{
    AUTO_FREE struct text text = {0};
    text_printf(&text, "-n %" PRIu64 " -i %g --stop %s%s%s%s", settings->rounds,
                (double)settings->interval / SECOND, stop_policy_names[settings->stop],
                settings->no_jitter ? " --no-jitter" : "", settings->children ? " --children" : "",
                settings->kernel ? " -k" : "");
    if (settings->duration && !settings->recurs)
        text_printf(&text, " -d %.3g", (double)settings->duration / SECOND);
    if (settings->tids.count || settings->thread_pattern)
        text_add(&text, " (some threads only)");
    return profile_add_string(profile, text.data);
}

struct profile *ledger_name(struct ledger *ledger)
{
    const struct sample_settings *settings = ledger->settings;
    const struct cost *cost = &ledger->cost;
    struct profile *named = sites_name(&ledger->sites, ledger->profile, settings->lines);
    struct run run = derive_run(ledger->profile, ledger->run, named);
    run.settings = spell_settings(settings, named);
    run.lacks = (settings->keep_ids ? 0 : FACT_PIDS | FACT_TIDS | FACT_USAGE) |
                (settings->timeline ? 0 : FACT_ORDER) | (settings->waits ? 0 : FACT_WAITS) |
                (settings->usage ? 0 : FACT_USAGE);
    for (uint32_t id = 0; id < named->frames.count; id++)
        run.has_lines |= profile_frame(named, id)->file != NO_STRING;
    run.rounds = (int64_t)named->rounds;
    run.samples = (int64_t)named->samples;
    run.threads = (int64_t)cost->threads;
    run.elapsed = cost->elapsed;
    run.cpu_time = cost->cpu_time;
    run.reused = (int64_t)cost->by_source[SOURCE_REUSED];
    run.asleep = (int64_t)cost->by_source[SOURCE_ASLEEP];
    run.stopped = (int64_t)cost->by_source[SOURCE_STOPPED];
    run.truncated = (int64_t)cost->truncated;
    run.dropped_ticks = (int64_t)cost->dropped_ticks;
    run.pauses = (int64_t)cost->pauses;
    run.median_pause = cost_median_pause(cost);
    run.longest_pause = cost->longest_pause;
    VEC_PUSH(named->runs, run);
    return named;
}

void ledger_clear(struct ledger *ledger)
{
    profile_clear(ledger->profile);
    ledger->cost =
        (struct cost){.threads = ledger->cost.threads, .processes = ledger->cost.processes};
    ledger->run =
        (struct run){.executable = ledger->run.executable, .build_id = ledger->run.build_id};
}
