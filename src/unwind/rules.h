/*
 * What is known about each address that a frame was seen at, worked out once and shared by all
 * processes that map the module. A rule lives until rules_trim().
 */
#pragma once

#include "unwind/flow.h"
#include "unwind/table.h"
#include "util/intern.h"

struct rule {
    enum {
        RULE_TABLE,      /* the recipe, from an unwind table */
        RULE_EXPRESSION, /* an unwind table's entry that no recipe can express */
        RULE_ROOT,
        RULE_SIGNAL,
        RULE_GOROUTINE,  /* the recipe, once SP is back on the stack of the goroutine that called C
                          */
        RULE_FROM_ENTRY, /* the recipe, from the instructions of a function that a symbol marks */
        RULE_TO_EXIT,    /* the recipe, from the instructions that lie ahead */
        RULE_NONE,
    } kind;
    struct recipe recipe;
    uint64_t function_start, function_end; /* in the module's addresses; 0 if not known */
    uint32_t goroutine_slot;               /* for RULE_GOROUTINE, relative to SP */

    bool follows_call;
    bool direct_call; /* and surely no other kind */
    int64_t callee;   /* of a direct call, relative to the PC */
    bool entered;     /* a return to here starts the function: name the PC, not the byte before */
    bool interrupts;  /* its caller made no call, but was interrupted */

    /* Only frame-pointer recovery uses these. */
    bool has_gap, only_called;
    struct gap gap;
};

struct rules {
    struct intern by_address, by_module, reach;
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

void code_window_read(struct code_window *window, const struct flow_place *place);
