#include "servers/mysql/locks.h"

#include "arch/instruction.h"
#include "servers/blockers.h"
#include "servers/exports.h"
#include "servers/mysql/activity.h"
#include "servers/mysql/innodb.h"
#include "servers/mysql/tickets.h"
#include "symbol/names.h"
#include "target/procfs.h"
#include "util/clock.h"

#include <stdlib.h>

/* How often to look for sessions that have locks but no thread. */
#define LISTING_LIFE SECOND
/* Sessions that have ended stay known, until there are so many that all are forgotten. */
enum { MOST_KNOWN_SESSIONS = 1 << 16 };
/* Only so much of a function is searched for a call, which bounds the time that this takes. */
enum { LONGEST_FUNCTION = 32 << 10 };

/* What is kept from round to round. */
struct mysql_state {
    struct intern functions; /* from a function to the name of the lock that it waits for */
    struct intern sessions; /* from an address and a pid, as a struct lock_id, to a known_session */
    struct intern listings; /* from a pid to its struct listing */
};

struct known_session {
    ticket_list tickets;
    struct innodb_wait row_wait;
    uint64_t round;  /* the last in which those tickets were up to date */
    bool had_thread; /* in that round */
};

/* What was found when a server's list of sessions was last walked. */
struct listing {
    int64_t time;
    address_list threadless; /* those that had locks or a transaction then */
    uint32_t ticket_place;   /* see mysql_read_tickets() */
    struct innodb_shape innodb;
};

/* A session that, in this round, has locks, a statement or a transaction. */
struct active_session {
    struct sample *sample; /* or NULL */
    struct holder holder;
    int64_t began;
    const ticket_list *tickets;
    uint64_t awaited; /* the metadata lock, or 0 */
    uint32_t wanted;
    uint64_t address;
};

/* The work on one server in one round. */
struct holder_search {
    struct mysql_state *state;
    const struct server_round *round;
    const struct server *server;
    pid_t pid;
    struct listing *listing;
    VEC(struct active_session) sessions;
    struct intern scopes;    /* from a lock's address to its struct named_lock */
    struct intern conflicts; /* from a ticket's lock and mode and a wanted mode, to a conflict */
    struct intern waits;     /* from the locks that a waiter is known by to the wait that it gets */
};

struct named_lock {
    enum lock_scope scope;
    uint32_t name;
};

void *mysql_create_state(void)
{
    struct mysql_state *state = xcalloc(1, sizeof(*state));
    intern_init(&state->functions, sizeof(const char *));
    intern_init(&state->sessions, sizeof(struct known_session));
    intern_init(&state->listings, sizeof(struct listing));
    return state;
}

static void forget_all(struct mysql_state *state)
{
    for (uint32_t id = 0; id < state->sessions.count; id++)
        free(((struct known_session *)intern_value(&state->sessions, id))->tickets.items);
    for (uint32_t id = 0; id < state->listings.count; id++)
        free(((struct listing *)intern_value(&state->listings, id))->threadless.items);
    intern_deinit(&state->functions);
    intern_deinit(&state->sessions);
    intern_deinit(&state->listings);
}

void mysql_destroy_state(void *state)
{
    forget_all(state);
    free(state);
}

static bool calls(const struct walk_frame *frame, uint64_t callee)
{
    size_t size;
    const unsigned char *code = image_at(frame->code->module->image, frame->function, &size);
    size = MIN(MIN(size, frame->function_size), LONGEST_FUNCTION);
    struct instruction instruction;
    for (size_t at = 0;
         at < size && cpu_decode(code + at, size - at, frame->function + at, &instruction);
         at += instruction.length)
        if (instruction.goes == GOES_CALL && instruction.target == callee)
            return true;
    return false;
}

/* The name of the lock that a frame's function waits for, or NULL. */
static const char *lock_of_frame(const struct server *server, const struct walk_frame *frame)
{
    const struct mysql_layout *layout = server->layout;
    const char *symbol = frame_symbol(frame);
    if (*symbol) {
        AUTO_FREE struct text name = {0};
        name_short(symbol, &name);
        return mysql_lock_awaited_in(name.data);
    }
    /* InnoDB's functions have no names in a stripped MariaDB, but just one reports a lock wait. */
    bool reports_wait = frame->code->module == server->program && layout->row_wait_end &&
                        calls(frame, layout->row_wait_end);
    return reports_wait ? ROW_LOCK : NULL;
}

void mysql_read_wait(const struct server_sleep *sleep, struct server_wait *wait)
{
    struct mysql_state *state = sleep->state;
    if (sleep->kind != WAIT_CONDITION || sleep->thread_state != STATE_SLEEPING)
        return;
    for (size_t i = 0; i < MIN(sleep->walk->frames.count, FRAMES_NEAR_SLEEP); i++) {
        const struct walk_frame *frame = &sleep->walk->frames.items[i];
        uint64_t key[] = {(uintptr_t)frame->code->module,
                          frame->function ? frame->function : frame->address - frame->code->bias};
        bool added;
        const char **lock = intern_slot(&state->functions, key, sizeof(key), &added);
        if (added)
            *lock = lock_of_frame(sleep->server, frame);
        if (*lock) {
            text_add(&wait->lock, *lock);
            return;
        }
    }
}

static struct known_session *known_at(const struct holder_search *search, uint64_t address)
{
    return intern_slot(&search->state->sessions, &(struct lock_id){address, (uint64_t)search->pid},
                       sizeof(struct lock_id), NULL);
}

/* Adds the session, unless it can hold nobody up, and says whether it did. Only its own thread
 * changes a session's tickets, so they are not read again if that thread has not run. */
static bool add_session(struct holder_search *search, uint64_t address,
                        struct active_session session)
{
    struct known_session *known = known_at(search, address);
    bool has_slept_on = session.sample && session.sample->method == CAPTURE_UNCHANGED &&
                        known->had_thread && known->round + 1 == search->round->number;
    if (!has_slept_on) {
        mysql_read_tickets(search->server, address, &search->listing->ticket_place,
                           &known->tickets);
        known->row_wait = (struct innodb_wait){0};
    }
    session.address = address;
    known->round = search->round->number;
    known->had_thread = session.sample != NULL;
    session.tickets = &known->tickets;
    VEC_FOR (ticket, known->tickets)
        if (!ticket->is_granted) {
            session.awaited = ticket->lock;
            session.wanted = ticket->mode;
        }
    uint32_t flags = profile_session(search->round->dictionary, session.holder.session)->flags;
    if (!known->tickets.count && !(flags & (SESSION_IN_TRANSACTION | SESSION_IN_STATEMENT)))
        return false;
    session_note_time(search->round->dictionary, session.holder.session, session.began,
                      search->round->time);
    VEC_PUSH(search->sessions, session);
    return true;
}

static bool add_threadless(struct holder_search *search, uint64_t address)
{
    struct session_copy copy = {0};
    if (known_at(search, address)->round == search->round->number)
        return false;
    mysql_read_session(search->server, address, &copy);
    return copy.address &&
           add_session(search, address,
                       (struct active_session){
                           .began = copy.began,
                           .holder = {.session = session_enter(search->round->dictionary, &copy,
                                                               STATEMENTS_NONE, NO_STRING),
                                      .node = NO_NODE}});
}

/* Waiters are read first: they surely have tickets, which shows where a session keeps them. */
static void gather_sessions(struct holder_search *search)
{
    const struct server_round *round = search->round;
    for (int waiting = 1; waiting >= 0; waiting--)
        for (struct sample *sample = round->samples; sample < round->samples + round->count;
             sample++)
            if (sample->context.pid == search->pid && sample->session.address &&
                (sample_object(round->dictionary, sample)->kind == WAIT_SERVER_LOCK) == waiting)
                add_session(search, sample->session.address,
                            (struct active_session){
                                sample, holder_of_sample(round->dictionary, sample, HOLDER_KNOWN),
                                .began = sample->session.began});

    address_list *threadless = &search->listing->threadless;
    if (!search->listing->time || clock_now() - search->listing->time > LISTING_LIFE) {
        threadless->count = 0;
        mysql_list_sessions(search->server, threadless);
        search->listing->time = clock_now();
    }
    size_t kept = 0;
    VEC_FOR (address, *threadless)
        if (add_threadless(search, *address))
            threadless->items[kept++] = *address;
    threadless->count = kept;
}

static const struct named_lock *name_lock(struct holder_search *search, uint64_t address)
{
    bool added;
    struct named_lock *lock = intern_slot(&search->scopes, &address, sizeof(address), &added);
    if (added) {
        AUTO_FREE struct text name = {0};
        text_add(&name, METADATA_LOCK LOCK_SUBJECT);
        lock->scope = mysql_describe_lock(search->server->target, address, &name);
        lock->name = profile_add_string(search->round->dictionary,
                                        lock->scope >= SCOPE_DATABASE ? name.data
                                        : lock->scope == SCOPE_SERVER ? GLOBAL_LOCK
                                                                      : METADATA_LOCK);
    }
    return lock;
}

/* A bit for each mode in which the session holds that lock. */
static unsigned modes_held(const struct active_session *session, uint64_t lock)
{
    unsigned modes = 0;
    VEC_FOR (ticket, *session->tickets)
        modes |= (unsigned)(ticket->is_granted && ticket->lock == lock) << ticket->mode;
    return modes;
}

enum conflict { CONFLICT_NONE, CONFLICT_POSSIBLE, CONFLICT_CERTAIN };

/* The server's own function tells whether a ticket keeps out a request of that mode. */
static enum conflict conflict_of(struct holder_search *search, const struct ticket *ticket,
                                 uint32_t wanted)
{
    const struct mysql_layout *layout = search->server->layout;
    bool is_new;
    uint64_t key[] = {ticket->lock, ticket->mode, ticket->is_granted, wanted}, result;
    enum conflict *conflict = intern_slot(&search->conflicts, key, sizeof(key), &is_new);
    if (is_new)
        *conflict = !export_evaluate(search->server, layout->conflicts_when[ticket->is_granted],
                                     ticket->address, wanted, &result)
                        ? CONFLICT_POSSIBLE
                    : (uint8_t)result ? CONFLICT_CERTAIN
                                      : CONFLICT_NONE;
    return *conflict;
}

/* Blockers are listed by `class`, lowest first, and within a class by their statement, oldest
 * first. */
static void add_blocker(blocker_list *blockers, const struct active_session *session,
                        enum holder_role role, int64_t class)
{
    struct blocker blocker = {session->holder, (class << 56) + session->began};
    blocker.holder.role = role;
    VEC_PUSH(*blockers, blocker);
}

static void find_ticket_holders(struct holder_search *search, const struct active_session *waiter,
                                blocker_list *blockers)
{
    VEC_FOR (session, search->sessions) {
        enum conflict worst[2] = {CONFLICT_NONE,
                                  CONFLICT_NONE}; /* of its waiting and its granted tickets */
        VEC_FOR (ticket, *session->tickets)
            if (session != waiter && ticket->lock == waiter->awaited)
                worst[ticket->is_granted] =
                    MAX(worst[ticket->is_granted], conflict_of(search, ticket, waiter->wanted));
        if (worst[true])
            add_blocker(blockers, session,
                        worst[true] == CONFLICT_CERTAIN ? HOLDER_KNOWN : HOLDER_SUSPECT, 1);
        else if (worst[false] == CONFLICT_CERTAIN && session->wanted != waiter->wanted)
            add_blocker(blockers, session, HOLDER_AHEAD, 0);
    }
}

/* A flush waits for those who had a table open before it began. */
static void find_table_users(struct holder_search *search, const struct active_session *waiter,
                             blocker_list *blockers)
{
    const struct profile *dictionary = search->round->dictionary;
    VEC_FOR (session, search->sessions) {
        bool has_table = false;
        VEC_FOR (ticket, *session->tickets)
            has_table |= name_lock(search, ticket->lock)->scope == SCOPE_TABLE;
        if (has_table && !session->awaited && session->began <= waiter->began &&
            session->holder.awaits.name != waiter->holder.awaits.name &&
            (profile_session(dictionary, session->holder.session)->flags & SESSION_IN_STATEMENT))
            add_blocker(blockers, session, HOLDER_SUSPECT, 0);
    }
}

static bool has_other_tables(struct holder_search *search, const struct active_session *session,
                             const address_list *tables)
{
    VEC_FOR (ticket, *session->tickets) {
        bool is_listed = false;
        VEC_FOR (table, *tables)
            is_listed |= *table == ticket->lock;
        if (!is_listed && name_lock(search, ticket->lock)->scope == SCOPE_TABLE)
            return true;
    }
    return false;
}

/* A reader locks rows only if it asks to, so it is a suspect only where no writer is. */
static void find_suspects(struct holder_search *search, uint32_t name, const address_list *tables,
                          blocker_list *blockers)
{
    const struct profile *dictionary = search->round->dictionary;
    for (int wants_writers = 1; wants_writers >= 0 && !blockers->count; wants_writers--)
        VEC_FOR (session, search->sessions) {
            bool waits_too = session->holder.awaits.kind == WAIT_SERVER_LOCK &&
                             session->holder.awaits.name == name;
            /* A fellow waiter is a suspect only if it also uses a table that this one does not. */
            if (waits_too && (!tables->count || !has_other_tables(search, session, tables)))
                continue;
            unsigned modes = 0;
            VEC_FOR (table, *tables)
                modes |= modes_held(session, *table);
            if (tables->count ? modes >> (wants_writers ? MODE_WRITE : 0)
                              : profile_session(dictionary, session->holder.session)->flags &
                                    SESSION_IN_TRANSACTION)
                add_blocker(blockers, session, HOLDER_SUSPECT, waits_too);
        }
}

/* Whoever has a table locked or open has a ticket for it. So a lone suspect is the holder, if
 * nobody else has one. With no `tables`, any table counts. */
static void prove_by_elimination(struct holder_search *search, uint32_t name,
                                 const address_list *tables, blocker_list *blockers)
{
    size_t users = 0;
    VEC_FOR (session, search->sessions) {
        size_t wanted = 0, all = 0;
        VEC_FOR (ticket, *session->tickets) {
            bool is_table =
                ticket->is_granted && name_lock(search, ticket->lock)->scope == SCOPE_TABLE;
            all += is_table;
            wanted += is_table && !tables->count;
        }
        VEC_FOR (table, *tables)
            wanted += modes_held(session, *table) != 0;
        /* One that waits for its only table does not hold it. */
        users += wanted && !(all == 1 && session->holder.awaits.name == name);
    }
    if (users == 1 && blockers->count == 1)
        blockers->items->holder.role = HOLDER_KNOWN;
}

/* Returns false if no connection that pmp can name is at that address. */
static bool holder_at(struct holder_search *search, uint64_t address, struct holder *holder)
{
    struct profile *dictionary = search->round->dictionary;
    VEC_FOR (session, search->sessions)
        if (session->address == address) {
            *holder = session->holder;
            return true;
        }
    struct session_copy copy = {.flags = SESSION_IS_PREPARED};
    mysql_read_session(search->server, address, &copy);
    *holder = (struct holder){
        .session = session_enter(dictionary, &copy, STATEMENTS_NONE, NO_STRING), .node = NO_NODE};
    return copy.address == address;
}

/* Returns NO_WAIT unless InnoDB names the blocker. */
static uint32_t make_row_wait(struct holder_search *search, const struct active_session *waiter)
{
    struct profile *dictionary = search->round->dictionary;
    struct innodb_wait *row_wait = &known_at(search, waiter->address)->row_wait;
    if (!innodb_read_wait(search->server->target, &search->listing->innodb, waiter->address,
                          dictionary, row_wait))
        return NO_WAIT;
    uint32_t *id = intern_slot(&search->waits, (uint64_t[]){row_wait->blocker, row_wait->name},
                               2 * sizeof(uint64_t), NULL);
    struct wait wait = {.object = {.kind = WAIT_SERVER_LOCK, .name = row_wait->name}};
    if (!*id && holder_at(search, row_wait->blocker_session, &wait.holder))
        *id = profile_add_wait(dictionary, &wait);
    return *id;
}

/* A lock that nobody wants any more is freed, and its memory can then be another table's lock. */
static bool still_awaits(struct holder_search *search, const struct active_session *waiter)
{
    AUTO_FREE ticket_list tickets = {0};
    mysql_read_tickets(search->server, waiter->address, &search->listing->ticket_place, &tickets);
    VEC_FOR (ticket, tickets)
        if (!ticket->is_granted && ticket->lock == waiter->awaited)
            return true;
    return false;
}

/* Waiters for the same lock with the same tables have the same blockers, and so share a wait. */
static uint32_t make_wait(struct holder_search *search, const struct active_session *waiter)
{
    struct profile *dictionary = search->round->dictionary;
    struct object object = waiter->holder.awaits;
    const char *type = profile_string(dictionary, object.name);
    uint32_t row_wait = strcmp(type, ROW_LOCK) == 0 ? make_row_wait(search, waiter) : NO_WAIT;
    if (row_wait)
        return row_wait;
    bool is_for_metadata = strcmp(type, METADATA_LOCK) == 0;
    AUTO_FREE address_list tables = {0}, key = {0};
    VEC_PUSH(key, (uint64_t)object.name << 8 | waiter->wanted);
    VEC_PUSH(key, waiter->awaited);
    /* A waiter that also holds the lock gets its own wait, as it must not be its own holder. */
    VEC_PUSH(key, modes_held(waiter, waiter->awaited) ? (uintptr_t)waiter : 0);
    VEC_FOR (ticket, *waiter->tickets)
        if (!is_for_metadata && name_lock(search, ticket->lock)->scope == SCOPE_TABLE) {
            VEC_PUSH(tables, ticket->lock);
            VEC_PUSH(key, ticket->lock);
        }
    uint32_t *wait = intern_slot(&search->waits, key.items, key.count * sizeof(*key.items), NULL);
    if (*wait)
        return *wait;

    AUTO_FREE blocker_list blockers = {0};
    if (is_for_metadata && waiter->awaited) {
        object.name = name_lock(search, waiter->awaited)->name;
        find_ticket_holders(search, waiter, &blockers);
        if (!still_awaits(search, waiter))
            return waiter->sample->context.wait;
    } else if (strcmp(type, TABLE_FLUSH) == 0) {
        find_table_users(search, waiter, &blockers);
    } else {
        find_suspects(search, object.name, &tables, &blockers);
    }
    if (strcmp(type, TABLE_FLUSH) == 0 || (strcmp(type, TABLE_LOCK) == 0 && tables.count))
        prove_by_elimination(search, object.name,
                             strcmp(type, TABLE_LOCK) == 0 ? &tables : &(address_list){0},
                             &blockers);
    if (strcmp(type, TABLE_LOCK) == 0 && tables.count == 1) {
        const char *lock = profile_string(dictionary, name_lock(search, *tables.items)->name);
        AUTO_FREE char *name = xasprintf(TABLE_LOCK "%s", lock + strlen(METADATA_LOCK));
        object.name = profile_add_string(dictionary, name);
    }
    /* A foreign key can lead to a table that the waiter has not opened. */
    if (!blockers.count && tables.count)
        find_suspects(search, waiter->holder.awaits.name, &(address_list){0}, &blockers);
    return *wait = blockers_make_wait(dictionary, object, &blockers);
}

static void search_server(struct holder_search *search)
{
    intern_init(&search->scopes, sizeof(struct named_lock));
    intern_init(&search->conflicts, sizeof(enum conflict));
    intern_init(&search->waits, sizeof(uint32_t));
    search->listing =
        intern_slot(&search->state->listings, &search->pid, sizeof(search->pid), NULL);
    gather_sessions(search);
    VEC_FOR (session, search->sessions)
        if (session->sample && session->holder.awaits.kind == WAIT_SERVER_LOCK)
            session->sample->context.wait = make_wait(search, session);
    free(search->sessions.items);
    intern_deinit(&search->scopes);
    intern_deinit(&search->conflicts);
    intern_deinit(&search->waits);
}

void mysql_find_holders(const struct server_round *round)
{
    struct mysql_state *state = round->state;
    AUTO_FREE pid_list done = {0};
    VEC_FOR (waiter, round->waiters) {
        pid_t pid = waiter->sample->context.pid;
        if (!waiter->sample->session.address || pid_list_has(&done, pid))
            continue;
        VEC_PUSH(done, pid);
        search_server(&(struct holder_search){state, round, waiter->server, .pid = pid});
    }
    if (state->sessions.count > MOST_KNOWN_SESSIONS)
        forget_all(state);
}
