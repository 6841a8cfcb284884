/* Follows the threads of a CPython process: their frames and names, and who holds the GIL and each
 * awaited lock. */
#include "elf/dynamic.h"
#include "runtimes/python/locks.h"
#include "runtimes/python/python.h"

#include <stdlib.h>

enum {
    MOST_THREADS = 1 << 16,
    GIL_SIZE = 224,
    GIL_IS_LOCKED = 16,
    LARGEST_THREAD_LOCALS = 4 << 20,
    NAME_ROUNDS = 16
};

struct python_state {
    uint64_t address, id, gil;
};

/* As it was when its stack was last copied. */
struct python_thread {
    struct python_state state;
    struct python_stack stack;
    uint64_t lock; /* that it waits for, or 0 */
    bool awaits_gil, has_timeout;
    uint32_t name;
    uint64_t name_is_due;        /* the round in which to read that again */
    const struct sample *sample; /* of this round */
};

struct python {
    struct python_frames frames;
    uint64_t round; /* for which the objects and the states are cached, plus one */
    VEC(struct python_state) states;
    struct intern threads; /* from a thread's id to its struct python_thread */
};

static void forget_threads(struct python *self)
{
    for (uint32_t id = 0; id < self->threads.count; id++)
        free(((struct python_thread *)intern_value(&self->threads, id))->stack.frames.items);
    intern_deinit(&self->threads);
}

static void destroy(void *state)
{
    struct python *self = state;
    python_frames_deinit(&self->frames);
    forget_threads(self);
    free(self->states.items);
    free(self);
}

static void *create(const struct inspection *inspection, const struct code *code, const char **note)
{
    const struct image *image = code->module->image;
    const struct target *target = inspection->space->target;
    Elf64_Sym loop = dynamic_find(image, "_PyEval_EvalFrameDefault");
    struct python_memory memory = {
        .image = image,
        .bias = code->bias,
        .runtime = code->bias + dynamic_find(image, "_PyRuntime").st_value,
        .code_type = code->bias + dynamic_find(image, "PyCode_Type").st_value,
        .objects.target = target};
    if (!python_find_layout(image, target, memory.runtime, &memory.layout)) {
        *note = "its frames are native ones, as pmp knows only CPython 3.8 to 3.14 with a GIL";
        return NULL;
    }
    struct python *self = xcalloc(1, sizeof(*self));
    self->frames = (struct python_frames){.memory = memory,
                                          .fresh.target = target,
                                          .loop_start = code->bias + loop.st_value,
                                          .loop_size = loop.st_size};
    intern_init(&self->frames.known, sizeof(uint32_t));
    intern_init(&self->threads, sizeof(struct python_thread));
    return self;
}

static void begin_round(struct python *self, uint64_t round)
{
    if (self->round != round + 1) {
        block_cache_clear(&self->frames.memory.objects);
        self->states.count = 0;
    }
    self->round = round + 1;
}

/* The newest comes first, and the main thread last. */
static void list_states(struct python *self)
{
    struct python_memory *memory = &self->frames.memory;
    const struct python_layout *layout = &memory->layout;
    struct block_cache *cache = &memory->objects;
    size_t steps = 0;
    for (uint64_t interpreter = block_cache_word(cache, memory->runtime + layout->interpreters);
         interpreter && steps++ < MOST_THREADS;
         interpreter = block_cache_word(cache, interpreter + layout->next_interpreter))
        for (uint64_t state = block_cache_word(cache, interpreter + layout->threads);
             state && steps++ < MOST_THREADS;
             state = block_cache_word(cache, state + layout->next_thread))
            VEC_PUSH(self->states,
                     (struct python_state){
                         state, block_cache_word(cache, state + layout->thread_id),
                         (layout->minor >= 12 ? interpreter : memory->runtime) + layout->gil});
}

/* A thread's id is the address of its descriptor, which lies just above its stack. The main
 * thread's lies elsewhere. */
static struct python_state find_state(struct python *self, const struct space *space,
                                      const struct capture *capture, const struct walk *walk)
{
    if (!self->states.count)
        list_states(self);
    const struct mapping *stack = maps_find(&space->maps, walk->last_sp);
    struct python_state found = {0};
    VEC_FOR (state, self->states)
        if (stack && state->id < stack->end && state->id - walk->last_sp < LARGEST_THREAD_LOCALS &&
            (!found.id || state->id < found.id))
            found = *state;
    return found.id || capture->tid != capture->pid || !self->states.count
               ? found
               : self->states.items[self->states.count - 1];
}

/* A threading.Thread is the first argument of its outermost frame. */
static uint32_t read_name(struct python *self, struct profile *dictionary,
                          const struct python_stack *stack)
{
    struct python_memory *memory = &self->frames.memory;
    uint32_t id = python_add_frame(&self->frames, stack->frames.items, dictionary);
    if (id == INTERN_NONE || strcmp(profile_frame_name(dictionary, id), "_bootstrap") != 0)
        return NO_STRING;
    uint64_t object = python_untagged(
        block_cache_word(&memory->objects, stack->frames.items->address + memory->layout.slots));
    AUTO_FREE struct text name = {0};
    return python_read_string(memory, python_attribute(memory, object, "_name"), &name)
               ? profile_add_string(dictionary, name.data)
               : NO_STRING;
}

/* Conditions, queues and joins are made of locks too, but nobody holds those. */
static bool is_in_threading(struct python *self, struct profile *dictionary,
                            const struct python_stack *stack)
{
    uint32_t id =
        python_add_frame(&self->frames, &stack->frames.items[stack->frames.count - 1], dictionary);
    return id == INTERN_NONE ||
           (ends_with(profile_string(dictionary, profile_frame(dictionary, id)->file),
                      "/threading.py") &&
            strcmp(profile_frame_name(dictionary, id), "__enter__") != 0);
}

static void read_thread(const struct inspection *inspection, const struct capture *capture,
                        const struct walk *walk, struct walk *shown)
{
    struct python *self = inspection->state;
    begin_round(self, inspection->round);
    struct python_thread *thread =
        intern_slot(&self->threads, &capture->tid, sizeof(capture->tid), NULL);
    const struct system_call *call = &capture->stack->seen;
    /* To check a state that is known costs one read, and to list them all many. */
    if (!thread->state.address ||
        target_word(inspection->space->target,
                    thread->state.address + self->frames.memory.layout.thread_id) !=
            thread->state.id ||
        (capture->tid != capture->pid && thread->state.id - walk->last_sp >= LARGEST_THREAD_LOCALS))
        *thread = (struct python_thread){find_state(self, inspection->space, capture, walk),
                                         thread->stack, .lock = 0};
    thread->lock = 0;
    thread->has_timeout = call->args[3] != 0;
    thread->awaits_gil = thread->state.address && call->number == SYS_futex &&
                         call->args[0] - thread->state.gil < GIL_SIZE;
    if (!thread->state.address ||
        !python_read_stack(&self->frames, thread->state.address, &thread->stack)) {
        thread->state.address = thread->stack.frames.count = 0;
        return;
    }
    bool is_same_moment =
        python_join_stacks(&self->frames, inspection, capture, walk, &thread->stack, shown);
    if (!inspection->wants_scripts)
        shown->frames.count = 0;
    if (inspection->wants_names && inspection->round >= thread->name_is_due) {
        thread->name = capture->tid == capture->pid
                           ? profile_add_string(inspection->dictionary, "MainThread")
                           : read_name(self, inspection->dictionary, &thread->stack);
        thread->name_is_due = inspection->round + NAME_ROUNDS;
    }
    if (inspection->wants_waits && is_same_moment && capture->state == STATE_SLEEPING &&
        !thread->awaits_gil && !is_in_threading(self, inspection->dictionary, &thread->stack))
        thread->lock = python_awaited_lock(&self->frames, &inspection->space->maps, capture, walk);
}

typedef VEC(struct python_thread *) thread_list;

static struct python_thread *find_gil_holder(struct python *self, const thread_list *threads,
                                             uint64_t gil)
{
    struct python_memory *memory = &self->frames.memory;
    /* Between two holders it is free, and then the last one has kept the others waiting. */
    uint64_t holder = block_cache_word(&memory->objects, gil + memory->layout.gil_holder);
    VEC_FOR (thread, *threads)
        if ((*thread)->state.address == holder && !(*thread)->awaits_gil &&
            ((*thread)->sample->context.state == STATE_RUNNING ||
             block_cache_number(&memory->objects, gil + GIL_IS_LOCKED, sizeof(int32_t))))
            return *thread;
    return NULL;
}

/* An RLock has its owner's id just after its semaphore or mutex. Where two seem to have a Lock,
 * neither is named. */
static struct python_thread *find_lock_holder(struct python *self, const thread_list *threads,
                                              uint64_t lock)
{
    enum { RLOCK_OWNER = 24 };
    struct python_memory *memory = &self->frames.memory;
    uint64_t owner = python_has_type(memory, lock, "_thread.RLock")
                         ? block_cache_word(&memory->objects, lock + RLOCK_OWNER)
                         : 0;
    struct python_thread *found = NULL;
    size_t count = 0;
    VEC_FOR (thread, *threads)
        if (owner ? (*thread)->state.id == owner
                  : python_is_inside_with(memory, &(*thread)->stack, lock)) {
            found = *thread;
            count++;
        }
    return count == 1 ? found : NULL;
}

static struct object awaited_object(const struct inspection *inspection,
                                    const struct python_thread *thread)
{
    struct python *self = inspection->state;
    if (thread->awaits_gil)
        return (struct object){.kind = WAIT_SERVER_LOCK,
                               .name = profile_add_string(inspection->dictionary, GIL_NAME)};
    const char *name = python_has_type(&self->frames.memory, thread->lock, "_thread.RLock")
                           ? "threading.RLock"
                           : "threading.Lock";
    return (struct object){thread->lock, inspection->pid, WAIT_MUTEX,
                           .name = profile_add_string(inspection->dictionary, name)};
}

struct holder_search {
    const struct inspection *inspection;
    thread_list threads;
    struct intern holders; /* from a lock or a GIL to a pointer to its holder */
};

static struct python_thread *holder_for(struct holder_search *search,
                                        const struct python_thread *thread)
{
    bool is_new;
    uint64_t address = thread->awaits_gil ? thread->state.gil : thread->lock;
    struct python_thread **holder =
        intern_slot(&search->holders, &address, sizeof(address), &is_new);
    if (is_new && address)
        *holder = (thread->awaits_gil ? find_gil_holder : find_lock_holder)(
            search->inspection->state, &search->threads, address);
    return *holder;
}

/* The threads were read one after another, so a cycle counts only if none of them has run since the
 * round before. */
static bool is_deadlocked(struct holder_search *search, const struct python_thread *start)
{
    const struct python_thread *thread = start;
    for (size_t steps = 0; thread && steps < search->threads.count; steps++) {
        if (!thread->lock || thread->has_timeout ||
            (thread->sample->method != CAPTURE_UNCHANGED &&
             !search->inspection->space->target->is_recorded))
            return false;
        if ((thread = holder_for(search, thread)) == start)
            return true;
    }
    return false;
}

/* A Lock that nobody is seen to hold may as well be a signal, and its wait stays as it is. */
static void name_holder(struct holder_search *search, const struct python_thread *thread,
                        struct sample *sample)
{
    struct profile *dictionary = search->inspection->dictionary;
    const struct python_thread *holder = holder_for(search, thread);
    if (!holder && !thread->awaits_gil)
        return;
    struct wait wait = {.object = awaited_object(search->inspection, thread),
                        .holder.node = NO_NODE};
    if (holder) {
        wait.holder = holder_of_sample(dictionary, holder->sample, HOLDER_KNOWN);
        wait.holder.deadlocked = is_deadlocked(search, thread);
    }
    if (holder && holder->sample->context.state != STATE_RUNNING &&
        (holder->awaits_gil || holder->lock))
        wait.holder.awaits = awaited_object(search->inspection, holder);
    sample->context.wait = profile_add_wait(dictionary, &wait);
}

static void end_round(const struct inspection *inspection, struct sample *samples, size_t count)
{
    struct python *self = inspection->state;
    struct holder_search search = {.inspection = inspection};
    intern_init(&search.holders, sizeof(struct python_thread *));
    begin_round(self, inspection->round);
    for (struct sample *sample = samples; sample < samples + count; sample++) {
        uint32_t id = sample->context.pid == inspection->pid
                          ? intern_find(&self->threads, &sample->context.tid, sizeof(pid_t))
                          : INTERN_NONE;
        if (id == INTERN_NONE || sample->method == CAPTURE_UNREAD)
            continue;
        struct python_thread *thread = intern_value(&self->threads, id);
        thread->sample = sample;
        VEC_PUSH(search.threads, thread);
        /* Another name that the program has given to the kernel's thread stays. */
        if (thread->name &&
            (sample->context.name == sample->context.process ||
             starts_with(profile_string(inspection->dictionary, thread->name),
                         profile_string(inspection->dictionary, sample->context.name))))
            sample->context.name = thread->name;
    }
    VEC_FOR (thread, search.threads)
        if (inspection->wants_waits && ((*thread)->awaits_gil || (*thread)->lock) &&
            (*thread)->sample->context.state == STATE_SLEEPING)
            name_holder(&search, *thread, samples + ((*thread)->sample - samples));
    if (self->threads.count > 2 * search.threads.count + 1024) {
        struct python old = {.threads = self->threads};
        intern_init(&self->threads, sizeof(struct python_thread));
        VEC_FOR (thread, search.threads) {
            *(struct python_thread *)intern_slot(&self->threads, &(*thread)->sample->context.tid,
                                                 sizeof(pid_t), NULL) = **thread;
            (*thread)->stack = (struct python_stack){0};
        }
        forget_threads(&old);
    }
    free(search.threads.items);
    intern_deinit(&search.holders);
}

const struct inspector python_inspector = {
    .create = create, .destroy = destroy, .read_thread = read_thread, .end_round = end_round};
