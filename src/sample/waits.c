#include "sample/waits.h"

#include "sample/holders.h"
#include "symbol/globals.h"

#include <fcntl.h>
#include <sys/syscall.h>

/* A variable of this size is the lock or condition itself, and no structure that holds one. */
enum { LARGEST_PRIMITIVE = 56, FRAMES_IN_LIBC = 4 };

static enum wait_kind kind_of_io(const struct system_call *call)
{
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_getdents64:
        return WAIT_READ;
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_fallocate:
    case SYS_ftruncate:
        return WAIT_WRITE;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync_file_range:
    case SYS_syncfs:
        return WAIT_SYNC;
    case SYS_flock:
        return WAIT_FILE_LOCK;
    case SYS_fcntl:
        return (int)call->args[1] == F_SETLKW || (int)call->args[1] == F_OFD_SETLKW ? WAIT_FILE_LOCK
                                                                                    : WAIT_OTHER;
    case SYS_connect:
        return WAIT_CONNECT;
    case SYS_accept:
    case SYS_accept4:
        return WAIT_ACCEPT;
    default:
        return WAIT_OTHER;
    }
}

void waits_inspect(struct capture *capture)
{
    char link[PATH_MAX];
    if (kind_of_io(&capture->seen) != WAIT_OTHER &&
        task_read_descriptor(&capture->thread->task, (int)capture->seen.args[0], link) == 0)
        capture->file = xstrdup(link);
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

static uint32_t name_of(struct ledger *ledger, struct space *space, uint64_t address)
{
    struct global global = global_locate(space, address);
    if (!global.module)
        return NO_STRING;
    uint32_t *name = intern_slot(&ledger->globals, &global, sizeof(global), NULL);
    if (!*name) {
        AUTO_FREE struct text text = {0};
        global_name(&global, LARGEST_PRIMITIVE, &text);
        *name = profile_add_string(ledger->profile, text.data);
    }
    return *name;
}

static struct object identify_futex(struct ledger *ledger, const struct capture *capture,
                                    const struct walk *walk)
{
    struct process *process = capture->thread->process;
    enum wait_kind named = kind_by_names(walk);
    /* A thread that leaves a condition takes the mutex back, with an untimed wait of the plain
     * kind. */
    bool relocks =
        named == WAIT_CONDITION && (capture->seen.args[1] & 0x7f) == 0 && !capture->seen.args[3];
    struct lock lock = {0};
    if (named == WAIT_OTHER || named == WAIT_MUTEX || named == WAIT_RWLOCK || relocks)
        lock = lock_identify(&process->space.memory, &capture->seen);
    if (relocks && lock.type != LOCK_MUTEX)
        lock.type = LOCK_NONE;

    /* A condition has two futexes side by side, and waiters use them by turns. */
    struct object object = {.address = capture->seen.args[0], .pid = process->pid, .kind = named};
    if (lock.type != LOCK_NONE) {
        object.address = lock.address;
        object.kind = lock.type == LOCK_MUTEX    ? WAIT_MUTEX
                      : lock.type == LOCK_RWLOCK ? WAIT_RWLOCK
                                                 : WAIT_JOIN;
        holders_watch(process, &lock);
    } else if (named == WAIT_CONDITION) {
        object.address -= object.address % sizeof(uint64_t);
    } else if (named == WAIT_MUTEX || named == WAIT_RWLOCK) {
        object.kind = WAIT_LOCK; /* another C library's, or one that has just been freed */
    } else if (named == WAIT_OTHER) {
        object.kind = WAIT_FUTEX;
    }
    if (object.kind != WAIT_JOIN)
        object.name = name_of(ledger, &process->space, object.address);
    return object;
}

uint32_t waits_identify(struct ledger *ledger, const struct capture *capture,
                        const struct walk *walk, long call)
{
    struct wait wait = {.holder.node = NO_NODE};
    if (capture->seen.running || capture->state == STATE_RUNNING)
        return NO_WAIT;
    if (call == SYS_futex && capture->seen.number != NO_SYSTEM_CALL) {
        wait.object = identify_futex(ledger, capture, walk);
    } else if (capture->file) {
        const char *name = sockets_describe(&ledger->sockets, &capture->thread->task,
                                            (int)capture->seen.args[0], capture->file);
        wait.object = (struct object){.kind = kind_of_io(&capture->seen),
                                      .name = profile_add_string(ledger->profile, name)};
    }
    return profile_add_wait(ledger->profile, &wait);
}
