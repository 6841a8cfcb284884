#include "capture/outer_stack.h"

#include "capture/stack_copier.h"
#include "util/clock.h"
#include "util/intern.h"

#include <stdlib.h>

enum { COPIES_REMEMBERED = 64 };
#define LONGEST_WATCH (500 * MICROSECOND)
/* A thread that is in two call paths by turns is seen in one so often on end once in 16 million. */
enum { LEAST_AGREEMENTS = 24 };
#define LONGEST_FIRST_WATCH (10 * MILLISECOND)

void outer_stack_forget_before(struct outer_stack *outer)
{
    for (size_t i = 0; i < STACK_PARTS; i++)
        free(outer->before[i].bytes);
    memset(outer->before, 0, sizeof(outer->before));
}

void outer_stack_deinit(struct outer_stack *outer)
{
    outer_stack_forget_before(outer);
}

void outer_stack_read_before(struct outer_stack *outer, const struct target *target)
{
    outer_stack_forget_before(outer);
    if (++outer->unused > COPIES_REMEMBERED)
        memset(outer->wanted, 0, sizeof(outer->wanted));
    for (size_t i = 0; i < STACK_PARTS && outer->wanted[i].size; i++) {
        struct stack_part *part = &outer->before[i];
        *part = outer->wanted[i];
        part->bytes = xmalloc(part->size);
        ssize_t size = target_read(target, part->start, part->bytes, part->size);
        part->size = (size_t)MAX(size, 0);
        outer->read_at = clock_now();
    }
}

/* The latest comes first, and takes in any that it overlaps. */
static void want(struct outer_stack *outer, uint64_t start, uint64_t end)
{
    struct stack_part *wanted = outer->wanted;
    size_t place = 0;
    while (place < STACK_PARTS - 1 &&
           (wanted[place].start > end || wanted[place].start + wanted[place].size < start))
        place++;
    uint64_t low = MIN(start, wanted[place].start),
             high = MAX(end, wanted[place].start + wanted[place].size);
    bool joins = high - low <= MIN(STACK_MOST_BYTES, end - start + wanted[place].size);
    memmove(wanted + 1, wanted, place * sizeof(*wanted));
    *wanted =
        (struct stack_part){.start = joins ? low : start, .size = joins ? high - low : end - start};
    outer->unused = 0;
}

static bool is_code(const struct maps *maps, uint64_t address)
{
    const struct mapping *mapping = maps_find(maps, address);
    return mapping && mapping->executable;
}

/* Other words are variables, which a walk does not go by. */
static bool has_same_calls(const struct maps *maps, const struct stack_part *part,
                           const unsigned char *other)
{
    if (memcmp(part->bytes, other, part->size) == 0)
        return true;
    for (size_t at = -part->start % CPU_WORD; at + CPU_WORD <= part->size; at += CPU_WORD) {
        uint64_t old, new, unsigned_bits = (UINT64_C(1) << 48) - 1;
        memcpy(&old, other + at, CPU_WORD);
        memcpy(&new, part->bytes + at, CPU_WORD);
        if (old != new && (is_code(maps, old & unsigned_bits) || is_code(maps, new &unsigned_bits)))
            return false;
    }
    return true;
}

/* Whether the thread is still, or again, in the calls that the interrupt copied. */
static bool is_where_it_was(const struct maps *maps, const struct target *target,
                            struct stack_part copied)
{
    size_t below = MIN(copied.size, CPU_RED_ZONE);
    copied = (struct stack_part){copied.start + below, copied.size - below, copied.bytes + below};
    AUTO_FREE unsigned char *now = xmalloc(copied.size + 1);
    return !copied.size ||
           (target_read(target, copied.start, now, copied.size) == (ssize_t)copied.size &&
            has_same_calls(maps, &copied, now));
}

/* Reads the part again and again, and returns false as soon as it differs. The pauses are uneven,
 * or the readings could keep step with a loop. */
static bool watch(struct outer_stack *outer, const struct maps *maps, const struct target *target,
                  const struct stack_part *part, const unsigned char *before, int64_t until)
{
    int64_t began = clock_now();
    for (int64_t now = began; has_same_calls(maps, part, before);) {
        outer->agreements += outer->agreements < LEAST_AGREEMENTS;
        int64_t last = now;
        now = clock_now();
        if (now >= (outer->agreements < LEAST_AGREEMENTS ? began + LONGEST_FIRST_WATCH : until))
            return true;
        for (int64_t next = now + intern_hash(&now, sizeof(now)) % (now - last + 1) / 2;
             now < next;)
            now = clock_now();
        if (target_read(target, part->start, part->bytes, part->size) != (ssize_t)part->size)
            break;
    }
    outer->agreements = 0;
    return false;
}

size_t outer_stack_read_after(struct outer_stack *outer, const struct maps *maps,
                              const struct target *target, struct stack_part whole, size_t copied,
                              bool *is_worth_retaking)
{
    struct stack_part part = {whole.start + copied, whole.size - copied, whole.bytes + copied};
    int64_t now = clock_now(), until = now + MIN(now - outer->read_at, LONGEST_WATCH);
    bool has_moved =
        !is_where_it_was(maps, target, (struct stack_part){whole.start, copied, whole.bytes});
    ssize_t size = target_read(target, part.start, part.bytes, part.size);
    if (size <= 0)
        return 0;
    part.size = (size_t)size;
    want(outer, part.start, part.start + part.size);
    const struct stack_part *before = outer->before;
    while (before < outer->before + STACK_PARTS &&
           (part.start < before->start || part.start + part.size > before->start + before->size))
        before++;
    if (before == outer->before + STACK_PARTS || has_moved) {
        *is_worth_retaking = true;
        return 0;
    }
    bool is_same =
        watch(outer, maps, target, &part, before->bytes + (part.start - before->start), until);
    bool was_steady = __builtin_popcount(outer->changes) < 2,
         is_sure = outer->agreements == LEAST_AGREEMENTS;
    outer->changes = (uint8_t)(outer->changes << 1 | !is_same);
    *is_worth_retaking |= !is_sure && was_steady;
    return is_sure && was_steady ? part.size : 0;
}
