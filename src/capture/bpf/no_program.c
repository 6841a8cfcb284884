/* Stands in for program.c in a build without libbpf or clang. As the first fails, no other is
 * called. */
#include "capture/bpf/program.h"

bool bpf_side_init(struct bpf_side *side, bool times_wakers, struct error *error)
{
    (void)side, (void)times_wakers;
    return fail(error, "this pmp was built without libbpf or clang");
}

void bpf_side_deinit(struct bpf_side *side)
{
    (void)side;
}

int bpf_side_watch(const struct bpf_side *side, pid_t pid, pid_t tid)
{
    (void)side, (void)pid, (void)tid;
    return -1;
}

void bpf_side_list(int watch, struct text *sightings)
{
    (void)watch, (void)sightings;
}

void bpf_side_interrupt(const struct bpf_side *side, int cpu)
{
    (void)side, (void)cpu;
}

void bpf_side_wish_for_thread(const struct bpf_side *side, pid_t tid, const struct wishes *wishes)
{
    (void)side, (void)tid, (void)wishes;
}

void bpf_side_wish_for_process(const struct bpf_side *side, pid_t pid,
                               const struct process_wishes *wishes)
{
    (void)side, (void)pid, (void)wishes;
}

const char *bpf_side_name_address(const struct bpf_side *side, uint64_t address)
{
    (void)side, (void)address;
    return "";
}
