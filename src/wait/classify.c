#include "wait/classify.h"

#include "symbol/globals.h"
#include "target/procfs.h"
#include "wait/server_waits.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum { FRAMES_IN_LIBC = 6 };

void wait_classifier_init(struct wait_classifier *classifier, struct profile *dictionary)
{
    classifier->dictionary = dictionary;
    intern_init(&classifier->globals, sizeof(uint32_t));
    intern_init(&classifier->server_functions, sizeof(bool));
    sockets_init(&classifier->sockets);
}

void wait_classifier_deinit(struct wait_classifier *classifier)
{
    intern_deinit(&classifier->globals);
    intern_deinit(&classifier->server_functions);
    sockets_deinit(&classifier->sockets);
}

/* What the innermost functions say of a futex, where they have names. WAIT_OTHER is nothing. */
static enum wait_kind kind_by_names(const struct walk *walk)
{
    static const struct {
        const char *part;
        enum wait_kind kind;
    } signs[] = {{"pthread_mutex_", WAIT_MUTEX},       {"pthread_rwlock_", WAIT_RWLOCK},
                 {"lll_lock_wait_private", WAIT_LOCK}, {"pthread_cond_", WAIT_CONDITION},
                 {"sem_wait", WAIT_SEMAPHORE},         {"sem_timedwait", WAIT_SEMAPHORE},
                 {"pthread_barrier_", WAIT_FUTEX},     {"pthread_once", WAIT_FUTEX}};
    for (size_t i = 0; i < MIN(walk->frames.count, FRAMES_IN_LIBC); i++) {
        const struct walk_frame *frame = &walk->frames.items[i];
        struct module *module = frame->code->module;
        if (!module || module != walk->frames.items[0].code->module)
            break;
        const struct symbol *symbol =
            module_symbol(module, frame->address - frame->code->bias, frame->function);
        /* glibc's own locks never wait through syscall(), nor does Go have any of them. */
        if (module->is_go || (symbol && strcmp(symbol->name, "syscall") == 0))
            return WAIT_FUTEX;
        for (size_t k = 0; symbol && k < COUNT_OF(signs); k++)
            if (strstr(symbol->name, signs[k].part))
                return signs[k].kind;
    }
    return WAIT_OTHER;
}

static uint32_t name_of(struct wait_classifier *classifier, struct space *space, uint64_t address)
{
    struct global global = global_locate(space, address);
    if (!global.module)
        return NO_STRING;
    uint32_t *name = intern_slot(&classifier->globals, &global, sizeof(global), NULL);
    if (!*name) {
        AUTO_FREE struct text text = {0};
        global_name(&global, LARGEST_PRIMITIVE, &text);
        *name = profile_add_string(classifier->dictionary, text.data);
    }
    return *name;
}

static struct object identify_futex(struct wait_classifier *classifier, struct process *process,
                                    const struct system_call *call, const struct walk *walk)
{
    enum wait_kind named = kind_by_names(walk);
    /* A thread that leaves a condition takes the mutex back, with an untimed wait of the plain
     * kind. */
    bool relocks = named == WAIT_CONDITION && (call->args[1] & 0x7f) == 0 && !call->args[3];
    struct lock lock = {0};
    if (named == WAIT_RWLOCK)
        lock = lock_identify_rwlock(process->space.target, call);
    else if (named == WAIT_OTHER || named == WAIT_MUTEX || relocks)
        lock = lock_identify(process->space.target, call);
    if (relocks && lock.type != LOCK_MUTEX)
        lock.type = LOCK_NONE;

    /* A condition has two futexes side by side, and waiters use them by turns. */
    struct object object = {.address = call->args[0], .pid = process->pid, .kind = named};
    if (lock.type != LOCK_NONE) {
        object.address = lock.address;
        object.kind = lock.type == LOCK_MUTEX    ? WAIT_MUTEX
                      : lock.type == LOCK_RWLOCK ? WAIT_RWLOCK
                                                 : WAIT_JOIN;
        process_note_contention(process, &lock);
    } else if (named == WAIT_CONDITION) {
        object.address -= object.address % sizeof(uint64_t);
    } else if (named == WAIT_MUTEX || named == WAIT_RWLOCK) {
        object.kind = WAIT_LOCK; /* another C library's, or one that has just been freed */
    } else if (named == WAIT_OTHER) {
        object.kind = WAIT_FUTEX;
    }
    if (object.kind != WAIT_JOIN)
        object.name = name_of(classifier, &process->space, object.address);
    return object;
}

/* The descriptor that a poll of just one waits to write to, or -1. */
static int polled_for_output(const struct target *target, const struct system_call *seen, long call)
{
    struct pollfd polled;
    bool is_one =
        (call == SYS_ppoll || strcmp(syscall_name(call), "poll") == 0) && seen->args[1] == 1;
    return is_one && TARGET_READ(target, seen->args[0], polled) &&
                   (polled.events & (POLLOUT | POLLIN)) == POLLOUT
               ? polled.fd
               : -1;
}

static struct object identify_output(struct wait_classifier *classifier,
                                     const struct target *target, pid_t tid, int fd)
{
    char link[PATH_MAX];
    if (target->is_recorded || procfs_readlink(link, "%d/fd/%d", tid, fd))
        snprintf(link, sizeof(link), "descriptor %d", fd);
    return (struct object){
        .kind = WAIT_WRITE,
        .name = profile_add_string(classifier->dictionary,
                                   sockets_describe(&classifier->sockets, tid, fd, link))};
}

/* For a sleep whose system call does not say what it is for. */
static void look_behind_sleep(struct wait_classifier *classifier, const struct process *process,
                              const struct capture *capture, const struct walk *walk, long call,
                              struct object *object)
{
    const struct target *target = process->space.target;
    struct server_wait wait = server_wait_identify(
        &process->server, walk, object->kind == WAIT_CONDITION, &classifier->server_functions);
    int output =
        wait.socket >= 0 ? wait.socket : polled_for_output(target, &capture->stack->seen, call);
    if (wait.lock.length)
        *object =
            (struct object){.kind = WAIT_SERVER_LOCK,
                            .address = wait.address,
                            .name = profile_add_string(classifier->dictionary, wait.lock.data)};
    else if (output >= 0)
        *object = identify_output(classifier, target, capture->tid, output);
    free(wait.lock.data);
}

uint32_t wait_classify(struct wait_classifier *classifier, struct process *process,
                       const struct capture *capture, const struct walk *walk, long call)
{
    const struct captured_stack *stack = capture->stack;
    struct wait wait = {.holder.node = NO_NODE};
    if (stack->seen.running || capture->state == STATE_RUNNING)
        return NO_WAIT;
    if (call == SYS_futex && stack->seen.number != NO_SYSTEM_CALL) {
        wait.object = identify_futex(classifier, process, &stack->seen, walk);
    } else if (stack->file) {
        const char *name = sockets_describe(&classifier->sockets, capture->tid,
                                            (int)stack->seen.args[0], stack->file);
        wait.object = (struct object){.kind = wait_kind_of_call(&stack->seen),
                                      .name = profile_add_string(classifier->dictionary, name)};
    }
    if ((wait.object.kind == WAIT_OTHER || wait.object.kind == WAIT_CONDITION) &&
        capture->state == STATE_SLEEPING && !stack->is_torn && !stack->is_bare)
        look_behind_sleep(classifier, process, capture, walk, call, &wait.object);
    return profile_add_wait(classifier->dictionary, &wait);
}
