/*
 * Where a Go program keeps its goroutines. Even a stripped one has what this takes, so there is no
 * table of versions. The type descriptor of runtime.g gives the offsets of its fields. The list of
 * all goroutines and the names of the reasons to wait are known by their shapes.
 */
#pragma once

#include "symbol/space.h"

/* These offsets in a goroutine's record have never changed. */
enum {
    GO_STACK_LOW = 0,
    GO_STACK_HIGH = 8,
    GO_SAVED_SP = 56,
    GO_SAVED_PC = 64,
    GO_SAVED_SELF = 72,
    GO_LARGEST_RECORD = 512
};
enum { GO_MOST_GOROUTINES = 1 << 22, GO_MOST_REASONS = 64 };

struct go_layout {
    uint64_t status, id, reason, waits_since, turns, created_at, call_sp, call_pc;
    uint64_t size; /* up to the last of those */
    uint64_t all;  /* the address of runtime.allgs; 0 until the program has begun */
    char reasons[GO_MOST_REASONS][48];
};

/* Returns false if the program has no such type. */
bool go_find_fields(const struct space *space, const struct code *code, struct go_layout *layout);
/* Fills in `all` and `reasons`, if it can. */
void go_find_goroutines(const struct target *target, const struct image *image, uint64_t bias,
                        struct go_layout *layout);
