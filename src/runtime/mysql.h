/*
 * The sessions of MariaDB and MySQL, which both call one a THD. A thread-local variable leads to
 * it, and the server's own accessors tell where its fields are.
 */
#pragma once

#include "elf/image.h"
#include "runtime/session_copy.h"

/* An offset of 0 is not known. */
struct mysql_layout {
    int64_t current;       /* the thread-local variable, from the thread pointer */
    uint64_t thd_class;    /* these three are addresses in the module */
    uint64_t all_sessions; /* MariaDB's list of them */
    uint64_t row_wait_end; /* a function that InnoDB calls once it has waited for a lock */

    /* In a THD. */
    size_t size; /* up to the last of these */
    uint32_t id, id_size, query, began, options, status, escapes, transaction_tickets, security;
    /* In the record that `security` points to. Any of these can be 0, so -1 is not known. */
    int32_t user, host, ip;

    /* See mysql_locks.h. */
    uint64_t ticket_class;
    uint32_t ticket_type, ticket_lock;
};

/* Returns false unless it is such a server. Its sessions can be read only if `current` is known. */
bool mysql_find_layout(const struct image *image, struct mysql_layout *layout);

/* The address of the thread's session, or 0. */
uint64_t mysql_current_session(const struct mysql_layout *layout, struct loaded_program program,
                               uint64_t thread_pointer);
/* Returns false if no connected session is there. Its thread must not run if the text is wanted. */
bool mysql_read_session(const struct mysql_layout *layout, struct loaded_program program,
                        uint64_t address, bool with_text, struct session_copy *session);

typedef VEC(uint64_t) address_list;
/* Appends all of MariaDB's sessions, with those that a thread pool has given no thread. */
void mysql_list_sessions(const struct mysql_layout *layout, struct loaded_program program,
                         address_list *sessions);
