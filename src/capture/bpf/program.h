/*
 * A BPF program, loaded and attached. Nothing is pinned, so the kernel drops all of it when pmp
 * ends, however that happens.
 */
#pragma once

#include "capture/bpf/shared.h"
#include "util/error.h"
#include "util/text.h"

#include <sys/types.h>

struct bpf_side {
    struct ledger *ledger;
    const unsigned char *pages;
    struct bpf_object *object;
    struct loaded *loaded;
};

/* Loads the program for cuts. Fails with the cause if this kernel, build or user cannot have it. It
 * needs the deinit anyway. */
bool bpf_side_init(struct bpf_side *side, bool times_wakers, struct error *error);
void bpf_side_deinit(struct bpf_side *side);

/* For another program that is built on copy.bpf.h, these two steps take the place of the init. */
bool bpf_side_open(struct bpf_side *side, const void *object, size_t size, struct error *error);
bool bpf_side_load(struct bpf_side *side, struct error *error);
/* The descriptor of one of its functions, and the memory of one of its arrays or NULL. */
int bpf_side_program(const struct bpf_side *side, const char *name);
void *bpf_side_map(const struct bpf_side *side, const char *name, size_t size);

/* Returns a descriptor that stands for all threads of `pid`, or if that is 0, for thread `tid`. */
int bpf_side_watch(const struct bpf_side *side, pid_t pid, pid_t tid);
/* Runs the iterator over those, and appends what it writes. */
void bpf_side_list(int watch, struct text *sightings);
void bpf_side_interrupt(const struct bpf_side *side, int cpu);

/* NULL takes the wishes back. */
void bpf_side_wish_for_thread(const struct bpf_side *side, pid_t tid, const struct wishes *wishes);
void bpf_side_wish_for_process(const struct bpf_side *side, pid_t pid,
                               const struct process_wishes *wishes);
/* The function that a return address of the kernel's is in. */
const char *bpf_side_name_address(const struct bpf_side *side, uint64_t address);
