#include "wait/mysql_blockers.h"

#include "target/procfs.h"
#include "util/clock.h"
#include "wait/server_waits.h"
#include "wait/sessions.h"

#include <stdlib.h>

/* How often to look for sessions that have locks but no thread. */
#define LISTING_LIFE SECOND
enum { MOST_KNOWN_SESSIONS = 1 << 16 };

struct known_session {
    ticket_list tickets;
    uint64_t round;  /* the last that they held in */
    bool had_thread; /* in that round */
};

struct listing {
    int64_t time;
    address_list threadless; /* those that had locks or a transaction then */
    uint32_t ticket_place;
};

/* A session in this round. */
struct member {
    struct sample *sample; /* or NULL */
    struct holder holder;
    int64_t began;
    const ticket_list *tickets;
    uint64_t awaited; /* the metadata lock, or 0 */
    enum lock_mode wanted;
};

/* The work on one server in one round. */
struct survey {
    struct mysql_blockers *kept;
    const struct server_round *round;
    const struct server *server;
    pid_t pid;
    struct listing *listing;
    VEC(struct member) members;
    struct intern scopes; /* from a lock's address to its struct named_lock */
    struct intern waits;  /* from the locks that a waiter is known by to the wait that it gets */
};

struct named_lock {
    enum lock_scope scope;
    uint32_t name;
};

void mysql_blockers_init(struct mysql_blockers *blockers)
{
    *blockers = (struct mysql_blockers){0};
    intern_init(&blockers->sessions, sizeof(struct known_session));
    intern_init(&blockers->listings, sizeof(struct listing));
}

void mysql_blockers_deinit(struct mysql_blockers *blockers)
{
    for (uint32_t id = 0; id < blockers->sessions.count; id++)
        free(((struct known_session *)intern_value(&blockers->sessions, id))->tickets.items);
    for (uint32_t id = 0; id < blockers->listings.count; id++)
        free(((struct listing *)intern_value(&blockers->listings, id))->threadless.items);
    intern_deinit(&blockers->sessions);
    intern_deinit(&blockers->listings);
}

static struct known_session *known_at(const struct survey *survey, uint64_t address)
{
    return intern_slot(&survey->kept->sessions, &(struct lock_id){address, (uint64_t)survey->pid},
                       sizeof(struct lock_id), NULL);
}

/* Only its own thread changes a session's tickets. Returns false if it can hold nobody up. */
static bool add_member(struct survey *survey, uint64_t address, struct member member)
{
    struct known_session *known = known_at(survey, address);
    bool has_slept_on = member.sample && member.sample->method == CAPTURE_UNCHANGED &&
                        known->had_thread && known->round + 1 == survey->kept->round;
    if (!has_slept_on)
        mysql_read_tickets(&survey->server->layout->mysql, survey->server->program, address,
                           &survey->listing->ticket_place, &known->tickets);
    known->round = survey->kept->round;
    known->had_thread = member.sample != NULL;
    member.tickets = &known->tickets;
    VEC_FOR (ticket, known->tickets)
        if (!ticket->is_granted) {
            member.awaited = ticket->lock;
            member.wanted = ticket->mode;
        }
    uint32_t flags = profile_session(survey->round->dictionary, member.holder.session)->flags;
    if (!known->tickets.count && !(flags & (SESSION_IN_TRANSACTION | SESSION_IN_STATEMENT)))
        return false;
    session_note_time(survey->round->dictionary, member.holder.session, member.began,
                      survey->round->time);
    VEC_PUSH(survey->members, member);
    return true;
}

static bool add_threadless(struct survey *survey, uint64_t address)
{
    struct session_copy copy = {0};
    if (known_at(survey, address)->round == survey->kept->round)
        return false;
    return mysql_read_session(&survey->server->layout->mysql, survey->server->program, address,
                              false, &copy) &&
           add_member(survey, address,
                      (struct member){.began = copy.began,
                                      .holder = {.session = session_enter(survey->round->dictionary,
                                                                          &copy, STATEMENTS_NONE),
                                                 .node = NO_NODE}});
}

/* The waiters come first: they have tickets, which shows where the others' are. */
static void gather_members(struct survey *survey)
{
    const struct server_round *round = survey->round;
    for (int waiting = 1; waiting >= 0; waiting--)
        for (struct sample *sample = round->samples; sample < round->samples + round->count;
             sample++)
            if (sample->context.pid == survey->pid && sample->session.address &&
                (sample_object(round->dictionary, sample)->kind == WAIT_SERVER_LOCK) == waiting)
                add_member(survey, sample->session.address,
                           (struct member){
                               sample, holder_of_sample(round->dictionary, sample, HOLDER_KNOWN),
                               .began = sample->session.began});

    address_list *threadless = &survey->listing->threadless;
    if (!survey->listing->time || clock_now() - survey->listing->time > LISTING_LIFE) {
        threadless->count = 0;
        mysql_list_sessions(&survey->server->layout->mysql, survey->server->program, threadless);
        survey->listing->time = clock_now();
    }
    size_t kept = 0;
    VEC_FOR (address, *threadless)
        if (add_threadless(survey, *address))
            threadless->items[kept++] = *address;
    threadless->count = kept;
}

static const struct named_lock *name_lock(struct survey *survey, uint64_t address)
{
    bool added;
    struct named_lock *lock = intern_slot(&survey->scopes, &address, sizeof(address), &added);
    if (added) {
        AUTO_FREE struct text name = {0};
        text_add(&name, METADATA_LOCK " on ");
        lock->scope = mysql_describe_lock(survey->server->program.target, address, &name);
        lock->name = profile_add_string(survey->round->dictionary,
                                        lock->scope == SCOPE_TABLE    ? name.data
                                        : lock->scope == SCOPE_SERVER ? "global lock"
                                                                      : METADATA_LOCK);
    }
    return lock;
}

/* A bit for each mode in which it has that lock. */
static unsigned modes_held(const struct member *member, uint64_t lock)
{
    unsigned modes = 0;
    VEC_FOR (ticket, *member->tickets)
        modes |= (unsigned)(ticket->is_granted && ticket->lock == lock) << ticket->mode;
    return modes;
}

static bool any_conflicts(enum lock_mode wanted, unsigned modes)
{
    for (enum lock_mode mode = 0; mode <= MODE_EXCLUSIVE; mode++)
        if ((modes >> mode & 1) && mysql_modes_conflict(wanted, mode))
            return true;
    return false;
}

/* Those whose statement is oldest come first, and of those the ones with a lower `class`. */
static void add_blocker(blocker_list *blockers, const struct member *member, enum holder_role role,
                        int64_t class)
{
    struct blocker blocker = {member->holder, (class << 56) + member->began};
    blocker.holder.role = role;
    VEC_PUSH(*blockers, blocker);
}

static void find_table_holders(struct survey *survey, const struct member *waiter,
                               blocker_list *blockers)
{
    VEC_FOR (member, survey->members) {
        if (member != waiter && any_conflicts(waiter->wanted, modes_held(member, waiter->awaited)))
            add_blocker(blockers, member, HOLDER_KNOWN, 1);
        else if (member->awaited == waiter->awaited && member->wanted > waiter->wanted &&
                 mysql_modes_conflict(waiter->wanted, member->wanted))
            add_blocker(blockers, member, HOLDER_AHEAD, 0);
    }
}

/* Other locks have modes of their own, so of several holders it is not known which is in the way.
 */
static void find_other_holders(struct survey *survey, const struct member *waiter,
                               blocker_list *blockers)
{
    VEC_FOR (member, survey->members)
        if (member->awaited != waiter->awaited && modes_held(member, waiter->awaited))
            add_blocker(blockers, member, HOLDER_SUSPECT, 0);
    if (blockers->count == 1)
        blockers->items[0].holder.role = HOLDER_KNOWN;
}

static bool has_other_tables(struct survey *survey, const struct member *member,
                             const address_list *tables)
{
    VEC_FOR (ticket, *member->tickets) {
        bool is_listed = false;
        VEC_FOR (table, *tables)
            is_listed |= *table == ticket->lock;
        if (!is_listed && name_lock(survey, ticket->lock)->scope == SCOPE_TABLE)
            return true;
    }
    return false;
}

/* A reader locks rows only if it asks to, so it is a suspect only where no writer is. */
static void find_suspects(struct survey *survey, uint32_t name, const address_list *tables,
                          blocker_list *blockers)
{
    const struct profile *dictionary = survey->round->dictionary;
    for (int wants_writers = 1; wants_writers >= 0 && !blockers->count; wants_writers--)
        VEC_FOR (member, survey->members) {
            bool waits_too = member->holder.awaits.kind == WAIT_SERVER_LOCK &&
                             member->holder.awaits.name == name;
            if (waits_too && (!tables->count || !has_other_tables(survey, member, tables)))
                continue;
            unsigned modes = 0;
            VEC_FOR (table, *tables)
                modes |= modes_held(member, *table);
            if (tables->count ? modes >> (wants_writers ? MODE_WRITE : 0)
                              : profile_session(dictionary, member->holder.session)->flags &
                                    SESSION_IN_TRANSACTION)
                add_blocker(blockers, member, HOLDER_SUSPECT, waits_too);
        }
}

static uint32_t make_wait(struct survey *survey, const struct member *waiter)
{
    struct profile *dictionary = survey->round->dictionary;
    struct object object = waiter->holder.awaits;
    bool is_for_metadata = strcmp(profile_string(dictionary, object.name), METADATA_LOCK) == 0;
    AUTO_FREE address_list tables = {0}, key = {0};
    VEC_PUSH(key, (uint64_t)object.name << 8 | waiter->wanted);
    VEC_PUSH(key, waiter->awaited);
    VEC_PUSH(key, modes_held(waiter, waiter->awaited) ? (uintptr_t)waiter
                                                      : 0); /* it must not be its own holder */
    VEC_FOR (ticket, *waiter->tickets)
        if (!is_for_metadata && name_lock(survey, ticket->lock)->scope == SCOPE_TABLE) {
            VEC_PUSH(tables, ticket->lock);
            VEC_PUSH(key, ticket->lock);
        }
    uint32_t *wait = intern_slot(&survey->waits, key.items, key.count * sizeof(*key.items), NULL);
    if (*wait)
        return *wait;

    AUTO_FREE blocker_list blockers = {0};
    if (is_for_metadata && waiter->awaited) {
        const struct named_lock *lock = name_lock(survey, waiter->awaited);
        object.name = lock->name;
        (lock->scope == SCOPE_TABLE ? find_table_holders : find_other_holders)(survey, waiter,
                                                                               &blockers);
    } else {
        find_suspects(survey, object.name, &tables, &blockers);
    }
    /* A foreign key can lead to a table that the waiter has not opened. */
    if (!blockers.count && tables.count)
        find_suspects(survey, object.name, &(address_list){0}, &blockers);
    return *wait = blockers_make_wait(dictionary, object, &blockers);
}

static void survey_server(struct survey *survey)
{
    intern_init(&survey->scopes, sizeof(struct named_lock));
    intern_init(&survey->waits, sizeof(uint32_t));
    survey->listing = intern_slot(&survey->kept->listings, &survey->pid, sizeof(survey->pid), NULL);
    gather_members(survey);
    VEC_FOR (member, survey->members)
        if (member->sample && member->holder.awaits.kind == WAIT_SERVER_LOCK)
            member->sample->context.wait = make_wait(survey, member);
    free(survey->members.items);
    intern_deinit(&survey->scopes);
    intern_deinit(&survey->waits);
}

void mysql_blockers_fill_in(struct mysql_blockers *blockers, const struct server_round *round)
{
    AUTO_FREE pid_list done = {0};
    blockers->round++;
    for (const struct sample *sample = round->samples; sample < round->samples + round->count;
         sample++) {
        pid_t pid = sample->context.pid;
        if (!sample->session.address ||
            sample_object(round->dictionary, sample)->kind != WAIT_SERVER_LOCK ||
            pid_list_has(&done, pid))
            continue;
        VEC_PUSH(done, pid);
        const struct server *server = &round->capturer->ops->process(round->capturer, pid)->server;
        if (server_kind(server) == SERVER_MYSQL)
            survey_server(&(struct survey){blockers, round, server, pid, .listing = NULL});
    }
    if (blockers->sessions.count > MOST_KNOWN_SESSIONS)
        mysql_blockers_deinit(blockers);
}
