/*
 * What pmp knows of one language's runtime. Each runtime has a folder here, fills in this struct,
 * and has a line in runtime.c. Every member is optional.
 *
 * A module is matched with its runtime once, when it is opened. From then on a hook is called only
 * for that module's code, so other programs pay nothing.
 *
 * This header lies below symbols, unwinding and capture, which call the hooks. The runtimes' own
 * folders lie above those, and may use them.
 */
#pragma once

#include "elf/symtab.h"

struct flow_place;
struct inspector;
struct rule;
struct stack_copier;
struct stack_copy;

struct runtime {
    /* Whether a file holds this runtime. It is asked of every file, so it must be quick. */
    bool (*recognize)(const struct image *image);
    /* The ELF note in which its linker puts a build id of its own kind, in a file's first page. */
    struct note_kind build_id_note;

    /* Names. */

    /* Adds the functions of a stripped file, from a table that the runtime keeps for itself. */
    void (*add_symbols)(struct symtab *table, const struct image *image);
    /* An ending that it gives to variants of a function. Short names leave it out. */
    const char *variant_suffix;

    /* Unwinding. */

    /* Works out the rule for code that has a symbol and no unwind table, in place of
     * rule_from_symbol(), which it may call. Returns false if there is no rule. */
    bool (*learn_rule)(const struct flow_place *place, const struct symbol *symbol,
                       struct rule *rule);
    bool ignores_debug_frame; /* learn_rule() does better than that table */
    /* It runs many tasks on one thread, each with a stack of its own. Where the last one's stack
     * was then says nothing of the next one's, so a copy follows the frame pointers to it. */
    bool switches_stacks;

    /* Links: see struct stack_link. A runtime that makes a RULE_LINKED needs both of these. */

    /* Adds the memory that the link at that address leads to, by stack_copier_add(). The thread
     * may be stopped, so it must be quick and allocate nothing. The link may be out of date. */
    void (*copy_linked)(const struct stack_copier *copier, struct stack_copy *copy, uint64_t link);
    /* The SP that the link leads to, or 0. If it fails because the stack's own copy is too short,
     * it sets *missed to the address that it lacks. */
    uint64_t (*follow_link)(const struct stack_copy *copy, uint64_t link, uint64_t *missed);

    /* pmp time. */

    /* The register that points to the running task, as a word of the kernel's pt_regs; or 0. The
     * task must begin with the two bounds of its stack. Calls are then matched within a task,
     * which can move to another thread, and its stack to another place. */
    uint8_t task_register;
    /* Whether a function only passes its call on to a callee that has the same short name. */
    bool (*is_wrapper)(const char *caller, const char *callee);

    /* Waits. */

    const struct known_program *activity; /* which stacks mean rest, and which a lock */
    bool has_own_locks;                   /* a futex in its code is never one of glibc's locks */

    /* What native stacks cannot show. */

    const struct inspector *inspector; /* see capture/inspector.h */
    bool names_threads;                /* it gives names to threads that the kernel does not know */

    const char *summary_note;    /* a line for the summary of a run of threads */
    const char *marker_function; /* some thread of each of its processes is always in this */
    const char *diagnosis_limit; /* a sentence for pmp why, if a profile has that function */
    bool hides_tasks;            /* so idle threads do not show that nothing is stuck */
};

/* A place in a frame at which a runtime has noted where the thread's state goes on, outside that
 * stack. A walk finds it, and from then on each copy of the stack takes in what it leads to. */
struct stack_link {
    const struct runtime *runtime; /* NULL if there is no link */
    uint64_t address;
};

/* Ends with NULL. */
extern const struct runtime *const runtimes[];

/* Takes NULL. A file that holds none of them gets a runtime that is all zeros. */
const struct runtime *runtime_of(const struct image *image);
/* Whether a file's first page has the `build_id_note` of any runtime. */
bool runtime_has_build_id(const struct image *first_page);
