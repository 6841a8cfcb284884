#include "capture/bpf/program.h"

#include "snapshot-bpf.h"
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
    int lister, copier, namer;            /* programs */
    int thread_requests, process_request; /* maps */
    struct intern kernel_names;           /* from an address to a char * */
};

int bpf_module_program(const struct bpf_module *bpf, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(bpf->object, name));
}

void *bpf_module_map(const struct bpf_module *bpf, const char *name, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_object__find_map_fd_by_name(bpf->object, name), 0);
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

bool bpf_module_open(struct bpf_module *bpf, const void *object, size_t size, struct error *error)
{
    *bpf = (struct bpf_module){.loaded = xcalloc(1, sizeof(*bpf->loaded))};
    intern_init(&bpf->loaded->kernel_names, sizeof(char *));
    libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pmp");
    bpf->object = bpf_object__open_mem(object, size, &options);
    return bpf->object || fail_to_load(errno, error);
}

bool bpf_module_load(struct bpf_module *bpf, struct error *error)
{
    struct loaded *loaded = bpf->loaded;
    if (bpf_object__load(bpf->object) < 0 ||
        !(bpf->shared = bpf_module_map(bpf, "shared_areas", sizeof(*bpf->shared))) ||
        !(bpf->pages = bpf_module_map(bpf, "pages", PAGES_SIZE)))
        return fail_to_load(errno, error);
    loaded->thread_requests = bpf_object__find_map_fd_by_name(bpf->object, "thread_requests");
    loaded->process_request = bpf_object__find_map_fd_by_name(bpf->object, "process_requests");

    struct bpf_program *program;
    bpf_object__for_each_program(program, bpf->object)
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
static bool can_watch(const struct bpf_module *bpf)
{
    AUTO_CLOSE int watch = bpf_module_watch(bpf, 0, INT32_MAX);
    AUTO_FREE struct text statuses = {0};
    bpf->shared->control.buffer = BUFFERS; /* nothing is to be copied */
    if (watch >= 0)
        bpf_module_list(watch, &statuses);
    return watch >= 0 && !statuses.length;
}

bool bpf_module_init(struct bpf_module *bpf, bool times_wakers, struct error *error)
{
    if (!bpf_module_open(bpf, snapshot_bpf, sizeof(snapshot_bpf) - 1, error))
        return false;
    struct bpf_program *program;
    bpf_object__for_each_program(program, bpf->object)
    {
        if (strstr(bpf_program__section_name(program), "timer_expire"))
            bpf_program__set_autoload(program, times_wakers);
    }
    if (!bpf_module_load(bpf, error))
        return false;
    bpf->loaded->lister = bpf_module_program(bpf, "list_thread");
    bpf->loaded->copier = bpf_module_program(bpf, "copy_running");
    bpf->loaded->namer = bpf_module_program(bpf, "name_address");
    return can_watch(bpf) || fail_to_load(EINVAL, error);
}

void bpf_module_deinit(struct bpf_module *bpf)
{
    VEC_FOR (hook, bpf->loaded->hooks)
        bpf_link__destroy(*hook);
    if (bpf->shared)
        munmap(bpf->shared, sizeof(*bpf->shared));
    if (bpf->pages)
        munmap((void *)bpf->pages, PAGES_SIZE);
    bpf_object__close(bpf->object);
    for (uint32_t id = 0; id < bpf->loaded->kernel_names.count; id++)
        free(*(char **)intern_value(&bpf->loaded->kernel_names, id));
    intern_deinit(&bpf->loaded->kernel_names);
    free(bpf->loaded->hooks.items);
    free(bpf->loaded);
}

int bpf_module_watch(const struct bpf_module *bpf, pid_t pid, pid_t tid)
{
    union bpf_iter_link_info whom;
    memset(&whom, 0, sizeof(whom));
    whom.task.pid = (uint32_t)pid;
    whom.task.tid = (uint32_t)tid;
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &whom, .iter_info_len = sizeof(whom));
    return bpf_link_create(bpf->loaded->lister, 0, BPF_TRACE_ITER, &options);
}

void bpf_module_list(int watch, struct text *statuses)
{
    enum { PIECE = 32 << 10 };
    AUTO_CLOSE int fd = bpf_iter_create(watch);
    for (ssize_t got = fd >= 0; got > 0 || (got < 0 && errno == EAGAIN);) {
        statuses->data = grow(statuses->data, &statuses->capacity, statuses->length + PIECE, 1);
        got = read(fd, statuses->data + statuses->length, PIECE);
        statuses->length += (size_t)MAX(got, 0);
    }
}

void bpf_module_interrupt(const struct bpf_module *bpf, int cpu)
{
    LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (uint32_t)cpu);
    bpf_prog_test_run_opts(bpf->loaded->copier, &options);
}

static void set_entry(int map, pid_t id, const void *value)
{
    if (value)
        bpf_map_update_elem(map, &id, value, BPF_ANY);
    else
        bpf_map_delete_elem(map, &id);
}

void bpf_module_request_for_thread(const struct bpf_module *bpf, pid_t tid,
                                   const struct page_request *request)
{
    set_entry(bpf->loaded->thread_requests, tid, request);
}

void bpf_module_request_for_process(const struct bpf_module *bpf, pid_t pid,
                                    const struct process_request *request)
{
    set_entry(bpf->loaded->process_request, pid, request);
}

const char *bpf_module_name_address(const struct bpf_module *bpf, uint64_t address)
{
    char **name = intern_slot(&bpf->loaded->kernel_names, &address, sizeof(address), NULL);
    if (*name)
        return *name;
    struct control *control = &bpf->shared->control;
    LIBBPF_OPTS(bpf_test_run_opts, options);
    control->kernel_address = address;
    *control->kernel_name = '\0';
    bpf_prog_test_run_opts(bpf->loaded->namer, &options);
    return *name = xstrdup(control->kernel_name);
}
