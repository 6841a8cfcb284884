#include "timing/probes.h"

#include "arch/instruction.h"
#include "util/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What the kernel gives for an instruction that it cannot probe. */
enum { KERNEL_ENOTSUPP = 524 };

static void probe_set_deinit(struct probe_set *set)
{
    free(set->offsets.items);
    free(set->cookies.items);
}

static bool explain(int cause, const char *path, struct error *error)
{
    if (cause == -EPERM || cause == -EACCES)
        return fail(
            error,
            "cannot place probes: it is not permitted; on this kernel it takes root, or CAP_SYS_ADMIN");
    if (cause == -ENOSYS || cause == -EOPNOTSUPP)
        return fail(error, "cannot place probes: this kernel was built without uprobes");
    return fail(error, "cannot place probes in %s: %s", path,
                cause == -KERNEL_ENOTSUPP
                    ? "the kernel cannot probe an instruction at a function's entry or exit"
                    : strerror(-cause));
}

static int open_file(const struct target *target, const struct mapping *mapping)
{
    struct file_offer offer;
    for (unsigned place = 0; target->ops->offer_file(target, mapping, place, &offer); place++) {
        if (offer.is_proven)
            return offer.fd;
        close_descriptor(&offer.fd);
    }
    return -1;
}

static uint64_t file_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->offset;
}

/* The least of a few tries, as the others were disturbed. */
static uint16_t measure(bool is_stepped)
{
    enum { TRIES = 8, CALLS = 16 };
    int64_t least = UINT16_MAX;
    for (int i = 0; i < TRIES; i++) {
        int64_t began = clock_now();
        for (int j = 0; j < CALLS; j++)
            is_stepped ? cpu_stepped_sample() : cpu_emulated_sample();
        int64_t each = (clock_now() - began) / CALLS;
        least = MIN(least, each);
    }
    return (uint16_t)least;
}

bool probes_init(struct probes *probes, struct timer *timer, unsigned function, struct error *error)
{
    *probes = (struct probes){.timer = timer};
    intern_init(&probes->files, sizeof(struct probe_set));
    CLEANUP(maps_deinit) struct maps maps = {0};
    maps_read(&maps, getpid(), getpid());
    const struct mapping *own = maps_find(&maps, (uintptr_t)cpu_emulated_sample);
    AUTO_CLOSE int file = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    if (!own || file < 0)
        return fail(error, "cannot find pmp's own program, on which a probe's cost is measured");

    union site site = {.enters = (uint8_t)function};
    uint64_t cookies[] = {site.cookie, site.cookie},
             offsets[] = {file_offset(own, (uintptr_t)cpu_emulated_sample),
                          file_offset(own, (uintptr_t)cpu_stepped_sample)};
    struct probe_set set = {file, getpid(), getpid(), {offsets, 2, 0}, {cookies, 2, 0}};
    int cause = timer_attach(timer, &set, &probes->spent);
    if (cause)
        return explain(cause, "pmp itself", error);
    timer->control->is_on = true;
    probes->emulated_cost = measure(false);
    probes->stepped_cost = measure(true);
    timer->control->is_on = false;
    return true;
}

void probes_deinit(struct probes *probes)
{
    probes_drop_all(probes);
    probes_take_off(probes);
    for (uint32_t id = 0; id < probes->files.count; id++) {
        struct probe_set *set = intern_value(&probes->files, id);
        close_descriptor(&set->file);
        probe_set_deinit(set);
    }
    intern_deinit(&probes->files);
    free(probes->processes.items);
}

/* What has been placed in that code's file, in any process. */
static struct probe_set *placed_in(struct probes *probes, const struct target *target,
                                   const struct code *code)
{
    bool added;
    struct probe_set *set =
        intern_slot(&probes->files, &code->module, sizeof(struct module *), &added);
    if (added || set->file < 0)
        *set = (struct probe_set){
            .file = open_file(target, code->mapping), .pid = getpid(), .tid = getpid()};
    return set;
}

static void note_offset(struct probe_set *all, uint64_t offset)
{
    if (VEC_FIND(all->offsets, offset))
        return;
    size_t place = VEC_COUNT_UP_TO(all->offsets, offset);
    VEC_INSERT(all->offsets, place, offset);
    VEC_PUSH(all->cookies, 0);
}

/* The kernel says nothing if it passes a mapping over, as it does one that is writable. */
static bool is_in_place(const struct live_process *process, uint64_t address)
{
    return !target_differs(&process->live.target, address, &(uint32_t){CPU_TRAP}, CPU_TRAP_SIZE);
}

/* Those from `first` up to `end` are in one piece of code, and all near or all far. */
static bool place_set(struct probes *probes, struct live_process *process,
                      const struct probe *first, const struct probe *end, link_list *links,
                      struct error *error)
{
    const struct code *code = first->code;
    struct probe_set *all = placed_in(probes, &process->live.target, code);
    if (all->file < 0)
        return fail(error, "cannot place probes in %s: the file cannot be opened",
                    code->module->path);
    CLEANUP(probe_set_deinit)
    struct probe_set set = {
        .file = all->file, .pid = process->process.pid, .tid = process->live.memory.tid};
    for (const struct probe *probe = first; probe < end; probe++) {
        union site site = probe->site;
        site.cost = probe->is_stepped ? probes->stepped_cost : probes->emulated_cost;
        VEC_PUSH(set.offsets, file_offset(code->mapping, probe->address));
        VEC_PUSH(set.cookies, probe->only_patches ? 0 : site.cookie);
        note_offset(all, file_offset(code->mapping, probe->address));
    }
    int cause = timer_attach(probes->timer, &set, links);
    if (cause)
        return explain(cause, code->module->path, error);
    return is_in_place(process, first->address) ||
           fail(
               error,
               "the kernel placed no probe in %s; its code may be writable, or the main thread may have ended",
               code->module->path);
}

/* Exits come first, so that no call is seen to begin and then not to end. */
static int compare_probes(const void *left, const void *right)
{
    const struct probe *a = left, *b = right;
    int order = COMPARE(a->site.owner != 0, b->site.owner != 0);
    order = order ? order : COMPARE(a->code->start, b->code->start);
    return order ? order : COMPARE(a->site.enters, b->site.enters);
}

static void keep_new(struct probed_process *probed, probe_list *plan)
{
    size_t kept = 0;
    VEC_FOR (probe, *plan) {
        uint64_t key[] = {(uintptr_t)probe->code->module, probe->address - probe->code->bias};
        bool is_new;
        unsigned *placed_after = intern_slot(&probed->placed, key, sizeof(key), &is_new);
        probe->only_patches = !is_new;
        if (is_new || *placed_after != probed->thread_execs)
            plan->items[kept++] = *probe;
        *placed_after = probed->thread_execs;
    }
    plan->count = kept;
}

static struct probed_process *find_process(const struct probes *probes, pid_t pid)
{
    VEC_FOR (process, probes->processes)
        if (process->pid == pid)
            return process;
    return NULL;
}

bool probes_place(struct probes *probes, struct live_process *process, probe_list *plan,
                  struct error *error)
{
    pid_t pid = process->process.pid;
    struct probed_process *probed = find_process(probes, pid);
    if (!probed) {
        VEC_PUSH(probes->processes, (struct probed_process){.pid = pid});
        probed = find_process(probes, pid);
        intern_init(&probed->placed, sizeof(unsigned));
    }
    keep_new(probed, plan);
    VEC_SORT(*plan, compare_probes);
    const struct probe *last = plan->items + plan->count;
    for (const struct probe *first = plan->items, *end = first; first < last; first = end) {
        bool is_far = !first->site.owner;
        while (end < last && end->code == first->code && !end->site.owner == is_far)
            end++;
        if ((!is_far || probes->timer->control->follows_jumps) &&
            !place_set(probes, process, first, end, is_far ? &probed->far : &probed->near, error))
            return false;
    }
    return true;
}

static void drop(struct probes *probes, link_list *links)
{
    VEC_FOR (link, *links)
        VEC_PUSH(probes->spent, *link);
    free(links->items);
    *links = (link_list){0};
}

void probes_drop_process(struct probes *probes, pid_t pid)
{
    struct probed_process *process = find_process(probes, pid);
    if (!process)
        return;
    drop(probes, &process->far);
    drop(probes, &process->near);
    intern_deinit(&process->placed);
    *process = probes->processes.items[--probes->processes.count];
}

/*
 * The kernel ties probes to the main thread, and patches the new program after each of its execs.
 * An exec from another thread ends the main one, and then nothing is patched. Single probes have
 * ended with their thread. A set still counts the hits of all threads, and to take it off takes a
 * tenth of a second in which calls are missed. So it stays, and a second set only patches the code.
 */
void probes_note_thread_exec(struct probes *probes, pid_t pid)
{
    struct probed_process *process = find_process(probes, pid);
    if (process && probes->timer->has_sets) {
        process->thread_execs++;
    } else {
        probes_drop_process(probes, pid);
        probes_take_off(probes);
    }
}

void probes_drop_far(struct probes *probes)
{
    probes->timer->control->follows_jumps = false;
    VEC_FOR (process, probes->processes)
        drop(probes, &process->far);
}

void probes_drop_all(struct probes *probes)
{
    while (probes->processes.count)
        probes_drop_process(probes, probes->processes.items[0].pid);
}

void probes_take_off(struct probes *probes)
{
    timer_detach(&probes->spent);
}

/*
 * As a probe is taken off, the kernel restores each process that no other probe there is for. So
 * probes that do nothing are put in pmp itself, and taken off. A single probe needs none of this:
 * it takes itself out of a child at its first hit.
 */
void probes_sweep(struct probes *probes)
{
    for (uint32_t id = 0; probes->timer->has_sets && id < probes->files.count; id++)
        timer_attach(probes->timer, intern_value(&probes->files, id), &probes->spent);
    probes_take_off(probes);
}
