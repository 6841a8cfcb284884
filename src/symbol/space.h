/*
 * The address space of one target: its map, and the module behind each piece of code.
 *
 * Code can change between the reading of the map and the copy of a stack, and a frame must never
 * get the name of what was there before. Each kind of change has its check:
 *
 *   - An exec changes the 16 random bytes that the kernel gives each program.
 *   - A library can be unloaded, unless the program or another permanent library needs it. Code
 *     that cannot is called pinned. The build id of all other code is compared with memory together
 *     with each copy of a stack.
 *   - New code shows when a walk comes to an address that the map lacks.
 *
 * The map is read again at once only when it is seen to be wrong. After a mere doubt, such as a JIT
 * frame, that waits one round for each 256 mappings.
 */
#pragma once

#include "arch/cpu.h"
#include "symbol/catalog.h"

/* An executable mapping. It lives until the next refresh of its space. */
struct code {
    uint64_t start, end;
    const struct mapping *mapping;
    struct module *module; /* NULL for code made at run time */
    uint64_t bias;         /* what to add to the module's addresses */
    unsigned resolved;     /* 0, or its place in the order in which modules were looked up */
    unsigned last_check;   /* the space's `checks` when it was last compared with memory */
    unsigned last_round;   /* in which space_still_maps() looked at it */
    bool pinned;           /* dlclose cannot take it away */
};

struct space {
    struct target *target;   /* borrowed */
    struct catalog *catalog; /* borrowed */
    struct maps maps;
    VEC(struct code) code;
    struct perfmap *perfmap;

    unsigned generation;       /* changes whenever the code mappings do */
    unsigned resets;           /* changes whenever the program may be another */
    unsigned first_generation; /* the earliest that is known to be of the present program */
    unsigned resolved;         /* how many pieces of code have been looked up */
    unsigned checks;           /* how many stack copies it has been checked for */
    unsigned round;            /* how many it has begun */
    unsigned map_round;        /* in which the map was last read */

    bool needs_reset;   /* nothing here can be relied on until space_reset() succeeds */
    bool needs_refresh; /* the map was found lacking, and is read again in the next round */
    /* What is worth doing only once a round, and has been done in this one. */
    struct {
        bool map_read, exec_checked, perfmap_read;
    } done;
};

/* These three return 0, or a negative errno from the target. It needs space_deinit() either way. */
int space_init(struct space *space, struct catalog *catalog, struct target *target);
/* Reads the map again. After a failure the old one stays. */
int space_refresh(struct space *space);
/* Starts over after an exec, or after code was found to be other than the map says. */
int space_reset(struct space *space);
void space_deinit(struct space *space);

/* A return address without the signature that AArch64 can put in the bits above all addresses. */
static inline uint64_t space_unsigned(const struct space *space, uint64_t word)
{
    if (!CPU_HAS_LINK || !space->maps.list.count)
        return word;
    return word &
           UINT64_MAX >>
               __builtin_clzll((space->maps.list.items[space->maps.list.count - 1].end - 1) | 1);
}

/* Does the reset or the refresh that is due. Fails if the reset does. */
int space_begin_round(struct space *space);

/* A large map takes tens of milliseconds to read. The next two look for signs that it is wrong,
 * at a small, fixed cost. */
/* False if something else has come to be at that address of code that has no image. */
bool space_still_maps(struct space *space, struct code *code, uint64_t address);
/* Whether there is memory at an address where the map shows none that can be read. */
bool space_lacks_memory(const struct space *space, uint64_t address);
/* Whether enough rounds have passed to read the map again on a mere doubt. */
bool space_is_due_refresh(const struct space *space);

/*
 * dlclose and dlopen can put another library at the same address in microseconds. So those that
 * are not pinned are compared with memory at the very moment that a stack is copied.
 */
struct space_check {
    unsigned resolved; /* the code up to this was compared */
    bool changed;
};
/* Compares all such libraries that stacks have been in; or returns false if they are too many. */
bool space_check_all(struct space *space, struct space_check *check);
/* After that: compares those that any of these words point into. Neither allocates. */
void space_check_words(struct space *space, struct space_check *check, const void *words,
                       size_t size);
/* Pins the program, code that threads start in, and the libraries that pinned code needs. */
void space_try_to_pin(struct space *space, struct code *code, bool holds_root);

/* NULL if no code is mapped there. */
struct code *space_code(struct space *space, uint64_t address);
/* A piece of the code of the program, whose path the map spells like that; or NULL. */
struct code *space_program_code(struct space *space, const char *path);
/* Copies instructions, from the file where there is one. Returns how many bytes there were. */
size_t space_read_code(const struct space *space, const struct code *code, uint64_t address,
                       void *buffer, size_t size);
/* The name of code made at run time, valid until the next call; or NULL. */
const char *space_jit_name(struct space *space, uint64_t address);
