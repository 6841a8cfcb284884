/*
 * Makes a sample of each goroutine. One that is on a thread has that thread's sample. Any other is
 * read as it lies, and its record is read again afterwards, as a stack can move. One whose record
 * has long been the same keeps its stack.
 */
#include "runtimes/go/go.h"
#include "runtimes/go/layout.h"

#include "profile/pattern.h"
#include "target/block_cache.h"
#include "util/clock.h"
#include "util/thread_map.h"

#include <stdlib.h>

enum {
    GO_RUNNABLE = 1,
    GO_RUNNING,
    GO_IN_CALL,
    GO_WAITING,
    GO_DEAD = 6,
    GO_PREEMPTED = 9,
    GO_LEAKED,
    GO_IS_SCANNED = 0x1000
};
/* A record's count of turns has only eight bits, so it is not trusted until it has stood still for
 * some rounds. */
enum { LIVELY_ROUNDS = 2, MOST_TRIES = 3, WAITING_FRAMES = 6 };

/* What is read of a goroutine's record. */
struct record {
    uint64_t id, status, reason, turns, low, high, sp, pc, created_at;
};

struct goroutine {
    struct record record;
    uint64_t moved_in; /* the round */
    struct sample sample;
};

/* Of a thread's last stack. */
struct go_thread {
    uint64_t root_sp;
    bool is_runtimes; /* it began in Go's code */
};

struct go {
    struct go_layout layout;
    struct module *module;
    uint64_t bias;
    struct block_cache records;
    struct thread_map threads;
    VEC(struct goroutine) goroutines; /* in the runtime's order, which never changes */
    struct intern creators;           /* from a PC to the name of its function */
    struct walk walk;
    unsigned char *buffer;
};

static void *create(const struct inspection *inspection, const struct code *code, const char **note)
{
    struct go *self = xcalloc(1, sizeof(*self));
    *self = (struct go){.module = code->module,
                        .bias = code->bias,
                        .records.target = inspection->space->target,
                        .threads.value_size = sizeof(struct go_thread)};
    if (!go_find_fields(inspection->space, code, &self->layout)) {
        *note =
            "its threads are shown in place of goroutines, as it is of a version of Go that pmp does not know";
        free(self);
        return NULL;
    }
    intern_init(&self->creators, sizeof(uint32_t));
    self->buffer = stack_buffer_create();
    return self;
}

static void destroy(void *state)
{
    struct go *self = state;
    block_cache_deinit(&self->records);
    thread_map_deinit(&self->threads);
    intern_deinit(&self->creators);
    stack_buffer_destroy(self->buffer);
    free(self->goroutines.items);
    free(self->walk.frames.items);
    free(self);
}

static void read_thread(const struct inspection *inspection, const struct capture *capture,
                        const struct walk *walk, struct walk *shown)
{
    (void)shown;
    struct go *self = inspection->state;
    bool is_new;
    *(struct go_thread *)thread_map_get(&self->threads, capture->tid, &is_new) = (struct go_thread){
        walk->last_sp, walk->frames.count &&
                           walk->frames.items[walk->frames.count - 1].code->module == self->module};
}

static uint64_t number_at(const unsigned char *bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes + offset, size);
    return number;
}

static struct record parse_record(const struct go_layout *layout, const unsigned char *bytes)
{
    uint64_t status = number_at(bytes, layout->status, sizeof(uint32_t)) & ~(uint64_t)GO_IS_SCANNED;
    return (struct record){
        number_at(bytes, layout->id, CPU_WORD),
        status,
        bytes[layout->reason],
        bytes[layout->turns],
        number_at(bytes, GO_STACK_LOW, CPU_WORD),
        number_at(bytes, GO_STACK_HIGH, CPU_WORD),
        number_at(bytes, status == GO_IN_CALL ? layout->call_sp : GO_SAVED_SP, CPU_WORD),
        number_at(bytes, status == GO_IN_CALL ? layout->call_pc : GO_SAVED_PC, CPU_WORD),
        number_at(bytes, layout->created_at, CPU_WORD)};
}

/* The runtime keeps the records of ended goroutines, and spare ones for threads of C. */
static bool is_alive(const struct record *record)
{
    return record->status && record->status != GO_DEAD && record->status <= GO_LEAKED;
}

static const char *function_at(struct go *self, uint64_t pc)
{
    const struct symbol *symbol = module_symbol(self->module, pc - self->bias, 0);
    return symbol ? symbol->name : "";
}

static uint32_t name_by_creator(const struct inspection *inspection, uint64_t pc)
{
    struct go *self = inspection->state;
    uint32_t *name = intern_slot(&self->creators, &pc, sizeof(pc), NULL);
    if (!*name) {
        const char *creator = function_at(self, pc - 1);
        *name = profile_add_string(
            inspection->dictionary,
            !*creator || pattern_matches_name("runtime.rt0_go*|runtime.newproc*", creator)
                ? "main"
                : creator);
    }
    return *name;
}

/* The function that sleeps has its entry in the runtime's queue among its variables. That has the
 * goroutine and the semaphore. */
static uint64_t find_mutex(const struct target *target, const struct stack_copy *copy,
                           const struct walk *walk, uint64_t goroutine)
{
    enum { ENTRY_SEMAPHORE = 24, SEMAPHORE_IN_MUTEX = 4 };
    uint64_t entry;
    for (uint64_t at = walk->frames.items->sp;
         walk->frames.count > 2 && at < walk->frames.items[2].sp &&
         stack_copy_read(copy, at, &entry);
         at += CPU_WORD)
        if (entry >> 32 && target_word(target, entry) == goroutine &&
            target_word(target, entry + ENTRY_SEMAPHORE))
            return target_word(target, entry + ENTRY_SEMAPHORE) - SEMAPHORE_IN_MUTEX;
    return 0;
}

static uint32_t find_wait(const struct inspection *inspection, const struct stack_copy *copy,
                          uint64_t address, const char *reason)
{
    struct go *self = inspection->state;
    struct wait wait = {.holder.node = NO_NODE};
    for (size_t i = 0; i < MIN(self->walk.frames.count, WAITING_FRAMES) &&
                       (starts_with(reason, "sem") || starts_with(reason, "sync."));
         i++) {
        const char *name = function_at(self, self->walk.frames.items[i].address);
        if (pattern_matches_name(
                "*sync.runtime_SemacquireMutex|*sync.runtime_SemacquireRWMutex*|sync.(*RWMutex).*",
                name))
            wait.object.kind = WAIT_RWLOCK;
        else if (pattern_matches_name("*sync.(*Mutex).lockSlow", name))
            wait.object.kind = WAIT_MUTEX;
    }
    if (wait.object.kind == WAIT_MUTEX &&
        (wait.object.address = find_mutex(inspection->space->target, copy, &self->walk, address)))
        wait.object.pid = inspection->pid;
    return wait.object.kind ? profile_add_wait(inspection->dictionary, &wait) : NO_WAIT;
}

/* Returns false if it ran meanwhile, and then leaves its new record. */
static bool read_stack(const struct inspection *inspection, uint64_t address, struct record *record,
                       struct sample *sample)
{
    struct go *self = inspection->state;
    const struct target *target = inspection->space->target;
    struct record before = *record;
    struct stack_copy copy = {
        .parts = {{record->sp, MIN(record->high - record->sp, STACK_MOST_BYTES), self->buffer}}};
    unsigned char bytes[GO_LARGEST_RECORD] = {0};
    bool is_read = record->status != GO_RUNNING &&
                   record->sp - record->low < record->high - record->low &&
                   target_read(target, record->sp, self->buffer, copy.parts->size) ==
                       (ssize_t)copy.parts->size;
    target_read(target, address, bytes, self->layout.size);
    *record = parse_record(&self->layout, bytes);
    if (!is_read || memcmp(record, &before, sizeof(before)) != 0)
        return false;
    register_set(&copy.registers, CPU_SP, record->sp);
    register_set(&copy.registers, CPU_PC, record->pc);
    walk_stack(&self->walk, inspection->rules, inspection->space, &copy);
    bool is_queued = record->status == GO_RUNNABLE || record->status == GO_PREEMPTED;
    const char *reason = is_queued ? ""
                         : record->status == GO_IN_CALL
                             ? "syscall"
                             : self->layout.reasons[record->reason % GO_MOST_REASONS];
    *sample =
        (struct sample){.context = {.state = is_queued ? STATE_RUNNING : STATE_SLEEPING,
                                    .activity = is_queued ? ACTIVITY_QUEUED : ACTIVITY_UNKNOWN,
                                    .wait = inspection->wants_waits && self->walk.frames.count
                                                ? find_wait(inspection, &copy, address, reason)
                                                : NO_WAIT,
                                    .session = profile_add_session(
                                        inspection->dictionary,
                                        &(struct session){.event = profile_add_string(
                                                              inspection->dictionary, reason)})},
                        .stack = inspection->add_stack(inspection, &self->walk),
                        .is_truncated = self->walk.end != WALK_ROOT,
                        .method = CAPTURE_ASLEEP};
    return true;
}

struct on_thread {
    uint64_t root_sp;
    const struct sample *sample; /* NULL once a goroutine has it */
    bool is_runtimes;
};

/* One round's work. */
struct listing {
    const struct inspection *inspection;
    VEC(struct on_thread) threads; /* by that SP */
    uint32_t process;
    int64_t now;
};

static const struct sample *take_thread(struct listing *listing, const struct record *record)
{
    size_t place = VEC_COUNT_UP_TO(listing->threads, record->high);
    struct on_thread *thread = place ? &listing->threads.items[place - 1] : NULL;
    const struct sample *sample = thread && thread->root_sp >= record->low ? thread->sample : NULL;
    if (sample)
        thread->sample = NULL;
    return sample;
}

/* Brings the goroutine's sample up to date. Returns false if it has ended. */
static bool follow(struct listing *listing, uint64_t address, struct goroutine *goroutine)
{
    const struct inspection *inspection = listing->inspection;
    struct go *self = inspection->state;
    unsigned char bytes[GO_LARGEST_RECORD];
    if (!block_cache_read(&self->records, address, bytes, self->layout.size))
        return false;
    struct record record = parse_record(&self->layout, bytes);
    struct sample *sample = &goroutine->sample, last = *sample;
    const struct sample *on_thread = is_alive(&record) ? take_thread(listing, &record) : NULL;
    bool has_moved = memcmp(&record, &goroutine->record, sizeof(record)) != 0 ||
                     record.status == GO_RUNNING || !last.streak,
         is_read = !on_thread && !has_moved && last.method != CAPTURE_UNREAD &&
                   inspection->round > goroutine->moved_in + LIVELY_ROUNDS;
    goroutine->moved_in = has_moved || on_thread ? inspection->round : goroutine->moved_in;
    sample->method = CAPTURE_UNCHANGED;
    for (int tries = 0; !on_thread && !is_read && tries < MOST_TRIES && is_alive(&record); tries++)
        is_read = read_stack(inspection, address, &record, sample);
    bool is_same = record.id == goroutine->record.id;
    goroutine->record = record;
    if (!is_alive(&record))
        return false;
    if (on_thread)
        *sample = *on_thread;
    else if (!is_read)
        *sample = (struct sample){
            .context.state = STATE_RUNNING,
            .method = CAPTURE_UNREAD,
            .stack = profile_add_node(inspection->dictionary, NO_NODE,
                                      profile_add_label(inspection->dictionary, LABEL_RUNNING))};
    if (!on_thread)
        sample->cpu = (struct cpu_interval){
            .span = is_same && last.time ? (uint64_t)(listing->now - last.time) : 0,
            .on_cpu = has_moved,
            .slices = has_moved};
    sample->time = listing->now;
    sample->streak =
        is_same && sample->stack == last.stack && sample->context.state != STATE_RUNNING
            ? last.streak + 1
            : 1;
    sample->context.pid = inspection->pid;
    sample->context.tid = (int32_t)((record.id - 1) % INT32_MAX) + 1;
    sample->context.process = listing->process;
    sample->context.name = has_moved || !last.context.name
                               ? name_by_creator(inspection, record.created_at)
                               : last.context.name;
    /* The runtime notes when a wait began only once the collector has come by. */
    int64_t since = (int64_t)number_at(bytes, self->layout.waits_since, CPU_WORD);
    if (since > 0 && since < listing->now && record.status == GO_WAITING && !on_thread &&
        !inspection->space->target->is_recorded)
        profile_note_age(inspection->dictionary, sample->context.session,
                         (struct age){listing->now - since, 0});
    return true;
}

static bool list_tasks(const struct inspection *inspection, const struct sample *samples,
                       size_t count, sample_list *tasks)
{
    struct go *self = inspection->state;
    const struct target *target = inspection->space->target;
    if (!self->layout.all)
        go_find_goroutines(target, self->module->image, self->bias, &self->layout);
    /* The runtime sets the address of a larger list before its length. */
    uint64_t length = self->layout.all ? target_word(target, self->layout.all + CPU_WORD) : 0;
    AUTO_FREE uint64_t *addresses = xcalloc(length = MIN(length, GO_MOST_GOROUTINES), CPU_WORD);
    if (!length || target_read(target, target_word(target, self->layout.all), addresses,
                               length * CPU_WORD) != (ssize_t)(length * CPU_WORD))
        return false;

    struct listing listing = {.inspection = inspection, .now = clock_now()};
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        bool is_new;
        if (sample->context.pid != inspection->pid)
            continue;
        const struct go_thread *thread =
            thread_map_get(&self->threads, sample->context.tid, &is_new);
        bool is_unread = sample->method == CAPTURE_UNREAD;
        VEC_PUSH(listing.threads, (struct on_thread){is_unread ? 0 : thread->root_sp, sample,
                                                     thread->is_runtimes || is_unread});
        listing.process = sample->context.process;
    }
    VEC_SORT(listing.threads, compare_first_member);
    block_cache_clear(&self->records);
    while (self->goroutines.count < length)
        VEC_PUSH(self->goroutines, (struct goroutine){0});
    for (size_t i = 0; i < length && listing.threads.count; i++)
        if (follow(&listing, addresses[i], &self->goroutines.items[i]))
            VEC_PUSH(*tasks, self->goroutines.items[i].sample);
    /* Threads of C stay, and so does the poller if a peer has left it with no answer. */
    VEC_FOR (thread, listing.threads)
        if (thread->sample &&
            (!thread->is_runtimes || thread->sample->context.state == STATE_STOPPED ||
             (profile_wait(inspection->dictionary, thread->sample->context.wait)->evidence &
              EVIDENCE_UNANSWERED)))
            VEC_PUSH(*tasks, *thread->sample);
    free(listing.threads.items);
    thread_map_end_round(&self->threads);
    return true;
}

const struct inspector go_inspector = {.shows_tasks = true,
                                       .create = create,
                                       .destroy = destroy,
                                       .read_thread = read_thread,
                                       .list_tasks = list_tasks};
