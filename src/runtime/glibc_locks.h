/* Tells glibc's locks from other futexes, by how they are waited for and by their memory. */
#pragma once

#include "target/memory.h"
#include "target/task.h"

enum lock_type { LOCK_NONE, LOCK_MUTEX, LOCK_RWLOCK, LOCK_JOIN };

struct lock {
    enum lock_type type;
    uint64_t address; /* where it starts */
};

/* `call` is a futex call that a thread sleeps in. */
struct lock lock_identify(const struct memory *memory, const struct system_call *call);
/* Where the lock has its holder's id, a 32-bit number of the holder's own namespace. */
uint64_t lock_owner_address(const struct lock *lock);
/* That id, if the memory still looks like such a lock; or 0. *shared: other processes can hold it.
 */
pid_t lock_owner(const struct memory *memory, const struct lock *lock, bool *shared);
