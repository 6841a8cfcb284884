#include "capture/stack_copier.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    FIRST_COPY = 64 << 10,      /* where the stack's end is not known */
    FIRST_WHOLE_COPY = 2 << 20, /* where it is */
    SWITCH_SLACK = 32 << 10,    /* how far the interrupted SP may differ next time */
    GROWTH = 4, /* after a copy was too short, the next has this many times what was needed */
    LARGEST_COPY_AHEAD = 32 << 10, /* a copy ahead may be wasted, so it must be cheap */
    LARGEST_FRAME = 256 << 10, /* a caller that is further off is taken to be on another stack */
    BUFFER_SIZE = 2 * (STACK_MOST_BYTES + SWITCH_SLACK),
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
        /* A runtime that switches stacks has roots anywhere on the thread's own, even below frames
         * that are in use. */
        if (!hints->links[0].runtime && hints->top >= sp && hints->top - sp < room)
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

/* A corrupt stack can point anywhere, and only plain memory is harmless to read. */
static bool may_be_stack(const struct maps *maps, uint64_t address)
{
    const struct mapping *mapping = maps_find(maps, address);
    return address >= PAGE && (!mapping || !mapping->inode);
}

/* Reads one more part, which is empty if that fails. Returns NULL if there is no room for it. */
static struct stack_part *add_part(const struct stack_copier *copier, struct stack_copy *copy,
                                   struct stack_part part)
{
    size_t count = 0, used = 0;
    for (; count < STACK_PARTS && copy->parts[count].size; count++)
        used += copy->parts[count].size;
    if (count == STACK_PARTS)
        return NULL;
    part.bytes = copier->buffer + used;
    ssize_t size =
        copier->read(copier->arg, part.start, part.bytes, MIN(part.size, BUFFER_SIZE - used));
    part.size = (size_t)MAX(size, 0);
    copy->parts[count] = part;
    return &copy->parts[count];
}

static bool is_lacking(const struct stack_copier *copier, const struct stack_copy *copy,
                       uint64_t address)
{
    return !stack_copy_part(copy, address) && may_be_stack(&copier->space->maps, address);
}

/* Adds the stack around `to`. Since Linux 6.13, a stack's guard can be inside its mapping, where
 * the map does not show it. So pages that cannot be read are skipped. */
static void add_other_stack(const struct stack_copier *copier, struct captured_stack *stack,
                            uint64_t to)
{
    struct stack_part part = plan(copier->space, &stack->hints, to, SWITCH_SLACK);
    uint64_t end = part.start + part.size;
    for (struct stack_part *added; part.start < MIN(end, to + LARGEST_OVERFLOW) &&
                                   (added = add_part(copier, &stack->copy, part));) {
        uint64_t reached = added->start + added->size;
        if (added->size && reached > to)
            return;
        *added = (struct stack_part){0};
        part.start = reached - reached % PAGE + PAGE;
        part.size = end - part.start;
    }
}

/* After an overflow, SP is in the guard or the gap below its stack, by as much as one frame. */
static void add_overflowed(const struct stack_copier *copier, struct captured_stack *stack,
                           uint64_t sp)
{
    const struct maps *maps = &copier->space->maps;
    size_t above = VEC_COUNT_UP_TO(maps->list, sp);
    while (above < maps->list.count && !maps->list.items[above].readable)
        above++;
    uint64_t start = above < maps->list.count ? maps->list.items[above].start : 0;
    if (start - sp <= STACK_MOST_BYTES && may_be_stack(maps, start))
        add_part(copier, &stack->copy, plan(copier->space, &stack->hints, start, 0));
}

/* Where the chain of frame pointers leaves the copy, or 0. */
static uint64_t follow_frames(const struct stack_copy *copy)
{
    uint64_t fp = register_known(&copy->registers, CPU_FP) ? copy->registers.value[CPU_FP] : 0;
    for (uint64_t next; stack_copy_read(copy, fp, &next); fp = next)
        if (next <= fp && stack_copy_part(copy, next))
            return 0;
    return fp;
}

struct stack_part *stack_copier_add(const struct stack_copier *copier, struct stack_copy *copy,
                                    uint64_t start, size_t size)
{
    struct stack_part part = {.start = start, .size = MIN(size, STACK_MOST_BYTES)};
    return is_lacking(copier, copy, start) ? add_part(copier, copy, part) : NULL;
}

static void add_linked(const struct stack_copier *copier, struct captured_stack *stack)
{
    const struct stack_link *links = stack->hints.links;
    for (size_t i = 0; i < COUNT_OF(stack->hints.links) && links[i].runtime; i++)
        links[i].runtime->copy_linked(copier, &stack->copy, links[i].address);
}

static bool is_near_switch(const struct stack_hints *hints, uint64_t sp)
{
    return sp - hints->switch_from + SWITCH_SLACK < 2UL * SWITCH_SLACK;
}

static void fill_parts(const struct stack_copier *copier, struct captured_stack *stack)
{
    const struct stack_hints *hints = &stack->hints;
    struct stack_copy *copy = &stack->copy;
    uint64_t sp = copy->registers.value[CPU_SP];
    struct stack_part ahead = copy->parts[0], first = plan(copier->space, hints, sp, CPU_RED_ZONE);
    bool has_switches = is_near_switch(hints, sp);
    memset(copy->parts, 0, sizeof(copy->parts));
    if (!has_switches && !hints->links[0].runtime && !hints->follows_frames &&
        first.start >= ahead.start && first.start + first.size <= ahead.start + ahead.size) {
        first.bytes = ahead.bytes + (first.start - ahead.start);
        copy->parts[0] = first;
        return;
    }
    add_part(copier, copy, first);
    if (!copy->parts[0].size && copier->space->target->is_recorded)
        add_overflowed(copier, stack, sp);
    if (!copy->parts[0].size)
        return;

    for (size_t i = 0; has_switches && i < COUNT_OF(hints->switch_to); i++)
        if (is_lacking(copier, copy, hints->switch_to[i]))
            add_other_stack(copier, stack, hints->switch_to[i]);
    add_linked(copier, stack);
    uint64_t fp = hints->follows_frames ? follow_frames(copy) : 0;
    if (is_lacking(copier, copy, fp) && maps_find(&copier->space->maps, fp)) {
        add_part(copier, copy, plan(copier->space, hints, fp, 0));
        add_linked(copier, stack); /* in a callback, only now is the link in the copy */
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

static void learn_extent(struct stack_hints *hints, const struct stack_copy *copy,
                         const struct walk *walk)
{
    uint64_t sp = copy->registers.value[CPU_SP], top = walk->last_sp + CPU_RED_ZONE;
    bool keep = top == hints->top && top - hints->bottom <= LARGEST_COPY_AHEAD;
    hints->top = top;
    hints->bottom = keep ? MIN(hints->bottom, sp) : sp;
    /* The next copy may be of a much smaller coroutine, in a heap with no end in sight. */
    size_t used = top - sp;
    for (size_t i = 1; i < STACK_PARTS; i++)
        used = MAX(used, copy->parts[i].size);
    hints->limit = MIN(hints->limit, 2 * MIN(used, STACK_MOST_BYTES));
}

/* The next three return whether the hints have changed. */
static bool learn_other_stack(struct stack_hints *hints, const struct stack_copy *copy,
                              const struct walk *walk, uint64_t to)
{
    uint64_t sp = copy->registers.value[CPU_SP];
    if (walk->crossings >= COUNT_OF(hints->switch_to))
        return false;
    if (!is_near_switch(hints, sp))
        memset(hints->switch_to, 0, sizeof(hints->switch_to));
    bool is_new = hints->switch_to[walk->crossings] != to;
    hints->switch_from = sp;
    hints->switch_to[walk->crossings] = to;
    return is_new;
}

static bool learn_limit(struct stack_hints *hints, const struct stack_part *part, uint64_t missed)
{
    if (missed - part->start >= STACK_MOST_BYTES)
        return false;
    size_t limit = MIN(GROWTH * (missed - part->start), STACK_MOST_BYTES);
    bool is_new = hints->top || limit > hints->limit;
    hints->top = 0;
    hints->limit = MAX(hints->limit, limit);
    return is_new;
}

/* The walk's last frame is on one stack, and its caller on another. */
static bool learn_switch(struct stack_hints *hints, const struct stack_copy *copy,
                         const struct walk *walk)
{
    size_t count = walk->frames.count;
    const struct module *module = count ? walk->frames.items[count - 1].code->module : NULL;
    if (!module || !module->runtime->switches_stacks ||
        walk->missed != follow_frames(copy) + CPU_WORD)
        return learn_other_stack(hints, copy, walk, walk->missed);
    bool is_new = !hints->follows_frames;
    hints->follows_frames = true;
    return is_new;
}

bool stack_hints_learn(struct stack_hints *hints, const struct stack_copy *copy,
                       const struct maps *maps, const struct walk *walk)
{
    struct stack_link link = walk->link, *links = hints->links;
    bool has_new_link =
        link.runtime && link.address != links[0].address && link.address != links[1].address;
    if (has_new_link) {
        links[1] = links[0];
        links[0] = link;
    }
    if (walk->end == WALK_ROOT || walk->end == WALK_TOO_DEEP) {
        learn_extent(hints, copy, walk);
        return false;
    }
    const struct mapping *mapping = maps_find(maps, walk->missed);
    if (has_new_link || !walk->missed || !mapping || !mapping->readable)
        return has_new_link;

    /* The SP of a frame that switched stacks can be the very top of the new one. */
    uint64_t below = walk->last_sp - CPU_WORD;
    const struct stack_part *part = stack_copy_part(copy, below);
    if (part && walk->missed_for_sure && !mapping->inode) {
        bool is_near = maps_find(maps, below) == mapping &&
                       walk->missed - part->start <= part->size + LARGEST_FRAME;
        return (is_near && learn_limit(hints, part, walk->missed)) ||
               learn_switch(hints, copy, walk);
    }
    uint64_t reach = walk->missed_for_sure ? STACK_MOST_BYTES : LARGEST_OVERFLOW;
    if (walk->last_sp >= mapping->end || walk->last_sp + reach < mapping->start)
        return false;

    /* After a signal's frame, SP itself is on another stack. */
    uint64_t sp = MAX(walk->last_sp, mapping->start);
    part = stack_copy_part(copy, sp);
    bool is_new = !part && !mapping->inode && learn_other_stack(hints, copy, walk, sp);
    return learn_limit(hints, part ? part : copy->parts, walk->missed) || is_new;
}
