/* Python's objects, as they lie in a target's memory. Whatever cannot be read is 0, false or empty.
 */
#pragma once

#include "runtimes/python/layout.h"
#include "target/block_cache.h"

struct python_memory {
    struct python_layout layout;
    const struct image *image;
    uint64_t bias, runtime, code_type;
    struct block_cache objects; /* for those that seldom change; it is cleared each round */
};

/* Every object has these. */
enum { PYTHON_TYPE = 8, PYTHON_SIZE = 16 };

/* From 3.14, a reference in a frame has flags in its lowest bits. */
static inline uint64_t python_untagged(uint64_t reference)
{
    return reference & ~UINT64_C(7);
}

/* Whether it is of a type that has one of those names; see pattern.h. */
bool python_has_type(struct python_memory *memory, uint64_t object, const char *pattern);
/* Appends a str, in UTF-8. */
bool python_read_string(struct python_memory *memory, uint64_t string, struct text *text);
/* An attribute that an instance of a plain class has of its own. */
uint64_t python_attribute(struct python_memory *memory, uint64_t object, const char *name);

/* `instruction` counts in units of two bytes. */
uint32_t python_line(struct python_memory *memory, uint64_t code, uint64_t instruction);
/* From 3.11: how many values the handlers around an instruction keep on the stack. */
uint64_t python_guarded_depth(struct python_memory *memory, uint64_t code, uint64_t instruction);
