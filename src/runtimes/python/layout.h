/* Where each version of CPython keeps what pmp reads. tests/python.test checks the rows against
 * that version's headers. */
#pragma once

#include "elf/image.h"

/* These are offsets. A member that the version lacks is 0. */
struct python_layout {
    unsigned minor;
    /* From 3.13, the table has the places of these seven in the list of offsets with which
     * _PyRuntime begins. */
    uint64_t interpreters;                  /* in _PyRuntime */
    uint64_t next_interpreter, threads;     /* in an interpreter */
    uint64_t gil;                           /* there too; before 3.12, in _PyRuntime */
    uint64_t next_thread, thread_id, frame; /* in a thread's state */
    uint64_t frame_in_c_frame, gil_holder;
    uint64_t back, code, instruction, entry, blocks, slots, values;        /* in a frame */
    uint64_t name, file, first_line, lines, bytecode, handlers, variables; /* in a code object */
    uint64_t shared_keys;                                                  /* in a class */
    uint64_t ascii; /* the size of a string's header */
};

/* `runtime` is the address of _PyRuntime in the target. Returns false if the version or the build
 * is unknown. */
bool python_find_layout(const struct image *image, const struct target *target, uint64_t runtime,
                        struct python_layout *layout);
