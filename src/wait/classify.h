/* Works out what a sleeping thread waits for, from its system call and its process's memory. */
#pragma once

#include "capture/process.h"
#include "target/sockets.h"
#include "unwind/walk.h"
#include "wait/server_waits.h"

struct wait_classifier {
    struct profile *dictionary;
    struct intern globals; /* from a struct global to its name */
    server_states servers;
    struct sockets *sockets;
};

void wait_classifier_init(struct wait_classifier *classifier, struct profile *dictionary,
                          struct sockets *sockets);
void wait_classifier_deinit(struct wait_classifier *classifier);

/* Returns a wait with no holder. `call` is the original call, where the thread is now in
 * restart_syscall. */
uint32_t wait_classify(struct wait_classifier *classifier, struct process *process,
                       const struct capture *capture, const struct walk *walk, long call);
