/* What a sleeping thread waits for, and who holds it. */
#pragma once

#include "arch/syscalls.h"

#define NO_WAIT 0

/* Stores hold these numbers, so new kinds go at the end. */
enum wait_kind {
    WAIT_OTHER, /* the system call is all that is known */
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_LOCK, /* one that does not record its holder */
    WAIT_JOIN,
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_FUTEX,
    WAIT_READ,
    WAIT_WRITE,
    WAIT_SYNC,
    WAIT_FILE_LOCK,
    WAIT_CONNECT,
    WAIT_ACCEPT,
    WAIT_SERVER_LOCK, /* one that a database server has built: on a row, a table, and so on */
    WAIT_OPEN,
    WAIT_CHILD,
};
enum { WAIT_KINDS = WAIT_CHILD + 1 };
extern const char *const wait_kind_names[WAIT_KINDS];

/* Whether it is a wait for one of the C library's locks. */
static inline bool wait_is_for_lock(uint32_t kind)
{
    return kind >= WAIT_MUTEX && kind <= WAIT_LOCK;
}

static inline bool wait_is_for_io(uint32_t kind)
{
    return (kind >= WAIT_READ && kind <= WAIT_ACCEPT) || kind == WAIT_OPEN;
}

/* For a call whose first argument is a descriptor that it can block on; otherwise WAIT_OTHER. */
enum wait_kind wait_kind_of_call(const struct system_call *call);

/* The thing waited for. */
struct object {
    uint64_t address; /* of a lock or a futex, or 0 */
    int32_t pid;      /* whose address that is */
    uint32_t kind;
    uint32_t name; /* a string: the symbol, file, socket or server's lock; or none */
    uint32_t unused;
};

/* What a holder has to do with a wait. Stores hold these numbers. */
enum holder_role {
    HOLDER_KNOWN,   /* the lock itself says so */
    HOLDER_AHEAD,   /* it waits for the same lock, in a mode that keeps later comers out */
    HOLDER_SUSPECT, /* the lock says nothing, and this one could have it */
};

struct holder {
    int32_t tid; /* 0 if it is not known, or is a session that has no thread now */
    uint32_t name, session, role;
    /* These three are of its sample in the same round. If it was not seen holding the lock in that,
     * the node is NO_NODE. */
    uint32_t node, state, syscall;
    uint32_t deadlocked; /* it is in a cycle that does not move, and this lock is part of that */
    struct object awaits;
};

/* What the sampler saw around a wait that lasted. Stores hold these numbers. */
enum wait_evidence {
    EVIDENCE_NO_WAKER = 1,   /* all threads wait with no timeout, for what only they could do */
    EVIDENCE_UNREAD = 2,     /* clients' requests lie unread, and no thread of the process runs */
    EVIDENCE_UNANSWERED = 4, /* the process has sent something, and the peer does not answer */
    EVIDENCE_OUTBOUND =
        8, /* it may have: it opened the connection, and who spoke last is unknown */
    EVIDENCE_NOTHING_DUE =
        16, /* a socket is waited on for a request, or has only just been sent to */
    EVIDENCE_LOCK_VALUE = 32,      /* a bare futex is waited on while it is 1 or 2, as a lock is */
    EVIDENCE_HOLDER_GONE = 64,     /* the thread that the lock names does not exist */
    EVIDENCE_HOLDER_LISTENS = 128, /* it holds the lock only so as to be the one that accepts */
    EVIDENCE_CHILD = 256,          /* one child process has to end, or to write */
    EVIDENCE_SUPERVISES = 512,     /* any of many children may end, or the child is a target too */
};

struct wait {
    struct object object;
    struct holder holder;
    uint32_t more; /* a wait that has only the next holder, if there are several; or NO_WAIT */
    uint16_t evidence;
    uint16_t requests; /* how many are unread; or if none are, unanswered */
};
/* The most holders that a wait lists. */
enum { MOST_HOLDERS = 24 };

static inline bool holder_is_named(const struct holder *holder)
{
    return holder->tid || holder->session;
}

/* The name of a server's lock has up to three parts, as in "row lock on shop.orders (index
 * PRIMARY)". */
#define LOCK_SUBJECT " on "
#define LOCK_INDEX " (index "
struct lock_name {
    int type_length;
    const char *subject; /* or NULL */
    int subject_length;
};
struct lock_name lock_name_split(const char *name);

struct lock_id {
    uint64_t address, pid;
};

/* How many threads waited for a lock: the most in each stretch of 2^shift rounds. */
enum { QUEUE_STRETCHES = 32 };
struct queue {
    uint32_t shift;
    uint32_t longest[QUEUE_STRETCHES];
};

void queue_note(struct queue *queue, uint64_t round, uint32_t length);
/* Notes all of `more`, whose first round is `first` here. */
void queue_append(struct queue *queue, uint64_t first, const struct queue *more);
