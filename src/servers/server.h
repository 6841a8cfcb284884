/*
 * All that pmp knows of one kind of server is in a struct server_type, and the rest of pmp goes
 * through that. A new server is its own files and one line in list.c.
 *
 * Every member is optional. A server with only `activity` works on any source. The hooks read a
 * process's memory, and so need `recognize`. That memory can change or be freed as it is read: a
 * hook checks what it reads, bounds its loops, and leaves out what it is not sure of.
 */
#pragma once

#include "profile/activity_rules.h"
#include "profile/sample.h"
#include "servers/session.h"
#include "target/target.h"

struct image;
struct module;
struct walk;

enum { MOST_SESSION_VARIABLES = 8 };

/* The memory that BPF must copy together with a stack, so that the session is of the same instant.
 */
struct session_location {
    /* If not 0, a thread-local variable this far from the thread pointer points to the session. */
    int64_t slot;
    size_t size; /* of that session */
    /* The pointer to the statement: its offset in that session, or with no slot, its address. */
    uint64_t text;
    uint64_t variables[MOST_SESSION_VARIABLES]; /* the addresses of other words that change */
    bool is_provisional; /* the process is still starting, so this must be asked again */
};

/* One process of a server. All zeros is a process that is none. */
struct server {
    const struct server_type *type;
    const void *layout; /* as `recognize` left it */
    const struct target *target;
    const struct module *program;
    uint64_t bias; /* to add to the program's own addresses */
    struct session_location location;
};

/* A thread that sleeps in a server. */
struct server_sleep {
    const struct server *server;
    void *state; /* from `create_state` */
    const struct walk *walk;
    const struct session_copy *session; /* or NULL, if nobody asked for sessions */
    enum thread_state thread_state;
    enum wait_kind kind; /* as the system call and the C library have it */
};

/* What a server says that a sleep is for. */
struct server_wait {
    struct text lock; /* the name of one of its own locks or queues, as in "row lock"; or empty */
    uint64_t address; /* of that lock, or 0 */
    int socket;       /* the client's, if the thread waits to write to it; or -1 */
};

/* A sample whose wait has been named by `read_wait`. */
struct server_waiter {
    struct sample *sample;
    const struct server *server;
};

/* A round in which threads of one kind of server wait for its own locks. */
struct server_round {
    void *state;
    struct profile *dictionary;
    VEC(struct server_waiter) waiters;
    struct sample *samples; /* those of all threads and processes */
    size_t count;
    uint64_t number; /* of the round, from 1 */
    int64_t time;    /* in microseconds since 1970, or 0 */
};

struct server_type {
    const char *name; /* for users, if it has sessions */
    const struct known_program *activity;

    /* Says whether the program is this server. It is called once for each file, and notes in the
     * `layout_size` zeroed bytes of `layout` where this build keeps things; see exports.h. */
    bool (*recognize)(const struct image *program, void *layout);
    size_t layout_size;

    struct session_location (*locate_session)(const struct server *server);
    /* Fills in a zeroed session. `address` is what the location's slot points to, or 0. The thread
     * may be stopped meanwhile, so this must be quick and must not allocate. */
    void (*read_session)(const struct server *server, uint64_t address,
                         struct session_copy *session);
    /* Appends the server's own name for a session's `event`. Each is asked for once. */
    void (*name_event)(const struct server *server, uint32_t event, struct text *name);
    /* How many connections it takes at most, or 0. */
    uint32_t (*read_connection_limit)(const struct server *server);
    /* How a process's title begins, if the server writes the session there, and no secret. */
    const char *title_prefix;
    struct sql_dialect dialect;

    /* Is called for each newly copied stack of a sleeping thread. */
    void (*read_wait)(const struct server_sleep *sleep, struct server_wait *wait);
    /* At the end of a round, gives the waiters new waits that have holders; see blockers.h. */
    void (*find_holders)(const struct server_round *round);
    /* What those two hooks keep from round to round. All of this server's processes share it. */
    void *(*create_state)(void);
    void (*destroy_state)(void *state);
};

/* Ends with NULL. */
extern const struct server_type *const server_types[];
/* Appends the names of those whose sessions can be read, as in "A, B and C". */
void server_list_names(struct text *text);

/* The server that a process is, given its program, which must have an image. */
struct server server_recognize(struct module *program, const struct target *target, uint64_t bias);

static inline bool server_needs_thread_pointer(const struct server *server)
{
    return server->location.slot != 0;
}

/* Whether that title is one that the server has written; see `title_prefix`. */
bool server_wrote_title(const struct server *server, const char *title);

/* What to read of a thread's session. */
struct session_request {
    bool connection, text, title;
};

/* Reads through `target`, which may be a copy. The thread must not run, and nothing is allocated.
 */
void server_read_session(const struct server *server, const struct target *target,
                         uint64_t thread_pointer, struct session_request request,
                         struct session_copy *session);
