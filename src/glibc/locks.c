#include "glibc/locks.h"

#include "arch/cpu.h"

#include <linux/futex.h>
#include <stddef.h>

/* The layouts on 64-bit Linux. glibc cannot change them, as programs embed their initializers. */
struct mutex {
    uint32_t word, count;
    int32_t owner;
    uint32_t users, kind, spins;
    uint64_t list[2];
};
enum {
    MUTEX_TYPE = 3,
    MUTEX_RECURSIVE = 1,
    MUTEX_ROBUST = 16,
    MUTEX_INHERIT = 32,
    MUTEX_SHARED = 128,
    MUTEX_ELISION = 768
};

/* Since glibc 2.25. */
struct rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, unused[2];
    int32_t writer;
    uint32_t shared;
    uint64_t elision, more_unused;
    uint32_t flags;
};
enum { RWLOCK_WRITE_HELD = 3, RWLOCK_FUTEX_IN_USE = 2, RWLOCK_MOST_FLAGS = 2 };

/* Before glibc 2.25. Its futexes are where the later rwlock has them, but are counters, and so can
 * have any value. */
struct old_rwlock {
    uint32_t guard, readers, wakeups[2], queued[2]; /* of readers, and of writers */
    int32_t writer;
    uint32_t shared;
    uint64_t elision, unused;
    uint32_t flags;
};

/*
 * A thread's descriptor has its id, and a pointer to its own first block of keys. On x86-64 the
 * thread pointer leads to the descriptor's start. On AArch64 it leads to its end, and the size
 * differs between versions.
 */
enum {
    DESCRIPTOR_TID = CPU_HAS_LINK ? 0xd0 : 0x2d0,
    TID_TO_KEYS = 0x40,
    TID_TO_KEYS_POINTER = 0x240
};
enum { DESCRIPTOR_SIZE = 0x900, SMALLEST_DESCRIPTOR = 0x600, DESCRIPTOR_ALIGNMENT = 16 };
enum { LOCK_PI2 = 13, MOST_THREADS = 1 << 22 };

/* Each of the three readers returns false unless the memory looks like that kind of lock. */
static bool read_mutex(const struct target *target, uint64_t address, struct mutex *mutex)
{
    if (address % sizeof(uint64_t) || !TARGET_READ(target, address, *mutex) ||
        (mutex->kind &
         ~(uint32_t)(MUTEX_TYPE | MUTEX_ROBUST | MUTEX_INHERIT | MUTEX_SHARED | MUTEX_ELISION)))
        return false;
    if (mutex->kind & (MUTEX_ROBUST | MUTEX_INHERIT))
        return true;
    return mutex->word <= 2 && mutex->owner >= 0 && !mutex->list[0] && !mutex->list[1] &&
           (!mutex->count || (mutex->kind & MUTEX_TYPE) == MUTEX_RECURSIVE);
}

static bool read_rwlock(const struct target *target, uint64_t address, struct rwlock *rwlock)
{
    return address % sizeof(uint64_t) == 0 && TARGET_READ(target, address, *rwlock) &&
           rwlock->readers && rwlock->phase_futex <= 3 && rwlock->writers_futex <= 3 &&
           !rwlock->unused[0] && !rwlock->unused[1] && rwlock->writer >= 0 && rwlock->shared <= 1 &&
           !rwlock->more_unused && rwlock->flags <= RWLOCK_MOST_FLAGS;
}

static bool read_old_rwlock(const struct target *target, uint64_t address,
                            struct old_rwlock *rwlock)
{
    return TARGET_READ(target, address, *rwlock) && rwlock->guard <= 2 &&
           (rwlock->queued[0] || rwlock->queued[1]) && rwlock->queued[0] < MOST_THREADS &&
           rwlock->queued[1] < MOST_THREADS && rwlock->writer >= 0 &&
           !(rwlock->writer && rwlock->readers) && !rwlock->unused &&
           rwlock->flags <= RWLOCK_MOST_FLAGS;
}

static uint64_t rwlock_around(uint64_t futex)
{
    return futex - futex % sizeof(uint64_t) - offsetof(struct rwlock, phase_futex);
}

/* Whether the id in a thread's descriptor is at that address. */
static bool is_thread_id(const struct target *target, uint64_t address)
{
    return target_word(target, address + TID_TO_KEYS_POINTER) == address + TID_TO_KEYS;
}

/* The lock of a FILE is a word, a count and its owner's descriptor. Returns that thread's id, or 0.
 */
static pid_t stream_owner(const struct target *target, uint64_t address)
{
    struct {
        uint32_t word, count;
        uint64_t owner;
    } lock;
    pid_t id;
    return address % sizeof(uint64_t) == 0 && TARGET_READ(target, address, lock) &&
                   lock.word == 2 && lock.owner > UINT32_MAX &&
                   is_thread_id(target, lock.owner + DESCRIPTOR_TID) &&
                   TARGET_READ(target, lock.owner + DESCRIPTOR_TID, id)
               ? id
               : 0;
}

/* The address of the id in the descriptor that ends at or after `address`, or 0. */
static uint64_t find_id_before(const struct target *target, uint64_t address)
{
    uint64_t words[(DESCRIPTOR_SIZE - DESCRIPTOR_TID - TID_TO_KEYS_POINTER) / sizeof(uint64_t)];
    uint64_t start = address - address % DESCRIPTOR_ALIGNMENT - sizeof(words);
    if (!TARGET_READ(target, start, words))
        return 0;
    for (size_t i = COUNT_OF(words); i-- > 0;) {
        uint64_t id = start + i * sizeof(*words) - TID_TO_KEYS_POINTER;
        if (words[i] == id + TID_TO_KEYS)
            return id;
    }
    return 0;
}

/*
 * A joiner waits on a word of the thread's descriptor: its id, or since glibc 2.43 a state further
 * on, whose place is private to each build. Returns the address of the id, or 0.
 */
static uint64_t find_joined_id(const struct target *target, uint64_t futex)
{
    return is_thread_id(target, futex) ? futex : find_id_before(target, futex);
}

struct lock lock_identify(const struct target *target, const struct system_call *call)
{
    uint64_t address = call->args[0];
    int operation = (int)call->args[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)call->args[2];
    bool inherits = operation == FUTEX_LOCK_PI || operation == LOCK_PI2;
    if (!inherits && ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) || !expected))
        return (struct lock){0};

    if (expected == 2 && stream_owner(target, address))
        return (struct lock){LOCK_STREAM, address};
    struct mutex mutex;
    if ((inherits || expected == 2 || (expected & FUTEX_WAITERS)) &&
        read_mutex(target, address, &mutex)) {
        uint32_t special = inherits ? MUTEX_INHERIT : expected == 2 ? 0 : MUTEX_ROBUST;
        /* Zeroed memory looks like a free mutex, and other primitives wait with FUTEX_WAIT_BITSET
         * too. So such a wait counts only if the mutex has a user. */
        if ((special ? mutex.kind & special : !(mutex.kind & (MUTEX_ROBUST | MUTEX_INHERIT))) &&
            (mutex.users || operation != FUTEX_WAIT_BITSET))
            return (struct lock){LOCK_MUTEX, address};
    }
    if (inherits)
        return (struct lock){0};
    uint64_t id = call->args[1] & FUTEX_PRIVATE_FLAG ? 0 : find_joined_id(target, address);
    if (id)
        return (struct lock){LOCK_JOIN, id};

    struct rwlock rwlock;
    uint64_t start = rwlock_around(address);
    if ((expected | 1) == (RWLOCK_FUTEX_IN_USE | 1) && read_rwlock(target, start, &rwlock) &&
        (rwlock.readers & RWLOCK_WRITE_HELD))
        return (struct lock){LOCK_RWLOCK, start};
    return (struct lock){0};
}

struct lock lock_identify_rwlock(const struct target *target, const struct system_call *call)
{
    struct old_rwlock old;
    uint64_t start = rwlock_around(call->args[0]);
    if (read_old_rwlock(target, start, &old) && old.queued[call->args[0] % sizeof(uint64_t) != 0])
        return (struct lock){LOCK_RWLOCK, start};
    struct lock lock = lock_identify(target, call);
    return lock.type == LOCK_RWLOCK ? lock : (struct lock){0};
}

bool lock_has_futex(const struct lock *lock, uint64_t futex)
{
    return futex - lock->address <
           (lock->type == LOCK_JOIN ? DESCRIPTOR_SIZE - DESCRIPTOR_TID : 2 * sizeof(uint64_t));
}

uint64_t lock_owner_address(const struct lock *lock)
{
    return lock->address + (lock->type == LOCK_MUTEX    ? offsetof(struct mutex, owner)
                            : lock->type == LOCK_RWLOCK ? offsetof(struct rwlock, writer)
                                                        : 0);
}

pid_t lock_owner_id(const struct target *target, const struct lock *lock, bool *shared)
{
    struct mutex mutex;
    struct rwlock rwlock;
    struct old_rwlock old;
    pid_t joined;
    *shared = false;
    if (lock->type == LOCK_STREAM)
        return stream_owner(target, lock->address);
    if (lock->type == LOCK_MUTEX && read_mutex(target, lock->address, &mutex) && mutex.word &&
        mutex.users) {
        *shared = mutex.kind & MUTEX_SHARED;
        bool word_is_id = mutex.kind & (MUTEX_ROBUST | MUTEX_INHERIT);
        return !word_is_id || (mutex.word & FUTEX_TID_MASK) == (uint32_t)mutex.owner ? mutex.owner
                                                                                     : 0;
    }
    if (lock->type == LOCK_RWLOCK && read_rwlock(target, lock->address, &rwlock)) {
        *shared = rwlock.shared;
        return (rwlock.readers & RWLOCK_WRITE_HELD) == RWLOCK_WRITE_HELD ? rwlock.writer : 0;
    }
    if (lock->type == LOCK_RWLOCK && read_old_rwlock(target, lock->address, &old)) {
        *shared = old.shared;
        return old.writer;
    }
    return lock->type == LOCK_JOIN && TARGET_READ(target, lock->address, joined) ? joined : 0;
}

pid_t glibc_thread_id(const struct target *target, uint64_t thread_pointer)
{
    pid_t id;
    uint64_t address =
        CPU_HAS_LINK ? find_id_before(target, thread_pointer) : thread_pointer + DESCRIPTOR_TID;
    return is_thread_id(target, address) && TARGET_READ(target, address, id) && id > 0 ? id : 0;
}

/* A thread pointer leads to a table of the modules' thread-local blocks, and the first of those
 * blocks lies just after the thread pointer, at its alignment.
 */
static bool is_thread_pointer(const struct target *target, uint64_t address, uint64_t table)
{
    enum { ENTRY = 16, LARGEST_ALIGNMENT = 4096 };
    uint64_t distance =
        table >= 4096 && table % ENTRY == 0 ? target_word(target, table + ENTRY) - address : 0;
    return distance >= ENTRY && distance <= LARGEST_ALIGNMENT && !(distance & (distance - 1));
}

uint64_t glibc_thread_pointer(const struct target *target, uint64_t robust_list)
{
    enum { TID_TO_ROBUST_LIST = 0x10 };
    uint64_t id = robust_list - TID_TO_ROBUST_LIST, start = id - DESCRIPTOR_TID;
    if (!is_thread_id(target, id))
        return 0;
    if (!CPU_HAS_LINK)
        return start;
    uint64_t words[(DESCRIPTOR_SIZE - SMALLEST_DESCRIPTOR) / sizeof(uint64_t)];
    ssize_t size = target_read(target, start + SMALLEST_DESCRIPTOR, words, sizeof(words));
    for (ssize_t at = 0; at + DESCRIPTOR_ALIGNMENT <= size; at += DESCRIPTOR_ALIGNMENT)
        if (is_thread_pointer(target, start + SMALLEST_DESCRIPTOR + (uint64_t)at,
                              words[at / CPU_WORD]))
            return start + SMALLEST_DESCRIPTOR + (uint64_t)at;
    return 0;
}
