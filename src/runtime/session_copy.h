/* A database session, as it was read from the server's memory at one instant. */
#pragma once

#include "runtime/statement_shape.h"
#include "target/target.h"

enum { LONGEST_STATEMENT = 2048, LONGEST_TITLE = 256, LONGEST_USER = 160 };

/* What is not known is 0. */
struct session_copy {
    uint64_t address; /* of the server's record of it, where a thread only works for one */
    uint64_t connection;
    bool is_process; /* the connection's number is a process's id */
    bool in_statement, in_transaction;
    int64_t began; /* its last statement, in microseconds since 1970 */
    char user[LONGEST_USER], title[LONGEST_TITLE];
    struct statement statement; /* its bytes are `text` */
    char text[LONGEST_STATEMENT];
};

/* A program as one process has it loaded. */
struct loaded_program {
    const struct target *target;
    uint64_t bias;
};
