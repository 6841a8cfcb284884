/*
 * A process of PostgreSQL: its session, which is in its global variables, and the lock that it
 * waits for, whose holders are listed in shared memory.
 */
#pragma once

#include "elf/image.h"
#include "runtime/session_copy.h"
#include "target/procfs.h"

/* Addresses of variables in the module, or 0. */
struct postgres_layout {
    uint64_t statement, began, pid, port, proc, conforming_strings;
    uint64_t transaction; /* a pointer to its state */
    uint32_t block_state; /* an offset in that */
    uint64_t awaited, lock_names, lock_name_count;
};

/* Returns false unless it is that server. */
bool postgres_find_layout(const struct image *image, struct postgres_layout *layout);
/* The session must have its title already. The process must not run if the text is wanted. */
void postgres_read_session(const struct postgres_layout *layout, struct loaded_program program,
                           bool with_text, struct session_copy *session);
/* The descriptor that leads to its client, or -1. */
int postgres_client_socket(const struct postgres_layout *layout, struct loaded_program program);

/* As it begins the record of a lock. */
struct lock_tag {
    uint32_t fields[3];
    uint16_t last_field;
    uint8_t type, method;
};

struct awaited_lock {
    struct lock_tag tag;
    uint32_t mode, hash;
    uint64_t address; /* of the shared record, which is the same in all processes */
};

/* Returns false unless the process waits for a lock. */
bool postgres_awaited_lock(const struct postgres_layout *layout, struct loaded_program program,
                           struct awaited_lock *lock);
/* Appends "transactionid lock", or "relation lock on oid 16384". */
void postgres_name_lock(const struct postgres_layout *layout, struct loaded_program program,
                        const struct awaited_lock *lock, struct text *name);
bool postgres_modes_conflict(uint32_t wanted, uint32_t other);

struct lock_holder_ids {
    pid_t own;       /* the waiter's; all are as the server's own namespace has them */
    pid_list others; /* 0 is a prepared transaction */
};
/* Finds those who hold the lock in a mode that conflicts. Returns false if it cannot tell. */
bool postgres_find_holders(const struct postgres_layout *layout, struct loaded_program program,
                           const struct awaited_lock *lock, struct lock_holder_ids *ids);
