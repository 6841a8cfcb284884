/*
 * The fields of AArch64 instructions. Each is one word, and its class tells which register it
 * writes, so a few masks cover even those that are newer than any packaged decoder.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Number 31 is SP as a base, and mostly zero elsewhere. */
enum { A64_FP = 29, A64_LINK = 30, A64_SP = 31, A64_NONE = 32, A64_LENGTH = 4 };

#define A64_SVC 0xd4000001
#define A64_NOP 0xd503201f

static inline uint32_t a64_at(const void *code, ptrdiff_t index)
{
    uint32_t word;
    memcpy(&word, (const char *)code + index * A64_LENGTH, sizeof(word));
    return word;
}

static inline unsigned a64_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int64_t a64_signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (a64_bits(word, lowest, count) ^ sign) - sign;
}

static inline bool a64_is_direct_call(uint32_t word)
{
    return (word & 0xfc000000) == 0x94000000;
}

/* With or without authentication. */
static inline bool a64_is_indirect_call(uint32_t word)
{
    return (word & 0xfeff0000) == 0xd63f0000;
}

static inline bool a64_is_return(uint32_t word)
{
    return word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff;
}

/* A load or a store of one register or two. */
struct a64_transfer {
    bool loads;
    unsigned size, count;
    unsigned registers[2]; /* A64_NONE for a vector's */
    unsigned base, index;  /* the index is A64_NONE, or is added with no scaling if `is_plain` */
    bool is_plain;
    int64_t offset, before, after; /* the last two are added to the base itself */
};

bool a64_read_transfer(uint32_t word, struct a64_transfer *transfer);
/* A 64-bit ADD or SUB of a constant, which is also how SP is moved to or from another register. */
bool a64_read_addition(uint32_t word, unsigned *to, unsigned *from, int64_t *amount);
/* A call, jump or branch to a fixed place: how far off that is. */
bool a64_read_branch(uint32_t word, int64_t *distance);
/* ADR or ADRP at `address`: what it yields. */
bool a64_read_address(uint32_t word, uint64_t address, uint64_t *value);
/* A bit for each general register that it may change, and for SP. */
uint32_t a64_written(uint32_t word);
