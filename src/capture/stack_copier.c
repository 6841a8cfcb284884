#include "capture/stack_copier.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    FIRST_COPY = 64 << 10,      /* where the stack's end is not known */
    FIRST_WHOLE_COPY = 2 << 20, /* where it is */
    DETOUR_SLACK = 32 << 10,    /* how far the interrupted SP may differ next time */
    GROWTH = 4,
    LARGEST_COPY_AHEAD = 32 << 10,
    LARGEST_OVERFLOW = 64 << 10, /* how far below its stack the SP of a crash may be */
    BUFFER_SIZE = STACK_PARTS * (STACK_MOST_BYTES + DETOUR_SLACK),
};

unsigned char *stack_buffer_create(void)
{
    unsigned char *buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (buffer == MAP_FAILED)
        out_of_memory();
    madvise(buffer, BUFFER_SIZE, MADV_NOHUGEPAGE);
    return memset(buffer, 0, FIRST_COPY);
}

void stack_buffer_prepare(unsigned char *buffer, const struct stack_hints *hints)
{
    for (size_t at = FIRST_COPY; at < hints->limit; at += PAGE)
        buffer[at] = 0;
}

void stack_buffer_destroy(unsigned char *buffer)
{
    if (buffer)
        munmap(buffer, BUFFER_SIZE);
}

/* Which bytes to copy for a stack at `sp`, with some `below` it. */
static struct stack_part plan(struct space *space, const struct stack_hints *hints, uint64_t sp,
                              uint64_t below)
{
    const struct maps *maps = &space->maps;
    const struct mapping *mapping = maps_find(maps, sp);

    uint64_t floor = sp - sp % PAGE, room = STACK_MOST_BYTES;
    size_t limit = MAX(hints->limit, FIRST_COPY);
    if (mapping && mapping->readable) {
        floor = mapping->start;
        room = mapping->end - sp;
        if (hints->top >= sp && hints->top - sp < room)
            room = hints->top - sp + CPU_WORD;
        if (room <= FIRST_WHOLE_COPY && maps_is_stack(maps, mapping))
            limit = FIRST_WHOLE_COPY;
    } else {
        space->needs_refresh = true;
    }
    below = MIN(below, sp - floor);
    return (struct stack_part){.start = sp - below, .size = below + MIN(room, limit)};
}

void stack_copier_read_ahead(const struct stack_copier *copier, struct captured_stack *stack)
{
    const struct stack_hints *hints = &stack->hints;
    if (!hints->top || hints->top - hints->bottom > LARGEST_COPY_AHEAD)
        return;
    struct stack_part part = plan(copier->space, hints, hints->bottom, 4UL * CPU_RED_ZONE);
    ssize_t size = copier->read(copier->arg, part.start, copier->buffer, part.size);
    stack->copy.parts[0] = (struct stack_part){part.start, (size_t)MAX(size, 0), copier->buffer};
}

static void fill_parts(const struct stack_copier *copier, struct captured_stack *stack)
{
    const struct stack_hints *hints = &stack->hints;
    struct stack_part *parts = stack->copy.parts, ahead = parts[0];
    uint64_t sp = stack->copy.registers.value[CPU_SP];
    parts[0] = plan(copier->space, hints, sp, CPU_RED_ZONE);
    parts[1] = (struct stack_part){0};
    if (hints->detour_to && sp - hints->detour_from + DETOUR_SLACK < 2UL * DETOUR_SLACK)
        parts[1] = plan(copier->space, hints, hints->detour_to, DETOUR_SLACK);

    if (!parts[1].size && parts[0].start >= ahead.start &&
        parts[0].start + parts[0].size <= ahead.start + ahead.size) {
        parts[0].bytes = ahead.bytes + (parts[0].start - ahead.start);
        return;
    }
    unsigned char *buffer = copier->buffer;
    for (struct stack_part *part = parts; part < parts + STACK_PARTS && part->size; part++) {
        ssize_t size = copier->read(copier->arg, part->start, buffer, part->size);
        part->bytes = buffer;
        part->size = (size_t)MAX(size, 0);
        buffer += part->size;
    }
}

void stack_copier_fill(const struct stack_copier *copier, struct captured_stack *stack)
{
    const struct stack_copy *copy = &stack->copy;
    fill_parts(copier, stack);
    if (space_check_all(copier->space, &stack->checked))
        return;
    space_check_words(copier->space, &stack->checked, copy->registers.value,
                      sizeof(copy->registers.value));
    for (const struct stack_part *part = copy->parts; part < copy->parts + STACK_PARTS; part++) {
        size_t skew = -part->start % CPU_WORD;
        if (part->size > skew)
            space_check_words(copier->space, &stack->checked, part->bytes + skew,
                              part->size - skew);
    }
}

void stack_copier_keep(struct captured_stack *stack)
{
    for (size_t i = 0; i < STACK_PARTS; i++) {
        struct stack_part *part = &stack->copy.parts[i];
        part->bytes = part->size ? memcpy(xmalloc(part->size), part->bytes, part->size) : NULL;
    }
}

bool stack_hints_learn(struct stack_hints *hints, const struct stack_copy *copy,
                       const struct maps *maps, const struct walk *walk)
{
    struct stack_hints before = *hints;
    if (walk->end == WALK_ROOT || walk->end == WALK_TOO_DEEP) {
        uint64_t sp = copy->registers.value[CPU_SP];
        hints->top = walk->last_sp + CPU_RED_ZONE;
        bool keep = hints->top == before.top && hints->top - hints->bottom <= LARGEST_COPY_AHEAD;
        hints->bottom = keep ? MIN(hints->bottom, sp) : sp;
        /* The next copy may be of a much smaller coroutine, in a heap with no end in sight. */
        size_t used = MAX(copy->parts[1].size, hints->top - sp);
        hints->limit = MIN(hints->limit, 2 * MIN(used, STACK_MOST_BYTES));
        return false;
    }
    if (!walk->missed)
        return false;

    /* A corrupt stack can point anywhere, and only plain memory is harmless to read. */
    const struct mapping *mapping = maps_find(maps, walk->missed);
    if (!mapping || !mapping->readable || walk->last_sp >= mapping->end ||
        walk->last_sp + LARGEST_OVERFLOW < mapping->start)
        return false;
    uint64_t sp = MAX(walk->last_sp, mapping->start);
    const struct stack_part *part = stack_copy_part(copy, sp);
    if (!part && !mapping->inode) {
        hints->detour_from = copy->registers.value[CPU_SP];
        hints->detour_to = sp;
    }
    if (!part)
        part = &copy->parts[0];
    if (walk->missed - part->start < STACK_MOST_BYTES && walk->missed >= part->start) {
        hints->top = 0;
        hints->limit =
            MAX(hints->limit, MIN(GROWTH * (walk->missed - part->start), STACK_MOST_BYTES));
    }
    return memcmp(&before, hints, sizeof(before)) != 0;
}
