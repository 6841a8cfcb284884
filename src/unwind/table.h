/* One step from a frame to its caller, as a module's unwind tables describe it. Never a guess. */
#pragma once

#include "arch/cpu.h"
#include "symbol/space.h"
#include "unwind/fde_index.h"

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

/* By .eh_frame. `fde` is needed where the image has no fde_header, as libunwind would abort. */
enum step_result libunwind_step(struct step *step, const struct fde *fde);
/* For .debug_frame, which distributions build libunwind without; and for all tables on AArch64. */
enum step_result libdw_step(struct step *step, Dwarf_CFI *cfi);
