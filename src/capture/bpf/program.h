/*
 * The BPF program, loaded and attached. This is the only caller of libbpf. Nothing is pinned, so
 * the kernel drops all of it when pmp ends, however that happens.
 */
#pragma once

#include "capture/bpf/shared.h"
#include "util/error.h"
#include "util/text.h"

#include <sys/types.h>

struct bpf_side {
    struct ledger *ledger;
    const unsigned char *pages;
    struct loaded *loaded;
};

/* Fails with the cause if this kernel, build or user cannot have it. It needs the deinit anyway. */
bool bpf_side_init(struct bpf_side *side, bool times_wakers, struct error *error);
void bpf_side_deinit(struct bpf_side *side);

/* Returns a descriptor that stands for all threads of `pid`, or if that is 0, for thread `tid`. */
int bpf_side_watch(const struct bpf_side *side, pid_t pid, pid_t tid);
/* Runs the iterator over those, and appends what it writes. */
void bpf_side_list(int watch, struct text *sightings);
void bpf_side_interrupt(const struct bpf_side *side, int cpu);

/* NULL takes the wishes back. */
void bpf_side_wish_for_thread(const struct bpf_side *side, pid_t tid, const struct wishes *wishes);
void bpf_side_wish_for_process(const struct bpf_side *side, pid_t pid,
                               const struct process_wishes *wishes);
/* The function that a return address of the kernel's is in. It lasts until the next call. */
const char *bpf_side_name_address(const struct bpf_side *side, uint64_t address);
