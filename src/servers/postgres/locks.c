#include "servers/postgres/locks.h"

#include "profile/pattern.h"
#include "servers/blockers.h"
#include "servers/exports.h"
#include "servers/postgres/relations.h"
#include "util/clock.h"

#include <stdlib.h>

/* A list of a lock's users that is longer than MOST_LOCKERS is taken for a torn one. A process's
 * shared record has its id within the first PID_WITHIN numbers. */
enum { MOST_MODES = 8, MOST_LOCKERS = 20000, PID_WITHIN = 32, PROC_WORDS = 32 };

/* What is locked. Both records of a lock begin with it. */
struct lock_tag {
    uint32_t fields[3];
    uint16_t last_field;
    uint8_t type, method;
};

/* A process's own record of the lock that it waits for. */
struct awaited_lock {
    struct lock_tag tag;
    uint32_t mode, hash;
    uint64_t address; /* of the shared record, which is the same in all processes */
};

/* LOCK and PROCLOCK have begun like this since version 9.6. Each is checked against the other. */
struct shared_lock {
    struct lock_tag tag;
    uint32_t granted, awaited;
    uint64_t last_locker, first_locker, last_waiter, first_waiter;
};

struct locker {
    uint64_t lock, proc, leader;
    uint32_t held, released; /* a bit for each mode */
    uint64_t previous, next;
};

/* A process that holds a lock or waits for it. Its id is as the server's own namespace has it. That
 * of a parallel worker is its leader's, and 0 is a prepared transaction. */
struct lock_user {
    uint64_t proc; /* its shared record */
    pid_t id;
    uint32_t modes; /* a bit for each */
};

/* A lock as it was read in this round. */
struct lock_users {
    bool is_known;
    bool ids_are_pmps; /* the server is in pmp's own pid namespace */
    VEC(struct lock_user) holders, queue;
};

/* A table can be renamed, so its name is looked up again after this time. */
#define NAME_LIFE (5 * SECOND)
enum { MOST_NAMES = 1024 };
struct relation_name {
    int64_t time;
    char name[RELATION_NAME_SIZE];
};

/* The state leads from a database and a relation to a struct relation_name. */
void *postgres_create_state(void)
{
    struct intern *names = xmalloc(sizeof(*names));
    intern_init(names, sizeof(struct relation_name));
    return names;
}

void postgres_destroy_state(void *state)
{
    intern_deinit(state);
    free(state);
}

static bool read_shared(const struct target *target, const struct awaited_lock *lock,
                        struct shared_lock *shared)
{
    return TARGET_READ(target, lock->address, *shared) &&
           memcmp(&shared->tag, &lock->tag, sizeof(lock->tag)) == 0;
}

/* Returns false unless the process waits for a lock. */
static bool read_awaited_lock(const struct server *server, struct awaited_lock *lock)
{
    const struct postgres_layout *layout = server->layout;
    uint64_t address = postgres_global(server, layout->awaited);
    struct shared_lock shared;
    return address && TARGET_READ(server->target, address, *lock) && lock->mode - 1 < MOST_MODES &&
           read_shared(server->target, lock, &shared) && (shared.awaited >> lock->mode & 1);
}

static const char *relation_of(const struct server_sleep *sleep, const struct lock_tag *tag)
{
    struct intern *names = sleep->state;
    if (names->count > MOST_NAMES)
        intern_deinit(names);
    struct relation_name *known = intern_slot(names, tag->fields, 2 * sizeof(*tag->fields), NULL);
    if (!known->time || clock_now() - known->time > NAME_LIFE) {
        postgres_name_relation(sleep->server, tag->fields[1], known->name);
        known->time = clock_now();
    }
    return known->name;
}

/* A process that has woken reuses its stack, so what was read there may be of any relation. */
static void name_awaited_table(const struct server *server, const struct awaited_lock *lock,
                               char name[static RELATION_NAME_SIZE])
{
    struct awaited_lock now;
    postgres_name_awaited_table(server, name);
    if (!read_awaited_lock(server, &now) || memcmp(&now.tag, &lock->tag, sizeof(now.tag)) != 0)
        *name = '\0';
}

/* Appends "advisory lock", "tuple lock on orders", or failing that "relation lock on oid 16384". */
static void name_lock(const struct server_sleep *sleep, const struct awaited_lock *lock,
                      struct text *name)
{
    const struct server *server = sleep->server;
    const struct postgres_layout *layout = server->layout;
    char type[32] = "", table[RELATION_NAME_SIZE] = "";
    if (lock->tag.type < layout->lock_name_count)
        target_string(
            server->target,
            postgres_global(server, layout->lock_names + lock->tag.type * sizeof(uint64_t)), type,
            sizeof(type));
    text_printf(name, "%s%slock", type, *type ? " " : "");
    bool is_of_relation = pattern_matches_name("relation|extend|page|tuple", type);
    if (strcmp(type, "transactionid") == 0)
        name_awaited_table(server, lock, table);
    const char *subject = is_of_relation ? relation_of(sleep, &lock->tag) : table;
    if (*subject)
        text_printf(name, LOCK_SUBJECT "%s", subject);
    else if (is_of_relation)
        text_printf(name, LOCK_SUBJECT "oid %u", lock->tag.fields[1]);
}

static bool is_in_recovery_conflict(const struct server *server)
{
    const struct postgres_layout *layout = server->layout;
    AUTO_FREE struct text name = {0};
    if (!postgres_global(server, layout->port))
        postgres_name_event(server, postgres_read_event(server), &name);
    return name.length && starts_with(name.data, "IPC:RecoveryConflict");
}

void postgres_read_wait(const struct server_sleep *sleep, struct server_wait *wait)
{
    const struct server *server = sleep->server;
    const struct postgres_layout *layout = server->layout;
    struct awaited_lock lock;
    if ((sleep->kind != WAIT_OTHER && sleep->kind != WAIT_CONDITION) ||
        sleep->thread_state != STATE_SLEEPING)
        return;
    if (read_awaited_lock(server, &lock)) {
        name_lock(sleep, &lock, &wait->lock);
        wait->address = lock.address;
        return;
    }
    if (is_in_recovery_conflict(server))
        text_add(&wait->lock, RECOVERY_CONFLICT);
    int socket; /* A client's Port begins with it. */
    for (size_t i = 0; i < MIN(sleep->walk->frames.count, FRAMES_NEAR_SLEEP); i++)
        if (strcmp(frame_symbol(&sleep->walk->frames.items[i]), WRITE_TO_CLIENT) == 0 &&
            TARGET_READ(server->target, postgres_global(server, layout->port), socket))
            wait->socket = socket;
}

/* The manual's table of conflicting lock modes, from ACCESS SHARE to ACCESS EXCLUSIVE. */
static uint32_t conflicts_of(uint32_t mode)
{
    static const uint16_t conflicts[MOST_MODES] = {0x100, 0x180, 0x1e0, 0x1f0,
                                                   0x1d8, 0x1f8, 0x1fc, 0x1fe};
    return conflicts[mode - 1];
}

/*
 * A process's shared record has its id twice, as its own and as its latch's owner. The waiter's
 * record shows at which places, and another's must agree with itself at two of them.
 */
static bool read_pid(const struct target *target, uint64_t proc, const pid_t own_record[PID_WITHIN],
                     pid_t own, pid_t *pid)
{
    pid_t record[PID_WITHIN];
    if (!TARGET_READ(target, proc, record))
        return false;
    for (size_t first = 0; first < PID_WITHIN; first++)
        for (size_t second = first + 1; own_record[first] == own && second < PID_WITHIN; second++)
            if (own_record[second] == own && record[first] == record[second]) {
                *pid = record[first];
                return true;
            }
    return false;
}

/* The waiter's own record shows where the others have their ids, and the modes that they wait in.
 */
struct own_record {
    uint64_t address, words[PROC_WORDS];
    pid_t id;
    size_t mode_at; /* a word's place, or 0 */
};

static bool read_own_record(const struct server *server, const struct awaited_lock *lock,
                            struct own_record *own)
{
    const struct postgres_layout *layout = server->layout;
    own->address = postgres_global(server, layout->proc);
    own->id = (pid_t)postgres_global(server, layout->pid);
    if (!TARGET_READ(server->target, own->address, own->words))
        return false;
    for (size_t i = 0; i + 2 < PROC_WORDS; i++)
        if (own->words[i] == lock->address && (uint32_t)own->words[i + 2] == lock->mode)
            own->mode_at = i + 2;
    return true;
}

static bool read_holders(const struct target *target, const struct awaited_lock *lock,
                         uint64_t link, const struct own_record *own, struct lock_users *users,
                         struct intern *ids)
{
    pid_t own_numbers[PID_WITHIN];
    memcpy(own_numbers, own->words, sizeof(own_numbers));
    for (size_t i = 0; link != lock->address + offsetof(struct shared_lock, last_locker); i++) {
        struct locker locker;
        pid_t id;
        if (i == MOST_LOCKERS ||
            !TARGET_READ(target, link - offsetof(struct locker, previous), locker) ||
            locker.lock != lock->address ||
            !read_pid(target, locker.leader ? locker.leader : locker.proc, own_numbers, own->id,
                      &id))
            return false;
        *(pid_t *)intern_slot(ids, &locker.proc, sizeof(locker.proc), NULL) = id;
        if (locker.held)
            VEC_PUSH(users->holders, (struct lock_user){locker.proc, id, locker.held});
        link = locker.next;
    }
    return true;
}

/* Each process in the queue is also among the lock's users. Its record begins with the queue's
 * links. */
static bool read_users(const struct server *server, const struct awaited_lock *lock, pid_t pid,
                       struct lock_users *users)
{
    const struct target *target = server->target;
    struct own_record own = {0};
    struct shared_lock shared;
    CLEANUP(intern_deinit) struct intern ids;
    intern_init(&ids, sizeof(pid_t));
    if (!read_own_record(server, lock, &own) || !read_shared(target, lock, &shared) ||
        !read_holders(target, lock, shared.first_locker, &own, users, &ids))
        return false;
    users->ids_are_pmps = own.id == pid;
    uint64_t words[PROC_WORDS];
    for (uint64_t proc = shared.first_waiter; own.mode_at && users->queue.count < ids.count;
         proc = words[1]) {
        uint32_t place = intern_find(&ids, &proc, sizeof(proc));
        if (place == INTERN_NONE || !TARGET_READ(target, proc, words) ||
            words[own.mode_at - 2] != lock->address)
            break;
        VEC_PUSH(users->queue, (struct lock_user){proc, *(pid_t *)intern_value(&ids, place),
                                                  1U << (words[own.mode_at] & 15)});
    }
    return true;
}

/* In a container, only a session tells the id that the server knows a process by. */
static struct holder describe(const struct server_round *round, pid_t id, bool ids_are_pmps,
                              enum holder_role role)
{
    struct profile *dictionary = round->dictionary;
    for (const struct sample *sample = round->samples; id && sample < round->samples + round->count;
         sample++) {
        const struct session *session = profile_session(dictionary, sample->context.session);
        if (ids_are_pmps
                ? sample->context.pid == id
                : session->connection == (uint64_t)id && !(session->flags & SESSION_IS_WORKER))
            return holder_of_sample(dictionary, sample, role);
    }
    struct session session = {.flags = SESSION_IS_PROCESS | (id ? 0 : SESSION_IS_PREPARED)};
    return (struct holder){.tid = id,
                           .session = profile_add_session(dictionary, &session),
                           .role = role,
                           .node = NO_NODE};
}

static void add_blocker(const struct server_round *round, blocker_list *blockers,
                        struct holder holder)
{
    VEC_FOR (other, *blockers)
        if (other->holder.tid == holder.tid && other->holder.session == holder.session)
            return;
    VEC_PUSH(
        *blockers,
        (struct blocker){holder, holder.role == HOLDER_AHEAD
                                     ? (int64_t)blockers->count
                                     : -profile_age(round->dictionary, holder.session).length - 1});
}

/* As pg_blocking_pids(): those who hold a mode that conflicts, and those ahead who want one. */
static void find_blockers(const struct server_round *round, const struct lock_users *users,
                          uint64_t proc, uint32_t mode, blocker_list *blockers)
{
    size_t place = 0;
    while (place < users->queue.count && users->queue.items[place].proc != proc)
        place++;
    pid_t group = place < users->queue.count ? users->queue.items[place].id : -1;
    VEC_FOR (user, users->holders)
        if ((user->modes & conflicts_of(mode)) && user->proc != proc && user->id != group &&
            blockers->count < 4UL * MOST_HOLDERS)
            add_blocker(round, blockers,
                        describe(round, user->id, users->ids_are_pmps, HOLDER_KNOWN));
    for (size_t i = 0; group > 0 && i < place && blockers->count < MOST_HOLDERS; i++)
        if ((users->queue.items[i].modes & conflicts_of(mode)) && users->queue.items[i].id != group)
            add_blocker(
                round, blockers,
                describe(round, users->queue.items[i].id, users->ids_are_pmps, HOLDER_AHEAD));
}

/* Replay waits for the queries that could still need what it would remove. */
static void find_readers(const struct server_round *round, blocker_list *blockers)
{
    for (const struct sample *sample = round->samples; sample < round->samples + round->count;
         sample++) {
        const struct session *session = profile_session(round->dictionary, sample->context.session);
        if (session->connection &&
            (session->flags & (SESSION_IN_STATEMENT | SESSION_IN_TRANSACTION)))
            add_blocker(round, blockers,
                        holder_of_sample(round->dictionary, sample, HOLDER_SUSPECT));
    }
}

void postgres_find_holders(const struct server_round *round)
{
    CLEANUP(intern_deinit) struct intern locks;
    intern_init(&locks, sizeof(struct lock_users));
    VEC_FOR (waiter, round->waiters) {
        const struct postgres_layout *layout = waiter->server->layout;
        struct object object = *sample_object(round->dictionary, waiter->sample);
        AUTO_FREE blocker_list blockers = {0};
        struct awaited_lock lock;
        if (!object.address) {
            find_readers(round, &blockers);
        } else if (read_awaited_lock(waiter->server, &lock) && lock.address == object.address) {
            bool is_new;
            struct lock_users *users =
                intern_slot(&locks, &lock.address, sizeof(lock.address), &is_new);
            if (is_new)
                users->is_known =
                    read_users(waiter->server, &lock, waiter->sample->context.pid, users);
            if (users->is_known)
                find_blockers(round, users, postgres_global(waiter->server, layout->proc),
                              lock.mode, &blockers);
        }
        waiter->sample->context.wait = blockers_make_wait(round->dictionary, object, &blockers);
    }
    for (uint32_t id = 0; id < locks.count; id++) {
        struct lock_users *users = intern_value(&locks, id);
        free(users->holders.items);
        free(users->queue.items);
    }
}
