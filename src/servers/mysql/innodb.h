/*
 * Which transaction blocks a session inside InnoDB, and on which table. InnoDB exports nothing, so
 * its structures are known by their shape:
 *
 *     session <---> transaction <---> the lock that it awaits ---> index ---> table ---> "db/table"
 *                        |
 *                        +-- in the word beside that lock's: the transaction that blocks it
 *
 * MySQL has one more object between a session and its transaction. The offsets are learnt from the
 * first waiter. InnoDB notes one blocker, even where several transactions share the lock.
 */
#pragma once

#include "servers/mysql/session.h"

/* All zeros until it is learnt. */
struct innodb_shape {
    uint32_t transaction_at; /* in a session */
    bool is_indirect;        /* that word leads to an object whose first word is the transaction */
    uint32_t session_at, lock_at, blocker_at; /* in a transaction */
    int64_t failed_at;                        /* when it could not be learnt */
    uint32_t failures;                        /* in a row, until then */
};

/* What a session waits for. It is all zeros at first, and is kept from one reading to the next. */
struct innodb_wait {
    uint64_t transaction, lock, blocker;
    uint64_t blocker_session; /* 0 if the blocker has none */
    uint32_t name;            /* of the lock: a string in the dictionary */
};

/* Brings `wait` up to date. Returns false unless the blocker is certain. */
bool innodb_read_wait(const struct target *target, struct innodb_shape *shape, uint64_t session,
                      struct profile *dictionary, struct innodb_wait *wait);
