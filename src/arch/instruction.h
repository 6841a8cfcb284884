/* An instruction, as far as it bears on the stack and on where execution goes. */
#pragma once

#include "arch/cpu.h"

enum { MOST_EFFECTS = 3 };

struct instruction {
    enum {
        GOES_ON,
        GOES_CALL,
        GOES_BRANCH,   /* to `target`, or on */
        GOES_JUMP,     /* to `target` */
        GOES_ANYWHERE, /* a jump table, or a tail call through a pointer */
        GOES_IMPORT,   /* a tail call through a fixed slot, as in a PLT */
        GOES_BACK,
        GOES_NOWHERE,
    } goes;
    uint64_t target; /* also of a call; and on x86-64, an operand's address relative to the PC */
    /* The kernel emulates some probed instructions, which is much cheaper than to step them. */
    enum { PROBE_STEPPED, PROBE_EMULATED, PROBE_NEVER } probing;
    bool may_take_long; /* as a system call can */
    bool is_brief;      /* it surely does not, and touches no memory but the stack and globals */
    unsigned length, effect_count;
    bool padding;
    bool is_switch; /* it goes anywhere, but the compiler has marked it as going through a table */
    bool moves_seventh; /* it copies the register of the seventh argument, where there is one */
    /* The word that it loads, as an offset from SP or FP as they were before. */
    struct {
        enum { LOADS_NOTHING, LOADS_BY_SP, LOADS_BY_FP } base;
        int64_t offset;
    } loads;
    struct effect {
        enum {
            SP_ADD,     /* sp += amount */
            SP_ALIGN,   /* sp is rounded down to a multiple of amount */
            SP_FROM_FP, /* sp = fp + amount */
            SP_LOST,
            FP_FROM_SP, /* fp = sp + amount */
            FP_STORE,   /* at sp + amount */
            FP_LOAD,    /* from sp + amount */
            FP_LOST,
            LINK_STORE, /* the same for a link register */
            LINK_LOAD,
            LINK_LOST,
        } kind;
        int64_t amount;
    } effects[MOST_EFFECTS];
};

static inline void instruction_add(struct instruction *instruction, unsigned kind, int64_t amount)
{
    if (instruction->effect_count < MOST_EFFECTS)
        instruction->effects[instruction->effect_count++] = (struct effect){kind, amount};
}

bool cpu_decode(const void *code, size_t size, uint64_t address, struct instruction *instruction);
/* The word that the code jumps through, if it is a PLT's entry or jumps like one; or else 0. */
uint64_t cpu_import_slot(const void *code, size_t size, uint64_t address);

/* pmp measures a probe's cost on these. They do nothing, and begin with that kind of instruction.
 */
void cpu_emulated_sample(void);
void cpu_stepped_sample(void);
