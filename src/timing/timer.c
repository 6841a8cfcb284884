#include "timing/timer.h"

#include "timer-bpf.h"
#include "util/file.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UPROBE_TYPE "/sys/bus/event_source/devices/uprobe/type"

/* BPF_TRACE_UPROBE_MULTI and its request, which are newer than the headers that pmp builds with. */
enum { ATTACH_SET = 48 };
struct set_request {
    uint32_t program, target, type, link_flags;
    uint64_t path, offsets, counters, cookies;
    uint32_t count, flags, pid, unused;
};

static int attach_set(int program, const char *path, const struct probe_set *set)
{
    struct set_request request = {.program = (uint32_t)program,
                                  .type = ATTACH_SET,
                                  .path = (uintptr_t)path,
                                  .offsets = (uintptr_t)set->offsets.items,
                                  .cookies = (uintptr_t)set->cookies.items,
                                  .count = (uint32_t)set->offsets.count,
                                  .pid = (uint32_t)set->pid};
    int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
    return link < 0 ? -errno : link;
}

/* The first kernels that had sets saw only one thread of a process. Its mending also refused -1. */
static bool has_sound_sets(int program)
{
    struct probe_set set = {.offsets = {&(uint64_t){0}, 1, 0}};
    if (attach_set(program, "/", &set) != -EBADF)
        return false;
    set.pid = -1;
    return attach_set(program, "/", &set) == -EINVAL;
}

static int table(const struct timer *timer, const char *name)
{
    return bpf_object__find_map_fd_by_name(timer->bpf.object, name);
}

bool timer_init(struct timer *timer, size_t functions, struct error *error)
{
    *timer = (struct timer){0};
    struct bpf_module *bpf = &timer->bpf;
    if (!bpf_module_open(bpf, timer_bpf, sizeof(timer_bpf) - 1, error))
        return false;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->object, "sums"),
                             (uint32_t)functions + 2);
    bpf_program__set_expected_attach_type(
        bpf_object__find_program_by_name(bpf->object, "hit_in_set"),
        (enum bpf_attach_type)ATTACH_SET);
    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (!bpf_module_load(bpf, error))
        return false;
    if (!(timer->control = bpf_module_map(bpf, "controls", sizeof(*timer->control))) ||
        bpf_prog_test_run_opts(bpf_module_program(bpf, "tell_level"), &run) < 0)
        return fail(error, "the kernel refused the program (%s)", strerror(errno));
    timer->control->level = run.retval;
    timer->control->follows_jumps = true;
    timer->has_sets = has_sound_sets(bpf_module_program(bpf, "hit_in_set"));
    timer->program = bpf_module_program(bpf, timer->has_sets ? "hit_in_set" : "hit_single");
    return true;
}

void timer_deinit(struct timer *timer)
{
    if (timer->control)
        munmap(timer->control, sizeof(*timer->control));
    bpf_module_deinit(&timer->bpf);
}

void timer_add_target(const struct timer *timer, pid_t pid)
{
    bpf_map_update_elem(table(timer, "targets"), &pid, &(uint32_t){false}, BPF_ANY);
}

void timer_remove_target(const struct timer *timer, pid_t pid)
{
    bpf_map_delete_elem(table(timer, "targets"), &pid);
}

bool timer_saw_thread_exec(const struct timer *timer, pid_t pid)
{
    uint32_t answer;
    return bpf_map_lookup_elem(table(timer, "targets"), &pid, &answer) == 0 && answer;
}

/* Returns an entry's value on each CPU. */
static void *read_each(const struct timer *timer, const char *name, uint32_t key, size_t size,
                       size_t *cpus)
{
    *cpus = (size_t)MAX(libbpf_num_possible_cpus(), 1);
    void *values = xcalloc(*cpus, size);
    bpf_map_lookup_elem(table(timer, name), &key, values);
    return values;
}

void timer_read_sums(const struct timer *timer, uint32_t function, struct call_sums *sums)
{
    size_t cpus;
    AUTO_FREE struct call_sums *each = read_each(timer, "sums", function, sizeof(*sums), &cpus);
    *sums = (struct call_sums){0};
    for (const struct call_sums *one = each; one < each + cpus; one++) {
        sums->begun += one->begun;
        sums->unmatched += one->unmatched;
        sums->overflowed += one->overflowed;
        sums->slow += one->slow;
        sums->cut_short += one->cut_short;
        sums->sum += one->sum;
        sums->total += one->total;
        sums->exclusive += one->exclusive;
        sums->longest = MAX(sums->longest, one->longest);
        for (size_t i = 0; i < TIME_BUCKETS; i++)
            sums->buckets[i] += one->buckets[i];
    }
}

struct spending timer_read_spending(const struct timer *timer)
{
    size_t cpus;
    struct spending sum = {0};
    AUTO_FREE struct spending *each = read_each(timer, "spendings", 0, sizeof(sum), &cpus);
    for (size_t i = 0; i < cpus; i++)
        sum = (struct spending){sum.all + each[i].all, sum.wasted + each[i].wasted};
    return sum;
}

/* A walk by batches keeps its place in a table that changes. */
struct batch {
    bool has_begun, has_ended;
    uint32_t place, count;
};
enum { BATCH = 128 };

static bool read_batch(int map, struct batch *batch, void *keys, void *values)
{
    if (batch->has_ended)
        return false;
    batch->count = BATCH;
    int result = bpf_map_lookup_batch(map, batch->has_begun ? &batch->place : NULL, &batch->place,
                                      keys, values, &batch->count, NULL);
    batch->has_begun = true;
    batch->has_ended = result < 0;
    return result == 0 || result == -ENOENT;
}

void timer_visit_frames(const struct timer *timer,
                        void (*visit)(void *arg, const struct frame_key *key,
                                      const struct open_frame *frame),
                        void *arg)
{
    struct frame_key keys[BATCH];
    struct open_frame frames[BATCH];
    for (struct batch batch = {0}; read_batch(table(timer, "frames"), &batch, keys, frames);)
        for (uint32_t i = 0; i < batch.count; i++)
            visit(arg, &keys[i], &frames[i]);
}

void timer_visit_threads(const struct timer *timer,
                         void (*visit)(void *arg, const struct strand *strand), void *arg)
{
    struct strand_key keys[BATCH];
    struct strand strands[BATCH];
    for (struct batch batch = {0}; read_batch(table(timer, "strands"), &batch, keys, strands);)
        for (uint32_t i = 0; i < batch.count; i++)
            if (!keys[i].task)
                visit(arg, &strands[i]);
}

bool timer_find_frame(const struct timer *timer, const struct frame_key *key,
                      struct open_frame *frame)
{
    return bpf_map_lookup_elem(table(timer, "frames"), key, frame) == 0;
}

static int attach_single(int program, const char *path, const struct probe_set *set, size_t index)
{
    char type[16] = "";
    AUTO_CLOSE int source = open(UPROBE_TYPE, O_RDONLY | O_CLOEXEC);
    if (source < 0 || read(source, type, sizeof(type) - 1) <= 0)
        return -ENOSYS;
    struct perf_event_attr wanted = {.size = sizeof(wanted),
                                     .type = (uint32_t)strtoul(type, NULL, 10),
                                     .uprobe_path = (uintptr_t)path,
                                     .probe_offset = set->offsets.items[index]};
    AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &wanted, set->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = set->cookies.items[index]);
    return event < 0 ? -errno : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

int timer_attach(const struct timer *timer, const struct probe_set *set, link_list *links)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", set->file);
    for (size_t i = 0; i < (timer->has_sets ? 1 : set->offsets.count); i++) {
        int link = timer->has_sets ? attach_set(timer->program, path, set)
                                   : attach_single(timer->program, path, set, i);
        if (link < 0)
            return link;
        VEC_PUSH(*links, link);
    }
    return 0;
}

struct closing {
    const link_list *links;
    atomic_size_t next;
};

static void *close_links(void *arg)
{
    struct closing *closing = arg;
    for (size_t i; (i = closing->next++) < closing->links->count;)
        close(closing->links->items[closing->links->count - 1 - i]);
    return NULL;
}

/* Each closing waits some tens of milliseconds for the kernel, so several are done at once. */
void timer_detach(link_list *links)
{
    pthread_t helpers[32];
    size_t count = 0;
    struct closing closing = {.links = links};
    while (count + 1 < MIN(links->count, COUNT_OF(helpers)) &&
           pthread_create(&helpers[count], NULL, close_links, &closing) == 0)
        count++;
    close_links(&closing);
    while (count)
        pthread_join(helpers[--count], NULL);
    free(links->items);
    *links = (link_list){0};
}
