/* The BPF program that times calls, and what it has counted. */
#pragma once

#include "capture/bpf/program.h"
#include "timing/shared.h"

struct timer {
    struct bpf_module bpf;
    struct timer_control *control;
    int program;
    bool has_sets; /* the kernel takes many probes at once, which is much quicker to undo */
};

/* Fails with the cause if this kernel or user cannot have it. It needs the deinit anyway. */
bool timer_init(struct timer *timer, size_t functions, struct error *error);
void timer_deinit(struct timer *timer);

/* The program counts the forks of these processes, and notes their execs. */
void timer_add_target(const struct timer *timer, pid_t pid);
void timer_remove_target(const struct timer *timer, pid_t pid);
/* Whether the process has called exec from another thread than its main one since it was added. */
bool timer_saw_thread_exec(const struct timer *timer, pid_t pid);

/* These two are added up over the CPUs. */
void timer_read_sums(const struct timer *timer, uint32_t function, struct call_sums *sums);
struct spending timer_read_spending(const struct timer *timer);

/* Each calls `visit` for every entry of its table. The second leaves out a runtime's tasks. */
void timer_visit_frames(const struct timer *timer,
                        void (*visit)(void *arg, const struct frame_key *key,
                                      const struct open_frame *frame),
                        void *arg);
void timer_visit_threads(const struct timer *timer,
                         void (*visit)(void *arg, const struct strand *strand), void *arg);
bool timer_find_frame(const struct timer *timer, const struct frame_key *key,
                      struct open_frame *frame);

/* The probes of one file in one process. */
struct probe_set {
    int file;
    pid_t pid, tid; /* the process, and any thread of it that lives */
    VEC(uint64_t) offsets;
    VEC(uint64_t) cookies;
};
typedef VEC(int) link_list;

/* Places them in order, and adds descriptors that keep them there. Returns 0 or a negative errno.
 */
int timer_attach(const struct timer *timer, const struct probe_set *set, link_list *links);
/* Takes those probes off, and empties the list. */
void timer_detach(link_list *links);
