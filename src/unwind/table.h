/*
 * One step from a frame to its caller, as a module's unwind tables describe it. It never guesses.
 *
 * Two libraries interpret the tables. libunwind reads .eh_frame on x86-64, as it evaluates every
 * DWARF expression, such as those of a PLT. libdw reads .debug_frame, which distributions build
 * libunwind without. It also reads all tables on AArch64, where libunwind 1.6 takes a frame with a
 * signed return address for a root. Neither library reads the target: memory comes from `read`.
 */
#pragma once

#include "arch/cpu.h"
#include "symbol/space.h"
#include "unwind/fde_index.h"

struct unw_addr_space;

enum step_result { STEP_OK, STEP_ROOT, STEP_NO_TABLE, STEP_NO_REGISTER, STEP_FAILED };

struct step {
    const struct code *code; /* of a module that has an image */
    uint64_t pc;
    uint64_t address; /* whose row applies: the PC, or for a return address one byte back */
    const struct registers *from;
    bool (*read)(void *arg, uint64_t address, uint64_t *word);
    void *arg;

    struct registers to;
    uint64_t function_start, function_end; /* in the module's addresses */
    uint64_t missed; /* after a failure, the address that could not be read, or 0 */
};

/* *space is NULL at first. The first step fills it in, and libunwind_end() releases it. */
enum step_result libunwind_step(struct unw_addr_space **space, struct step *step,
                                const struct fde *fde);
void libunwind_end(struct unw_addr_space *space);
enum step_result libdw_step(struct step *step, Dwarf_CFI *cfi, const struct fde *fde);
