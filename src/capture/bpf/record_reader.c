#include "capture/bpf/record_reader.h"

#include "capture/stack_copier.h"
#include "capture/syscall_restart.h"

#include <stdlib.h>

/* A target that reads the copied pages first, and the live process for any other address. */
struct copied_target {
    struct target target;
    const struct target *live;
    struct record_reading *reading;
    bool has_holes;
};

/* The copy of the page that has that address, or NULL. A record's pages are a list, last first. */
static const unsigned char *find_page(const struct record_reading *reading, uint64_t address)
{
    const struct page_label *labels = reading->bpf->shared->labels;
    for (uint32_t place = reading->record->last_page; place; place = labels[place - 1].previous)
        if (labels[place - 1].address == address - address % COPIED_PAGE)
            return reading->bpf->pages + (size_t)(place - 1) * COPIED_PAGE;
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

/* A server that writes its own titles changes them with each statement, so the copy counts. */
static void read_title(const struct target *target, char *title, size_t size)
{
    const struct copied_target *copied = (const struct copied_target *)target;
    uint64_t address = copied->reading->record->title;
    if (!find_page(copied->reading, address) || !target_string(target, address, title, size) ||
        !server_wrote_title(&copied->reading->process->server, title))
        copied->live->ops->read_title(copied->live, title, size);
    for (size_t length = strlen(title); length && title[length - 1] == ' ';)
        title[--length] = '\0';
}

/* Whatever lies beyond the kernel's guess at the stack is added to the request for the next copy.
 * What is too large for that, or could not be read in an interrupt, is read afterwards. */
static ssize_t read_stack(void *arg, uint64_t address, void *buffer, size_t size)
{
    struct copied_target *copied = arg;
    struct record_reading *reading = copied->reading;
    size_t done = read_pages(reading, address, buffer, size);
    bool is_guessed =
        address >= reading->record->stack_start && address < reading->record->stack_end;
    while (is_guessed && !reading->is_retry && done < size &&
           address + done < reading->record->stack_end) {
        size_t hole = MIN(size - done, COPIED_PAGE - (address + done) % COPIED_PAGE);
        memset((char *)buffer + done, 0, hole);
        done += hole + read_pages(reading, address + done + hole, (char *)buffer + done + hole,
                                  size - done - hole);
        copied->has_holes = true;
    }
    /* Before the first walk, the copier asks for more than it needs, so a short read is no loss. */
    if (is_guessed && !reading->is_retry && !reading->hints.top)
        return (ssize_t)done;
    uint64_t from = is_guessed ? reading->record->stack_end : address;
    struct page_request request = reading->request;
    bool fits = from >= address + size || page_request_add(&request, from, address + size - from);
    if (fits)
        reading->request = request;
    if (done == size)
        return (ssize_t)done;
    if (fits && address + done >= from &&
        target_read(copied->live, address + done, &(char){0}, 1) == 1)
        reading->lacks_pages = true;
    if (reading->outer)
        done += outer_stack_read_after(reading->outer, &reading->process->space.maps, copied->live,
                                       (struct stack_part){address, size, buffer}, done,
                                       &reading->lacks_pages);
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

/* The kernel's stack as /proc spells it: without the scheduler's frames, and without the interrupt
 * or hook that made the copy.
 */
static char *spell_kernel_stack(const struct record_reading *reading)
{
    const struct record *record = reading->record;
    struct text text = {0};
    for (uint32_t i = 0; i < record->kernel_frames; i++) {
        const uint64_t *frames =
            (const void *)(reading->bpf->pages + (size_t)(record->kernel_page - 1) * COPIED_PAGE);
        const char *name = bpf_module_name_address(reading->bpf, frames[i]);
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

    /* The check that libraries are still in place must read the copied pages too. */
    process->space.target = &copied.target;
    stack_copier_fill(&(struct stack_copier){&process->space, read_stack, &copied, reading->buffer},
                      stack);
    process->space.target = live;
    stack->has_holes = copied.has_holes;
    stack->checked.resolved = MIN(stack->checked.resolved, reading->resolved);
    stack_copier_keep(stack);

    if (reading->locks)
        note_held_locks(reading, reading->locks, &stack->held);
    if (settings->sessions || settings->titles) {
        stack->session = xmalloc(sizeof(*stack->session));
        server_read_session(&process->server, &copied.target, reading->record->thread_pointer,
                            capture_session_request(settings), stack->session);
    }
    stack->kernel = spell_kernel_stack(reading);
    return stack;
}
