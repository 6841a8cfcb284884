/* The threads of one Java dump, which are held until it is known who has the locks that they want.
 */
#pragma once

#include "read/builder.h"

struct java_thread {
    struct context context;
    uint32_t node;
    struct object awaits;
    bool has_timeout;
    uint64_t key;    /* tells it from the others */
    uint64_t holder; /* the key of the one that has its lock, if the dump says that outright */
};

/* All zeros is an empty one. */
struct java_round {
    VEC(struct java_thread) threads;
    struct intern places; /* from a thread's key to its place, plus one */
    struct intern owners; /* from a lock's address to its thread's place, plus one */
};

/* The thread that is to be added next has that lock. */
void java_round_note_lock(struct java_round *round, uint64_t address);
/* Counts all as one round of the profile, and leaves it empty. */
void java_round_finish(struct java_round *round, struct builder *builder);
