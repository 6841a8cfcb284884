/*
 * A rule says how to get from a frame at one address to its caller. It is worked out once, and all
 * processes that map the module share it. The first of these sources that knows the address is
 * used:
 *
 *   1. The instructions there, if they are a signal handler's return or the base of a libc's stack.
 *   2. The module's .eh_frame, or else its .debug_frame (table.h).
 *   3. With no table but a symbol: the function's instructions, from its entry on (flow.h). The
 *      module's runtime may have its own way here.
 *   4. With neither, as in JIT code: the instructions that lie ahead, up to a return.
 *
 * A rule lives until rules_trim().
 */
#pragma once

#include "unwind/flow.h"
#include "unwind/table.h"
#include "util/intern.h"

struct rule {
    /* The kinds before RULE_FROM_ENTRY are certain, and the others are inferred. */
    enum {
        RULE_TABLE,      /* the recipe, from an unwind table */
        RULE_EXPRESSION, /* an unwind table's entry that no recipe can express */
        RULE_ROOT,       /* the outermost frame, which has no caller */
        RULE_SIGNAL,     /* the kernel has saved all of the caller's registers in this frame */
        RULE_LINKED,     /* the recipe, from the SP that a runtime's link leads to */
        RULE_FROM_ENTRY, /* the recipe, from the instructions of a function that a symbol marks */
        RULE_TO_EXIT,    /* the recipe, from the instructions that lie ahead */
        RULE_NONE,
    } kind;
    struct recipe recipe;
    uint64_t function_start, function_end; /* in the module's addresses; 0 if not known */
    uint32_t link_offset;                  /* for RULE_LINKED: how far above SP the link is */

    bool follows_call; /* the instruction before this address is a call */
    bool direct_call;  /* it is a direct one, and cannot be read as any other kind */
    int64_t callee;    /* of a direct call, relative to the PC */
    bool entered;      /* a return to here starts the function: name the PC, not the byte before */
    bool interrupts;   /* its caller made no call, but was interrupted */
    bool is_trusted;   /* its runtime vouches for a RULE_FROM_ENTRY, and forbids any other guess */

    /* Only frame-pointer recovery uses these. */
    bool has_gap;     /* the next two have been worked out */
    bool only_called; /* direct calls are the only way into the function */
    struct gap gap;
};

struct rules {
    struct intern by_address; /* the rules */
    struct intern by_module;  /* what has been opened of each module's tables */
    struct intern reach;      /* the answers of rules_may_reach() */
    struct unw_addr_space *libunwind;
};

void rules_init(struct rules *rules);
void rules_deinit(struct rules *rules);
/* Forgets the rules if there are very many, as JIT code can go on making new ones. */
void rules_trim(struct rules *rules);

struct rule *rules_find(struct rules *rules, const struct flow_place *place);
/* For RULE_EXPRESSION: runs the table's entry on real registers. */
enum step_result rules_step(struct rules *rules, struct step *step);
/* flow_may_reach(), remembered. */
bool rules_may_reach(struct rules *rules, const struct flow_place *place, uint64_t callee);

/* Fills in a rule from the instructions of the symbol's function. False if they give no recipe. */
bool rule_from_symbol(const struct flow_place *place, const struct symbol *symbol,
                      struct rule *rule);
void code_window_read(struct code_window *window, const struct flow_place *place);
