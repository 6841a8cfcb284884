/*
 * Works out what a small function of a target's would return, by interpreting its instructions. So
 * a server can be asked what a number means, or whether two locks conflict, and pmp needs no table
 * for each version. Nothing runs in the target, and nothing is written but a stack of the
 * evaluation's own. An instruction that is not known here ends it, with no result.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct evaluation {
    /* The code at an address, with the number of bytes that follow; or NULL. */
    const unsigned char *(*code_at)(const void *arg, uint64_t address, size_t *size);
    bool (*read)(const void *arg, uint64_t address, void *buffer, size_t size);
    const void *arg;

    uint64_t pc, registers[32];
    bool is_zero, is_negative, has_borrow, has_overflow;
    unsigned char stack[512];
    bool failed;
};

/* The stack lies just below this address, and the function returns to it. Nothing is mapped there.
 */
enum { EVALUATION_TOP = 0x1000 };

/* `evaluation` must be zeroed, but for its first three members. */
bool evaluate(struct evaluation *evaluation, uint64_t function, const uint64_t arguments[2],
              uint64_t *result);

/* Each CPU has these. The first returns the register that will have the result. */
uint64_t *cpu_begin_call(struct evaluation *evaluation, const uint64_t arguments[2]);
void cpu_execute(struct evaluation *evaluation, const unsigned char *code, size_t size);

/* These are for them. A size is in bytes. */
uint64_t evaluation_load(struct evaluation *evaluation, uint64_t address, unsigned size);
void evaluation_store(struct evaluation *evaluation, uint64_t address, uint64_t value,
                      unsigned size);
/* Returns a - b, and sets the flags by that. */
uint64_t evaluation_compare(struct evaluation *evaluation, uint64_t a, uint64_t b, unsigned size);

/* Each is followed by its opposite. */
enum test {
    IF_EQUAL = 0,
    IF_NOT_BELOW = 2,
    IF_NEGATIVE = 4,
    IF_ABOVE = 8,
    IF_NOT_LESS = 10,
    IF_GREATER = 12
};
bool evaluation_holds(struct evaluation *evaluation, unsigned test);

static inline uint64_t low_bytes(uint64_t value, unsigned size)
{
    return size >= sizeof(value) ? value : value & ((UINT64_C(1) << 8 * size) - 1);
}

static inline uint64_t sign_extended(uint64_t value, unsigned size)
{
    uint64_t sign = UINT64_C(1) << ((8 * size - 1) & 63);
    return (low_bytes(value, size) ^ sign) - sign;
}
