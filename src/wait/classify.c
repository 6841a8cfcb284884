#include "wait/classify.h"

#include "runtimes/runtime.h"
#include "symbol/globals.h"
#include "target/procfs.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

/* The most frames that the C library has between a lock's function and its system call. */
enum { FRAMES_IN_LIBC = 6 };

void wait_classifier_init(struct wait_classifier *classifier, struct profile *dictionary,
                          struct sockets *sockets)
{
    classifier->dictionary = dictionary;
    intern_init(&classifier->globals, sizeof(uint32_t));
    classifier->servers = (server_states){0};
    classifier->sockets = sockets;
}

void wait_classifier_deinit(struct wait_classifier *classifier)
{
    intern_deinit(&classifier->globals);
    server_states_deinit(&classifier->servers);
}

/* The kind of futex, by the names of the C library's frames. WAIT_OTHER means that they do not
 * tell. */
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
        /* glibc's locks never wait through syscall(), or in a runtime that has its own. */
        if (module->runtime->has_own_locks || (symbol && strcmp(symbol->name, "syscall") == 0))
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
    /* A thread that leaves a condition's wait takes the mutex back, by a FUTEX_WAIT with no
     * timeout. */
    bool relocks = named == WAIT_CONDITION && (call->args[1] & 0x7f) == 0 && !call->args[3];
    struct lock lock = {0};
    if (named == WAIT_RWLOCK)
        lock = lock_identify_rwlock(process->space.target, call);
    else if (named == WAIT_OTHER || named == WAIT_MUTEX || named == WAIT_LOCK || relocks)
        lock = lock_identify(process->space.target, call);
    if ((relocks && lock.type != LOCK_MUTEX) || (named == WAIT_LOCK && lock.type != LOCK_STREAM))
        lock.type = LOCK_NONE;

    /* A condition has two futexes side by side, and waiters use them by turns. */
    struct object object = {.address = call->args[0], .pid = process->pid, .kind = named};
    if (lock.type != LOCK_NONE) {
        object.address = lock.address;
        object.kind = lock.type == LOCK_MUTEX    ? WAIT_MUTEX
                      : lock.type == LOCK_RWLOCK ? WAIT_RWLOCK
                      : lock.type == LOCK_STREAM ? WAIT_LOCK
                                                 : WAIT_JOIN;
        if (lock.type != LOCK_STREAM)
            process_note_contention(process, &lock);
    } else if (named == WAIT_CONDITION) {
        object.address -= object.address % sizeof(uint64_t);
    } else if (named == WAIT_MUTEX || named == WAIT_RWLOCK) {
        object.kind = WAIT_LOCK; /* it is another C library's, or has just been released */
    } else if (named == WAIT_OTHER) {
        object.kind = WAIT_FUTEX;
    }
    if (object.kind != WAIT_JOIN)
        object.name = name_of(classifier, &process->space, object.address);
    return object;
}

/* If the call polls just one descriptor, and only for writing, returns that; otherwise -1. */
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

static uint32_t name_file(struct wait_classifier *classifier, pid_t tid, const char *link)
{
    const struct socket_state *socket = sockets_look_up(classifier->sockets, tid, link);
    return profile_add_string(classifier->dictionary, socket && socket->name ? socket->name : link);
}

static struct object identify_output(struct wait_classifier *classifier,
                                     const struct target *target, pid_t tid, int fd)
{
    char link[PATH_MAX];
    if (target->is_recorded || procfs_readlink(link, "%d/fd/%d", tid, fd))
        snprintf(link, sizeof(link), "descriptor %d", fd);
    return (struct object){.kind = WAIT_WRITE, .name = name_file(classifier, tid, link)};
}

/* A server, or the argument of a poll, can know more of a sleep than its system call says. */
static void refine_object(struct wait_classifier *classifier, const struct process *process,
                          const struct capture *capture, const struct walk *walk, long call,
                          struct object *object)
{
    const struct target *target = process->space.target;
    struct server_wait wait = server_waits_read(
        &classifier->servers, (struct server_sleep){.server = &process->server,
                                                    .walk = walk,
                                                    .session = capture->stack->session,
                                                    .thread_state = capture->state,
                                                    .kind = object->kind});
    int output = wait.socket;
    if (output < 0 && object->kind == WAIT_OTHER && capture->state == STATE_SLEEPING)
        output = polled_for_output(target, &capture->stack->seen, call);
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
        wait.object = (struct object){.kind = wait_kind_of_call(&stack->seen),
                                      .name = name_file(classifier, capture->tid, stack->file)};
    }
    if (!stack->is_torn && !stack->is_bare)
        refine_object(classifier, process, capture, walk, call, &wait.object);
    return profile_add_wait(classifier->dictionary, &wait);
}
