#include "capture/bpf/record_reader.h"

#include "capture/stack_copier.h"
#include "capture/syscall_restart.h"

#include <stdlib.h>

/* The process as the record has it. What that lacks is read from the process as it is now. */
struct copied_target {
    struct target target;
    const struct target *live;
    struct record_reading *reading;
};

#define FOR_PAGES(place, reading)                                                                  \
    for (uint32_t(place) = (reading)->record->last_page; (place);                                  \
         (place) = (reading)->side->ledger->labels[(place)-1].previous)

static const unsigned char *find_page(const struct record_reading *reading, uint64_t address)
{
    FOR_PAGES(place, reading)
    if (reading->side->ledger->labels[place - 1].address == address - address % COPIED_PAGE)
        return reading->side->pages + (size_t)(place - 1) * COPIED_PAGE;
    return NULL;
}

/* Returns how many bytes came before the first page that is lacking. */
static size_t read_pages(const struct record_reading *reading, uint64_t address, void *buffer,
                         size_t size)
{
    size_t done = 0;
    for (const unsigned char *page; done < size && (page = find_page(reading, address + done));) {
        size_t skip = (address + done) % COPIED_PAGE, length = MIN(size - done, COPIED_PAGE - skip);
        memcpy((char *)buffer + done, page + skip, length);
        done += length;
    }
    return done;
}

static ssize_t read_any(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    const struct copied_target *copied = (const struct copied_target *)target;
    size_t done = read_pages(copied->reading, address, buffer, size);
    return done ? (ssize_t)done : target_read(copied->live, address, buffer, size);
}

/* PostgreSQL writes a new one for each statement. */
static void read_title(const struct target *target, char *title, size_t size)
{
    const struct copied_target *copied = (const struct copied_target *)target;
    uint64_t address = copied->reading->record->title;
    if (server_kind(&copied->reading->process->server) != SERVER_POSTGRES ||
        !find_page(copied->reading, address) || !target_string(target, address, title, size) ||
        !starts_with(title, "postgres: "))
        copied->live->ops->read_title(copied->live, title, size);
    for (size_t length = strlen(title); length && title[length - 1] == ' ';)
        title[--length] = '\0';
}

/* A stack is never read from the live process, where it has changed. */
static ssize_t read_stack(void *arg, uint64_t address, void *buffer, size_t size)
{
    struct copied_target *copied = arg;
    struct record_reading *reading = copied->reading;
    size_t done = read_pages(reading, address, buffer, size);
    bool is_guessed =
        address >= reading->record->stack_start && address < reading->record->stack_end;
    /* Before any walk, the copier asks for all that could be stack. */
    if (is_guessed && !reading->is_retry && !reading->hints.top)
        return (ssize_t)done;
    uint64_t from = is_guessed ? reading->record->stack_end : address;
    if (from < address + size && !wishes_add(&reading->wishes, from, address + size - from))
        reading->is_too_large = done < size;
    reading->lacks_pages |= done < size;
    return (ssize_t)done;
}

static void note_held_locks(const struct record_reading *reading,
                            const struct lock_addresses *locks, struct lock_addresses *held)
{
    for (size_t i = 0; reading->inner_tid && i < locks->count; i++) {
        int32_t owner;
        if (read_pages(reading, locks->of[i], &owner, sizeof(owner)) == sizeof(owner) &&
            owner == reading->inner_tid)
            held->of[held->count++] = locks->of[i];
    }
}

/* As /proc spells it: without the scheduler, and without the interrupt or hook that made the copy.
 */
static char *spell_kernel_stack(const struct record_reading *reading)
{
    const struct record *record = reading->record;
    struct text text = {0};
    for (uint32_t i = 0; i < record->kernel_frames; i++) {
        const uint64_t *frames =
            (const void *)(reading->side->pages + (size_t)(record->kernel_page - 1) * COPIED_PAGE);
        const char *name = bpf_side_name_address(reading->side, frames[i]);
        if (starts_with(name, "asm_sysvec_call_function") || starts_with(name, "__schedule+") ||
            starts_with(name, "try_to_wake_up+"))
            text_cut(&text, 0);
        else if (text.length || !starts_with(name, "schedule"))
            text_printf(&text, "%s\n", name);
    }
    return text.data;
}

struct captured_stack *record_read(struct record_reading *reading)
{
    static const struct target_ops ops = {.read = read_any, .read_title = read_title};
    struct process *process = reading->process;
    struct target *live = process->space.target;
    const struct capture_settings *settings = reading->settings;
    struct copied_target copied = {.target = *live, .live = live, .reading = reading};
    copied.target.ops = &ops;

    struct user_regs_struct registers;
    struct captured_stack *stack = xmalloc(sizeof(*stack));
    *stack = (struct captured_stack){.hints = reading->hints, .generation = reading->generation};
    long result;
    cpu_from_kernel(reading->record->registers, &registers, &stack->seen, &result);
    cpu_from_ptrace(&registers, &stack->copy.registers);
    stack->call = stack->seen.number;
    stack->is_newborn = restart_is_birth(&stack->seen, result);

    /* The libraries are compared with the copy, too. */
    process->space.target = &copied.target;
    stack_copier_fill(&(struct stack_copier){&process->space, read_stack, &copied, reading->buffer},
                      stack);
    process->space.target = live;
    stack->checked.resolved = MIN(stack->checked.resolved, reading->resolved);
    stack_copier_keep(stack);

    if (reading->locks)
        note_held_locks(reading, reading->locks, &stack->held);
    if (settings->sessions || settings->titles) {
        struct server server = process->server;
        server.program.target = &copied.target;
        stack->session = xmalloc(sizeof(*stack->session));
        server_read_session(&server, &copied.target, reading->record->thread_pointer,
                            capture_session_request(settings), stack->session);
    }
    stack->kernel = spell_kernel_stack(reading);
    return stack;
}
