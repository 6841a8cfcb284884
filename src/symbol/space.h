/* The address space of one process: its memory, its map, and the module behind each piece of code.
 */
#pragma once

#include "symbol/catalog.h"

/* An executable mapping. It lives until the next refresh of its space. */
struct code {
    uint64_t start, end;
    const struct mapping *mapping;
    struct module *module; /* NULL for code made at run time */
    uint64_t bias;
    unsigned resolved; /* 0, or its place in the order in which modules were looked up */
    unsigned last_check;
    bool pinned; /* dlclose cannot take it away */
};

struct space {
    pid_t pid;
    struct catalog *catalog;
    struct memory memory;
    struct maps maps;
    VEC(struct code) code;
    unsigned generation; /* changes whenever the code mappings do */
    unsigned resolved, checks;
    struct perfmap *perfmap;
    bool perfmap_current; /* clear it to have the file read again */
};

/* Fails as memory_init() and maps_read() do. Needs space_deinit() either way. */
int space_init(struct space *space, struct catalog *catalog, pid_t pid, pid_t tid);
void space_deinit(struct space *space);

/* Reads the map again. After a failure the old one stays. */
int space_refresh(struct space *space);
/* The same after an exec, or after code was found to be other than the map says. */
int space_reset(struct space *space);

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
/* Copies instructions, from the file where there is one. Returns how many bytes there were. */
size_t space_read_code(const struct space *space, const struct code *code, uint64_t address,
                       void *buffer, size_t size);
/* The name of code made at run time, valid until the next call; or NULL. */
const char *space_jit_name(struct space *space, uint64_t address);
