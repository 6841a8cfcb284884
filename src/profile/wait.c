#include "profile/wait.h"

#include "util/alloc.h"

#include <fcntl.h>
#include <sys/syscall.h>

const char *const wait_kind_names[WAIT_KINDS] = {
    "other", "mutex", "rwlock",    "lock",    "join",   "condition",   "semaphore", "futex", "read",
    "write", "sync",  "file lock", "connect", "accept", "server lock", "open",      "child"};

struct lock_name lock_name_split(const char *name)
{
    const char *subject = strstr(name, LOCK_SUBJECT);
    if (!subject)
        return (struct lock_name){.type_length = (int)strlen(name)};
    const char *start = subject + strlen(LOCK_SUBJECT), *index = strstr(start, LOCK_INDEX);
    return (struct lock_name){(int)(subject - name), start,
                              (int)(index ? (size_t)(index - start) : strlen(start))};
}

void queue_note(struct queue *queue, uint64_t round, uint32_t length)
{
    uint32_t *longest = queue->longest;
    for (; round >> queue->shift >= QUEUE_STRETCHES; queue->shift++)
        for (size_t i = 0; i < QUEUE_STRETCHES; i++)
            longest[i] = i < QUEUE_STRETCHES / 2 ? MAX(longest[2 * i], longest[2 * i + 1]) : 0;
    longest[round >> queue->shift] = MAX(longest[round >> queue->shift], length);
}

void queue_append(struct queue *queue, uint64_t first, const struct queue *more)
{
    for (uint64_t i = 0; i < QUEUE_STRETCHES; i++)
        if (more->longest[i])
            queue_note(queue, first + (i << more->shift), more->longest[i]);
}

enum wait_kind wait_kind_of_call(const struct system_call *call)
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
