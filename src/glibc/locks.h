/* Tells glibc's locks from other futexes, by how they are waited for and by their memory. */
#pragma once

#include "arch/syscalls.h"
#include "target/target.h"

enum lock_type { LOCK_NONE, LOCK_MUTEX, LOCK_RWLOCK, LOCK_JOIN, LOCK_STREAM };

struct lock {
    enum lock_type type;
    uint64_t address; /* where it starts; for a join, where the thread's id is */
};

/* `call` is a futex call that a thread sleeps in. */
struct lock lock_identify(const struct target *target, const struct system_call *call);
/* The same for a thread that is known to be in a rwlock's function. Before glibc 2.25, a rwlock
 * cannot be told by its memory alone. */
struct lock lock_identify_rwlock(const struct target *target, const struct system_call *call);
/* Whether those who wait for the lock can sleep on that address. */
bool lock_has_futex(const struct lock *lock, uint64_t futex);
/* Where the lock has its holder's id, a 32-bit number of the holder's own namespace. */
uint64_t lock_owner_address(const struct lock *lock);
/* The holder's id, if the memory still looks like such a lock; or 0. *shared tells whether other
 * processes can hold the lock.
 */
pid_t lock_owner_id(const struct target *target, const struct lock *lock, bool *shared);

/* The id that the thread with that thread pointer has in its own namespace; 0 if it is not known.
 */
pid_t glibc_thread_id(const struct target *target, uint64_t thread_pointer);

/* The thread pointer of the thread that has given the kernel this list of robust mutexes; or 0. */
uint64_t glibc_thread_pointer(const struct target *target, uint64_t robust_list);
