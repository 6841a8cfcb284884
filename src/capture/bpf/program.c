#include "capture/bpf/program.h"

#include "cut-bpf.h"
#include "util/intern.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define PAGES_SIZE ((size_t)ALL_PAGES * COPIED_PAGE)

struct loaded {
    VEC(struct bpf_link *) hooks;
    int lister, copier, namer;         /* programs */
    int thread_wishes, process_wishes; /* maps */
    struct intern kernel_names;        /* from an address to a char * */
};

int bpf_side_program(const struct bpf_side *side, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(side->object, name));
}

void *bpf_side_map(const struct bpf_side *side, const char *name, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_object__find_map_fd_by_name(side->object, name), 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static bool fail_to_load(int cause, struct error *error)
{
    if (cause == EPERM)
        return fail(
            error,
            "it is not permitted; it takes root, or CAP_BPF and CAP_PERFMON, on a kernel that is not locked down");
    if (access(KERNEL_TYPES, R_OK) < 0)
        return fail(error, "this kernel has no BTF (" KERNEL_TYPES ")");
    return fail(error, "the kernel refused the program (%s); it takes Linux 6.1 or later",
                strerror(cause));
}

bool bpf_side_open(struct bpf_side *side, const void *object, size_t size, struct error *error)
{
    *side = (struct bpf_side){.loaded = xcalloc(1, sizeof(*side->loaded))};
    intern_init(&side->loaded->kernel_names, sizeof(char *));
    libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pmp");
    side->object = bpf_object__open_mem(object, size, &options);
    return side->object || fail_to_load(errno, error);
}

bool bpf_side_load(struct bpf_side *side, struct error *error)
{
    struct loaded *loaded = side->loaded;
    if (bpf_object__load(side->object) < 0 ||
        !(side->ledger = bpf_side_map(side, "ledgers", sizeof(*side->ledger))) ||
        !(side->pages = bpf_side_map(side, "pages", PAGES_SIZE)))
        return fail_to_load(errno, error);
    loaded->thread_wishes = bpf_object__find_map_fd_by_name(side->object, "thread_wishes");
    loaded->process_wishes = bpf_object__find_map_fd_by_name(side->object, "process_wishes");

    struct bpf_program *program;
    bpf_object__for_each_program(program, side->object)
    {
        const char *section = bpf_program__section_name(program);
        if (!bpf_program__autoload(program) ||
            !(starts_with(section, "tp_btf/") || starts_with(section, "raw_tp/")))
            continue;
        struct bpf_link *hook = bpf_program__attach(program);
        if (!hook)
            return fail_to_load(errno, error);
        VEC_PUSH(loaded->hooks, hook);
    }
    return true;
}

/* An older kernel may take the program, and yet not limit its iterator to one thread. */
static bool can_watch(const struct bpf_side *side)
{
    AUTO_CLOSE int watch = bpf_side_watch(side, 0, INT32_MAX);
    AUTO_FREE struct text sightings = {0};
    side->ledger->control.bank = BANKS; /* nothing is to be copied */
    if (watch >= 0)
        bpf_side_list(watch, &sightings);
    return watch >= 0 && !sightings.length;
}

bool bpf_side_init(struct bpf_side *side, bool times_wakers, struct error *error)
{
    if (!bpf_side_open(side, cut_bpf, sizeof(cut_bpf) - 1, error))
        return false;
    struct bpf_program *program;
    bpf_object__for_each_program(program, side->object)
    {
        if (strstr(bpf_program__section_name(program), "timer_expire"))
            bpf_program__set_autoload(program, times_wakers);
    }
    if (!bpf_side_load(side, error))
        return false;
    side->loaded->lister = bpf_side_program(side, "list_thread");
    side->loaded->copier = bpf_side_program(side, "copy_running");
    side->loaded->namer = bpf_side_program(side, "name_address");
    return can_watch(side) || fail_to_load(EINVAL, error);
}

void bpf_side_deinit(struct bpf_side *side)
{
    VEC_FOR (hook, side->loaded->hooks)
        bpf_link__destroy(*hook);
    if (side->ledger)
        munmap(side->ledger, sizeof(*side->ledger));
    if (side->pages)
        munmap((void *)side->pages, PAGES_SIZE);
    bpf_object__close(side->object);
    for (uint32_t id = 0; id < side->loaded->kernel_names.count; id++)
        free(*(char **)intern_value(&side->loaded->kernel_names, id));
    intern_deinit(&side->loaded->kernel_names);
    free(side->loaded->hooks.items);
    free(side->loaded);
}

int bpf_side_watch(const struct bpf_side *side, pid_t pid, pid_t tid)
{
    union bpf_iter_link_info whom;
    memset(&whom, 0, sizeof(whom));
    whom.task.pid = (uint32_t)pid;
    whom.task.tid = (uint32_t)tid;
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &whom, .iter_info_len = sizeof(whom));
    return bpf_link_create(side->loaded->lister, 0, BPF_TRACE_ITER, &options);
}

void bpf_side_list(int watch, struct text *sightings)
{
    enum { PIECE = 32 << 10 };
    AUTO_CLOSE int fd = bpf_iter_create(watch);
    for (ssize_t got = fd >= 0; got > 0 || (got < 0 && errno == EAGAIN);) {
        sightings->data = grow(sightings->data, &sightings->capacity, sightings->length + PIECE, 1);
        got = read(fd, sightings->data + sightings->length, PIECE);
        sightings->length += (size_t)MAX(got, 0);
    }
}

void bpf_side_interrupt(const struct bpf_side *side, int cpu)
{
    LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (uint32_t)cpu);
    bpf_prog_test_run_opts(side->loaded->copier, &options);
}

static void set_entry(int map, pid_t id, const void *value)
{
    if (value)
        bpf_map_update_elem(map, &id, value, BPF_ANY);
    else
        bpf_map_delete_elem(map, &id);
}

void bpf_side_wish_for_thread(const struct bpf_side *side, pid_t tid, const struct wishes *wishes)
{
    set_entry(side->loaded->thread_wishes, tid, wishes);
}

void bpf_side_wish_for_process(const struct bpf_side *side, pid_t pid,
                               const struct process_wishes *wishes)
{
    set_entry(side->loaded->process_wishes, pid, wishes);
}

const char *bpf_side_name_address(const struct bpf_side *side, uint64_t address)
{
    char **name = intern_slot(&side->loaded->kernel_names, &address, sizeof(address), NULL);
    if (*name)
        return *name;
    struct control *control = &side->ledger->control;
    LIBBPF_OPTS(bpf_test_run_opts, options);
    control->kernel_address = address;
    *control->kernel_name = '\0';
    bpf_prog_test_run_opts(side->loaded->namer, &options);
    return *name = xstrdup(control->kernel_name);
}
