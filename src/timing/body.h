/*
 * The ways into and out of one stretch of code, from its instructions. A probe in the midst of an
 * instruction, or in data, would wreck the target. So a body is refused unless all of it is
 * understood. Addresses are the process's.
 */
#pragma once

#include "arch/instruction.h"
#include "symbol/space.h"
#include "util/error.h"

struct step_at {
    uint64_t address;
    struct instruction instruction;
    bool is_target;  /* of a jump inside the body */
    bool is_reached; /* and not only through a table, or by an exception */
};

struct body {
    const struct code *code;
    uint64_t start, end;
    bool is_cold; /* it is a part of a function that is seldom run, and is entered anywhere */
    VEC(struct step_at) steps;
};

/* Fills in the steps, which the caller frees. */
bool body_read(struct body *body, const struct space *space, struct error *error);

/* The cheapest instruction to probe of those that each call begins with; or NULL. */
const struct step_at *body_entry(const struct body *body);
/* Whether it runs straight to its return within nanoseconds, so that one probe will do for both. */
bool body_is_instant(const struct body *body);
/* Whether it returns, jumps out, or jumps back to the start. */
bool body_may_leave(const struct body *body, const struct step_at *step);
