/* Capstone, for the files that read x86-64 instructions. */
#pragma once

#include <capstone.h>

/* The instruction at the start of `code`, or NULL. The thread's next call writes over it. */
const cs_insn *x86_decode(const void *code, size_t size, uint64_t address);

/* The length of a ModRM byte with its index and displacement, or 0 if that is more than `size`. */
size_t x86_operand_length(const unsigned char *modrm, size_t size);

/* The 64-bit register that this is a part of; or X86_REG_INVALID for one that is not general. */
x86_reg x86_whole_register(unsigned name);
/* Whether the instruction only stores to its first operand, which is in memory. */
bool x86_only_stores(const cs_insn *in);
/* Whether it may change that 64-bit register. */
bool x86_writes(const cs_insn *in, x86_reg whole);
