/*
 * An accessor is a function that only fetches something. Its instructions tell where that lies, so
 * a program's private layouts can be had from the program itself, and need no table of versions.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ORIGIN_MOST_LOADS = 2, ACCESSOR_MOST_FIELDS = 4, ACCESSOR_MOST_INSTRUCTIONS = 32 };

/* Where a value comes from. Begin with the root plus offsets[0]. For each load, take the word at
 * that address, and add the next offset. */
struct origin {
    enum {
        FROM_UNKNOWN,
        FROM_ARGUMENT,
        FROM_THIRD_ARGUMENT,
        FROM_THREAD_POINTER,
        FROM_MODULE,
        FROM_NOTHING
    } root;
    unsigned loads;
    int64_t offsets[ORIGIN_MOST_LOADS + 1];
};

struct field {
    struct origin address;
    unsigned size;
};

struct accessor {
    struct field fields[ACCESSOR_MOST_FIELDS]; /* the first that it reads, in order */
    size_t count;                              /* of all that it reads */
    struct origin result;                      /* unknown unless it returns with no call or jump */
};

static inline struct origin origin_plus(struct origin origin, int64_t amount)
{
    origin.offsets[origin.loads] =
        (int64_t)((uint64_t)origin.offsets[origin.loads] + (uint64_t)amount);
    return origin;
}

static inline struct origin origin_load(struct origin address)
{
    return address.loads++ < ORIGIN_MOST_LOADS ? address : (struct origin){0};
}

static inline void accessor_add_field(struct accessor *accessor, struct origin address,
                                      unsigned size)
{
    if (accessor->count < ACCESSOR_MOST_FIELDS)
        accessor->fields[accessor->count] = (struct field){address, size};
    accessor->count++;
}

/* Follows the code at `address` in a module, past each conditional branch, as far as it can. */
void cpu_read_accessor(const unsigned char *code, size_t size, uint64_t address,
                       struct accessor *accessor);

/* How far from the thread pointer a program's thread-local segment of that shape begins. */
int64_t cpu_thread_locals_offset(uint64_t size, uint64_t alignment);
