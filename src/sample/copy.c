#include "sample/copy.h"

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
    BUFFER_SIZE = STACK_PARTS * (COPY_MOST_BYTES + DETOUR_SLACK),
};

unsigned char *copy_buffer_create(void)
{
    unsigned char *buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (buffer == MAP_FAILED)
        out_of_memory();
    madvise(buffer, BUFFER_SIZE, MADV_NOHUGEPAGE);
    return memset(buffer, 0, FIRST_COPY);
}

void copy_buffer_prepare(unsigned char *buffer, const struct thread *thread)
{
    for (size_t at = FIRST_COPY; at < thread->hints.limit; at += PAGE)
        buffer[at] = 0;
}

void copy_buffer_destroy(unsigned char *buffer)
{
    if (buffer)
        munmap(buffer, BUFFER_SIZE);
}

static struct stack_part plan(struct thread *thread, uint64_t sp, uint64_t below)
{
    const struct maps *maps = &thread->process->space.maps;
    const struct mapping *mapping = maps_find(maps, sp);
    const struct stack_hints *hints = &thread->hints;
    uint64_t floor = sp - sp % PAGE, room = COPY_MOST_BYTES;
    size_t limit = MAX(hints->limit, FIRST_COPY);
    if (mapping && mapping->readable) {
        floor = mapping->start;
        room = mapping->end - sp;
        if (hints->top >= sp && hints->top - sp < room)
            room = hints->top - sp + CPU_WORD;
        if (room <= FIRST_WHOLE_COPY && maps_is_stack(maps, mapping))
            limit = FIRST_WHOLE_COPY;
    } else {
        thread->process->needs_refresh = true;
    }
    below = MIN(below, sp - floor);
    return (struct stack_part){.start = sp - below, .size = below + MIN(room, limit)};
}

static ssize_t read_directly(void *arg, uint64_t address, void *buffer, size_t size)
{
    const struct thread *thread = arg;
    struct memory memory = thread->process->space.memory;
    memory.tid = thread->task.tid;
    return memory_read(&memory, address, buffer, size);
}

void copy_ahead(struct capture *capture, unsigned char *buffer)
{
    const struct stack_hints *hints = &capture->thread->hints;
    if (!hints->top || hints->top - hints->bottom > LARGEST_COPY_AHEAD)
        return;
    struct stack_part part = plan(capture->thread, hints->bottom, 4UL * CPU_RED_ZONE);
    ssize_t size = read_directly(capture->thread, part.start, buffer, part.size);
    capture->snapshot.parts[0] = (struct stack_part){part.start, (size_t)MAX(size, 0), buffer};
}

static void fill_parts(struct capture *capture, unsigned char *buffer, copy_reader *read, void *arg)
{
    struct thread *thread = capture->thread;
    struct stack_part *parts = capture->snapshot.parts;
    uint64_t sp = capture->snapshot.registers.value[CPU_SP];
    struct stack_part ahead = parts[0];
    parts[0] = plan(thread, sp, CPU_RED_ZONE);
    parts[1] = (struct stack_part){0};
    if (thread->hints.detour_to &&
        sp - thread->hints.detour_from + DETOUR_SLACK < 2UL * DETOUR_SLACK)
        parts[1] = plan(thread, thread->hints.detour_to, DETOUR_SLACK);

    if (!parts[1].size && parts[0].start >= ahead.start &&
        parts[0].start + parts[0].size <= ahead.start + ahead.size) {
        parts[0].bytes = ahead.bytes + (parts[0].start - ahead.start);
        return;
    }
    for (struct stack_part *part = parts; part < parts + STACK_PARTS && part->size; part++) {
        ssize_t size = read ? read(arg, part->start, buffer, part->size)
                            : read_directly(thread, part->start, buffer, part->size);
        part->bytes = buffer;
        part->size = (size_t)MAX(size, 0);
        buffer += part->size;
    }
}

void copy_stack(struct capture *capture, unsigned char *buffer, copy_reader *read, void *arg)
{
    fill_parts(capture, buffer, read, arg);
    struct space *space = &capture->thread->process->space;
    const struct stack_copy *snapshot = &capture->snapshot;
    const struct watch *watch = &capture->thread->process->watch;
    if (watch->count) {
        memcpy(capture->owners.addresses, watch->addresses, sizeof(watch->addresses));
        capture->owners.count = memory_read_scattered(&space->memory, watch->addresses,
                                                      watch->count, capture->owners.ids);
    }
    if (space_check_all(space, &capture->checked))
        return;
    space_check_words(space, &capture->checked, snapshot->registers.value,
                      sizeof(snapshot->registers.value));
    for (const struct stack_part *part = snapshot->parts; part < snapshot->parts + STACK_PARTS;
         part++) {
        size_t skew = -part->start % CPU_WORD;
        if (part->size > skew)
            space_check_words(space, &capture->checked, part->bytes + skew, part->size - skew);
    }
}

void copy_keep(struct capture *capture)
{
    for (size_t i = 0; i < STACK_PARTS; i++) {
        struct stack_part *part = &capture->snapshot.parts[i];
        part->bytes = part->size ? memcpy(xmalloc(part->size), part->bytes, part->size) : NULL;
    }
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    for (size_t i = 0; i < STACK_PARTS; i++)
        free(capture->snapshot.parts[i].bytes);
    free(capture->file);
    free(capture->kernel);
    free(capture);
}

bool copy_learn(const struct capture *capture, const struct walk *walk)
{
    struct stack_hints *hints = &capture->thread->hints, before = *hints;
    const struct maps *maps = &capture->thread->process->space.maps;
    if (walk->end == WALK_ROOT || walk->end == WALK_TOO_DEEP) {
        uint64_t sp = capture->snapshot.registers.value[CPU_SP];
        hints->top = walk->last_sp + CPU_RED_ZONE;
        bool keep = hints->top == before.top && hints->top - hints->bottom <= LARGEST_COPY_AHEAD;
        hints->bottom = keep ? MIN(hints->bottom, sp) : sp;
        /* The next copy may be of a much smaller coroutine, in a heap with no end in sight. */
        size_t used = MAX(capture->snapshot.parts[1].size, hints->top - sp);
        hints->limit = MIN(hints->limit, 2 * MIN(used, COPY_MOST_BYTES));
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
    const struct stack_part *part = stack_copy_part(&capture->snapshot, sp);
    if (!part && !mapping->inode) {
        hints->detour_from = capture->snapshot.registers.value[CPU_SP];
        hints->detour_to = sp;
    }
    if (!part)
        part = &capture->snapshot.parts[0];
    if (walk->missed - part->start < COPY_MOST_BYTES && walk->missed >= part->start) {
        hints->top = 0;
        hints->limit =
            MAX(hints->limit, MIN(GROWTH * (walk->missed - part->start), COPY_MOST_BYTES));
    }
    return memcmp(&before, hints, sizeof(before)) != 0;
}
