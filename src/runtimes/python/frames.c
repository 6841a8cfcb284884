#include "runtimes/python/frames.h"

#include <stdlib.h>

#define LABEL_CHANGED "[changed]"
enum { READINGS = 3, MOST_KNOWN = 1 << 18 };

void python_frames_deinit(struct python_frames *self)
{
    block_cache_deinit(&self->memory.objects);
    block_cache_deinit(&self->fresh);
    intern_deinit(&self->known);
    free(self->again.frames.items);
}

static struct python_frame read_frame(struct python_frames *self, uint64_t address)
{
    const struct python_layout *layout = &self->memory.layout;
    struct python_frame frame = {
        .address = address,
        .code = python_untagged(block_cache_word(&self->fresh, address + layout->code))};
    uint64_t place = block_cache_word(&self->fresh, address + layout->instruction);
    int64_t instruction = layout->bytecode ? (int64_t)(place - frame.code - layout->bytecode) / 2
                                           : (int32_t)place / (layout->minor == 10 ? 1 : 2);
    frame.instruction = (uint64_t)MAX(instruction, 0);
    frame.is_entry =
        layout->minor < 11 ||
        (layout->minor == 11 && block_cache_number(&self->fresh, address + layout->entry, 1));
    return frame;
}

/* Returns false unless it comes to the end of the chain. From 3.12, an entry is followed by a frame
 * that only marks it. */
static bool read_chain(struct python_frames *self, uint64_t thread, struct python_stack *stack)
{
    enum { OWNED_BY_LOOP = 3 };
    const struct python_layout *layout = &self->memory.layout;
    block_cache_clear(&self->fresh);
    stack->frames.count = 0;
    uint64_t address = target_word(self->fresh.target, thread + layout->frame);
    if (layout->minor == 11 || layout->minor == 12)
        address = target_word(self->fresh.target, address + layout->frame_in_c_frame);
    for (size_t steps = 0; address; steps++) {
        uint64_t back;
        if (steps == WALK_MOST_FRAMES ||
            !block_cache_read(&self->fresh, address + layout->back, &back, sizeof(back)))
            return false;
        if (layout->minor < 12 ||
            block_cache_number(&self->fresh, address + layout->entry, 1) < OWNED_BY_LOOP)
            VEC_PUSH(stack->frames, read_frame(self, address));
        else if (stack->frames.count)
            stack->frames.items[stack->frames.count - 1].is_entry = true;
        address = back;
    }
    for (size_t i = 0, j = stack->frames.count; i + 1 < j--; i++) {
        struct python_frame inner = stack->frames.items[i];
        stack->frames.items[i] = stack->frames.items[j];
        stack->frames.items[j] = inner;
    }
    return stack->frames.count && stack->frames.items->is_entry;
}

/* A frame that has gone on to another instruction may have another callee by now. */
static size_t count_same(const struct python_stack *a, const struct python_stack *b)
{
    size_t same = 0;
    for (bool goes_on = true; goes_on && same < MIN(a->frames.count, b->frames.count); same++) {
        const struct python_frame *x = &a->frames.items[same], *y = &b->frames.items[same];
        if (x->address != y->address || x->code != y->code)
            break;
        goes_on = x->instruction == y->instruction;
    }
    return same;
}

bool python_read_stack(struct python_frames *self, uint64_t thread, struct python_stack *stack)
{
    stack->frames.count = 0;
    stack->is_cut = false;
    for (unsigned tries = 0, readings = 0; tries < 2 * READINGS; tries++) {
        if (!read_chain(self, thread, readings ? &self->again : stack))
            continue;
        size_t same = readings++ ? count_same(stack, &self->again) : stack->frames.count;
        stack->is_cut |= same < stack->frames.count;
        stack->frames.count = same;
        if (readings == READINGS || self->fresh.target->is_recorded)
            return same > 0;
    }
    stack->frames.count = 0;
    return false;
}

/* A code object can be freed and its address used again, so it is known by what it refers to. */
uint32_t python_add_frame(struct python_frames *self, const struct python_frame *frame,
                          struct profile *dictionary)
{
    enum { STRING_HASH = 24 };
    struct python_memory *memory = &self->memory;
    const struct python_layout *layout = &memory->layout;
    if (block_cache_word(&memory->objects, frame->code + PYTHON_TYPE) != memory->code_type)
        block_cache_clear(&memory->objects); /* it may be newer than the cache */
    uint64_t name = block_cache_word(&memory->objects, frame->code + layout->name),
             file = block_cache_word(&memory->objects, frame->code + layout->file),
             first_line = block_cache_number(&memory->objects, frame->code + layout->first_line,
                                             sizeof(int32_t)),
             key[] = {frame->code,
                      frame->instruction,
                      name,
                      file,
                      first_line,
                      block_cache_word(&memory->objects, frame->code + layout->lines),
                      block_cache_word(&memory->objects, name + STRING_HASH)};
    if (self->known.count > MOST_KNOWN)
        intern_deinit(&self->known);
    uint32_t *id = intern_slot(&self->known, key, sizeof(key), NULL);
    AUTO_FREE struct text function = {0}, path = {0};
    if (!*id &&
        block_cache_word(&memory->objects, frame->code + PYTHON_TYPE) == memory->code_type &&
        python_read_string(memory, name, &function) && python_read_string(memory, file, &path))
        *id =
            1 + profile_add_frame(
                    dictionary,
                    &(struct frame){.module = profile_add_string(dictionary, MODULE_OF_SCRIPTS),
                                    .name = profile_add_string(dictionary, function.data),
                                    .file = profile_add_string(dictionary, path.data),
                                    .line = python_line(memory, frame->code, frame->instruction)});
    return *id - 1;
}

/* The compiler moves the loop's cold code elsewhere, with no name in a stripped file. It has a
 * frame of the same size. */
static bool is_loop(struct python_frames *self, const struct walk *walk, size_t place)
{
    const struct walk_frame *frame = &walk->frames.items[place];
    uint64_t size = place + 1 < walk->frames.count ? frame[1].sp - frame->sp : 0;
    if (frame->address - self->loop_start < self->loop_size) {
        self->loop_frame_size = place ? size : self->loop_frame_size;
        return true;
    }
    if (!size || size != self->loop_frame_size ||
        self->loop_start - frame->code->start >= frame->code->end - frame->code->start)
        return false;
    const struct symbol *symbol =
        module_symbol(frame->code->module, frame->address - frame->code->bias, frame->function);
    if (symbol)
        return starts_with(symbol->name, "_PyEval_EvalFrameDefault");
    /* Its caller has called the loop, and not this code. */
    struct code_window code = {.address = frame[1].pc};
    return frame[1].code == frame->code &&
           image_read(self->memory.image, code.address - CODE_BEFORE - self->memory.bias,
                      code.bytes, CODE_BEFORE) &&
           cpu_follows_direct_call(&code) == self->loop_start;
}

size_t python_count_callees(struct python_frames *self, const struct walk *walk)
{
    size_t place = 0;
    while (place < walk->frames.count && !is_loop(self, walk, place))
        place++;
    return place;
}

/* Whether the address at which that frame goes on is still where its callee had it. */
static bool is_still_caller(struct python_frames *self, const struct stack_copy *copy,
                            const struct walk_frame *frame)
{
    const uint64_t unsigned_bits = (UINT64_C(1) << 48) - 1;
    uint64_t word;
    for (uint64_t at = frame->sp - CPU_WORD; at >= frame[-1].sp && stack_copy_read(copy, at, &word);
         at -= CPU_WORD)
        if ((word & unsigned_bits) == frame->pc)
            return block_cache_word(&self->fresh, at) == word;
    return true;
}

/* Adds the frames from that place up to the next entry. Returns the place after them, or SIZE_MAX
 * if one is unreadable. */
static size_t add_group(struct python_frames *self, struct profile *dictionary,
                        const struct python_stack *stack, size_t place, struct walk *shown)
{
    do {
        const struct python_frame *frame = &stack->frames.items[place];
        uint32_t id = python_add_frame(self, frame, dictionary);
        if (id == INTERN_NONE)
            return SIZE_MAX;
        /* The interpreter has a made-up frame with no lines under each __init__. */
        if (profile_frame(dictionary, id)->line)
            VEC_PUSH(shown->frames, (struct walk_frame){.entered = id + 1});
    } while (++place < stack->frames.count && !stack->frames.items[place].is_entry);
    return place;
}

bool python_join_stacks(struct python_frames *self, const struct inspection *inspection,
                        const struct capture *capture, const struct walk *walk,
                        const struct python_stack *stack, struct walk *shown)
{
    size_t count = stack->frames.count, used = 0, native = walk->frames.count, loops = 0,
           entries = 0;
    for (size_t i = 0; i < native; i++)
        loops += is_loop(self, walk, i);
    VEC_FOR (frame, stack->frames)
        entries += frame->is_entry;
    /* Of a truncated stack, it is not known how many of the loop's frames are missing. */
    if (!loops || (walk->end != WALK_ROOT && (stack->is_cut || loops > entries)))
        return false;
    for (size_t missing = walk->end == WALK_ROOT ? 0 : entries - loops; missing && used < count;
         missing--)
        used = add_group(self, inspection->dictionary, stack, used, shown);

    block_cache_clear(&self->fresh);
    bool is_in_place = true;
    while (native && is_in_place && used <= count) {
        const struct walk_frame *frame = &walk->frames.items[--native];
        if (!is_loop(self, walk, native))
            VEC_PUSH(shown->frames, *frame);
        else if ((is_in_place = used < count))
            used = add_group(self, inspection->dictionary, stack, used, shown);
        is_in_place = is_in_place && !(stack->is_cut && used == count) &&
                      (!native || is_still_caller(self, &capture->stack->copy, frame));
    }
    bool is_same_moment = is_in_place && used == count;
    /* Where they part, the script's frames go on alone. They are a true stack too, though not that
     * of a sleep. */
    while (!is_same_moment && shown->frames.count &&
           !shown->frames.items[shown->frames.count - 1].entered && used)
        shown->frames.count--;
    while (used < count)
        used = add_group(self, inspection->dictionary, stack, used, shown);
    if (stack->is_cut)
        VEC_PUSH(shown->frames,
                 (struct walk_frame){
                     .entered = 1 + profile_add_label(inspection->dictionary, LABEL_CHANGED)});
    if (used != count ||
        (!is_same_moment && (capture->state != STATE_RUNNING || walk->end != WALK_ROOT)))
        shown->frames.count = 0;
    for (size_t i = 0, j = shown->frames.count; i + 1 < j--; i++) {
        struct walk_frame outer = shown->frames.items[i];
        shown->frames.items[i] = shown->frames.items[j];
        shown->frames.items[j] = outer;
    }
    return is_same_moment;
}
