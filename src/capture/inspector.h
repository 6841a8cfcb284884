/*
 * How a runtime reads what native stacks do not show: a script's frames, or tasks that have no
 * thread. The process runs on meanwhile. So a hook checks what it reads, bounds its loops, and
 * leaves out what it is not sure of.
 */
#pragma once

#include "capture/capture.h"
#include "unwind/walk.h"

/* One process that has the runtime, in one round. */
struct inspection {
    void *state; /* from `create` */
    pid_t pid;
    struct space *space;
    struct rules *rules;
    struct profile *dictionary;
    uint64_t round;
    bool wants_scripts, wants_tasks, wants_waits, wants_names;
    /* Enters a stack into the dictionary, and returns its node. */
    uint32_t (*add_stack)(const struct inspection *inspection, const struct walk *walk);
    void *driver;
};

typedef VEC(struct sample) sample_list;

/* Only `create` and `destroy` are needed. */
struct inspector {
    bool shows_tasks; /* and nothing else, so it is not asked unless those are wanted */
    /* `code` is a piece of the runtime's module. Returns NULL, with a note for the user, if the
     * version is unknown. */
    void *(*create)(const struct inspection *inspection, const struct code *code,
                    const char **note);
    void (*destroy)(void *state);

    /* Sees each new stack of a thread. To have other frames shown, it fills `shown`, which is
     * empty. */
    void (*read_thread)(const struct inspection *inspection, const struct capture *capture,
                        const struct walk *walk, struct walk *shown);
    /* At the end of a round, it may change the waits and names of the process's samples, among all
     * that there are. */
    void (*end_round)(const struct inspection *inspection, struct sample *samples, size_t count);
    /* After that, it appends the samples that are to take their place. Returns false to leave them
     * as they are. */
    bool (*list_tasks)(const struct inspection *inspection, const struct sample *samples,
                       size_t count, sample_list *tasks);
};
