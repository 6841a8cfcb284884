#include "runtime/postgres.h"

#include "elf/dynamic.h"
#include "runtime/exports.h"

#include <stdio.h>

/* The server counts from the year 2000. */
#define EPOCH INT64_C(946684800000000)
enum { BLOCK_STARTED = 1, MOST_MODES = 8, MOST_LOCKERS = 20000, PID_WITHIN = 32 };

/* These two have not changed since version 9.6, and each is checked against the other. */
struct shared_lock {
    struct lock_tag tag;
    uint32_t granted, awaited;
    uint64_t last_locker, first_locker;
};

struct locker {
    uint64_t lock, proc, leader;
    uint32_t held, released; /* a bit for each mode */
    uint64_t previous, next;
};

bool postgres_find_layout(const struct image *image, struct postgres_layout *layout)
{
    *layout = (struct postgres_layout){.statement = export_address(image, "debug_query_string"),
                                       .pid = export_address(image, "MyProcPid"),
                                       .port = export_address(image, "MyProcPort")};
    if (!layout->statement || !layout->pid || !layout->port)
        return false;
    layout->conforming_strings = export_address(image, "standard_conforming_strings");
    layout->proc = export_address(image, "MyProc");
    layout->began =
        (uint64_t)export_only_field(image, "GetCurrentStatementStartTimestamp", FROM_MODULE, 8);
    layout->awaited = (uint64_t)export_only_field(image, "IsWaitingForLock", FROM_MODULE, 8);
    if (!layout->awaited) /* since version 18 */
        layout->awaited = (uint64_t)export_only_field(image, "GetAwaitedLock", FROM_MODULE, 8);
    layout->lock_names = export_address(image, "LockTagTypeNames");
    layout->lock_name_count = dynamic_find(image, "LockTagTypeNames").st_size / sizeof(uint64_t);

    struct accessor block = export_accessor(image, "IsTransactionBlock");
    const struct origin *state = &block.fields[1].address;
    if (block.count == 2 && block.fields[1].size == 4 && state->root == FROM_MODULE &&
        state->loads == 1) {
        layout->transaction = (uint64_t)state->offsets[0];
        layout->block_state = (uint32_t)state->offsets[1];
    }
    return true;
}

static uint64_t global(struct loaded_program program, uint64_t variable)
{
    return variable ? target_word(program.target, variable + program.bias) : 0;
}

/* A title is "postgres: [CLUSTER: ]USER DATABASE HOST ...", or names a job of the server's own. */
static void take_user_from_title(struct session_copy *session, bool has_client)
{
    const char *rest = starts_with(session->title, "postgres: ") ? session->title : "";
    for (size_t length; (length = strcspn(rest, " ")) && rest[length - 1] == ':' && rest[length];)
        rest += length + 1;
    char user[64], host[64];
    if (!has_client)
        snprintf(session->user, sizeof(session->user), "%.100s", rest);
    else if (sscanf(rest, "%63s %*s %63s", user, host) == 2 &&
             (strcmp(host, "[local]") == 0 || ends_with(host, ")")))
        snprintf(session->user, sizeof(session->user), "%s@%.*s", user, (int)strcspn(host, "("),
                 host);
}

void postgres_read_session(const struct postgres_layout *layout, struct loaded_program program,
                           bool with_text, struct session_copy *session)
{
    bool has_client = global(program, layout->port) != 0;
    uint64_t text = global(program, layout->statement), began = global(program, layout->began),
             state = global(program, layout->transaction);
    session->connection = has_client ? (uint32_t)global(program, layout->pid) : 0;
    session->is_process = true;
    session->in_statement = text != 0;
    session->in_transaction =
        state && (uint32_t)target_word(program.target, state + layout->block_state) > BLOCK_STARTED;
    session->began = began && began < INT64_MAX / 2 ? (int64_t)began + EPOCH : 0;
    take_user_from_title(session, has_client);

    ssize_t size = text && with_text
                       ? target_read(program.target, text, session->text, sizeof(session->text))
                       : 0;
    size_t length = size > 0 ? strnlen(session->text, (size_t)size) : 0;
    if (length)
        session->statement = (struct statement){
            .bytes = session->text,
            .size = length,
            .is_cut = length == (size_t)size,
            .dialect = DIALECT_POSTGRES,
            .backslashes = (uint8_t)global(program, layout->conforming_strings) == 1
                               ? ESCAPES_OFF
                               : ESCAPES_UNKNOWN};
}

int postgres_client_socket(const struct postgres_layout *layout, struct loaded_program program)
{
    int socket; /* is the first thing in a port */
    return TARGET_READ(program.target, global(program, layout->port), socket) ? socket : -1;
}

static bool read_shared(const struct target *target, const struct awaited_lock *lock,
                        struct shared_lock *shared)
{
    return TARGET_READ(target, lock->address, *shared) &&
           memcmp(&shared->tag, &lock->tag, sizeof(lock->tag)) == 0;
}

bool postgres_awaited_lock(const struct postgres_layout *layout, struct loaded_program program,
                           struct awaited_lock *lock)
{
    uint64_t address = global(program, layout->awaited);
    struct shared_lock shared;
    return address && TARGET_READ(program.target, address, *lock) && lock->mode - 1 < MOST_MODES &&
           read_shared(program.target, lock, &shared) && (shared.awaited >> lock->mode & 1);
}

void postgres_name_lock(const struct postgres_layout *layout, struct loaded_program program,
                        const struct awaited_lock *lock, struct text *name)
{
    char type[32] = "";
    if (lock->tag.type < layout->lock_name_count)
        target_string(program.target,
                      global(program, layout->lock_names + lock->tag.type * sizeof(uint64_t)), type,
                      sizeof(type));
    text_printf(name, "%s%slock", type, *type ? " " : "");
    if (strcmp(type, "relation") == 0 || strcmp(type, "extend") == 0)
        text_printf(name, " on oid %u", lock->tag.fields[1]);
}

/* The manual's table of conflicting lock modes, from ACCESS SHARE to ACCESS EXCLUSIVE. */
static uint32_t conflicts_of(uint32_t mode)
{
    static const uint16_t conflicts[MOST_MODES] = {0x100, 0x180, 0x1e0, 0x1f0,
                                                   0x1d8, 0x1f8, 0x1fc, 0x1fe};
    return conflicts[mode - 1];
}

bool postgres_modes_conflict(uint32_t wanted, uint32_t other)
{
    return conflicts_of(wanted) >> other & 1;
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

bool postgres_find_holders(const struct postgres_layout *layout, struct loaded_program program,
                           const struct awaited_lock *lock, struct lock_holder_ids *ids)
{
    const struct target *target = program.target;
    uint64_t own = global(program, layout->proc),
             end = lock->address + offsetof(struct shared_lock, last_locker);
    ids->own = (pid_t)global(program, layout->pid);
    pid_t own_record[PID_WITHIN];
    struct shared_lock shared;
    if (!TARGET_READ(target, own, own_record) || !read_shared(target, lock, &shared))
        return false;
    uint64_t link = shared.first_locker;
    for (size_t i = 0; link != end; i++) {
        struct locker locker;
        if (i == MOST_LOCKERS ||
            !TARGET_READ(target, link - offsetof(struct locker, previous), locker) ||
            locker.lock != lock->address)
            return false;
        pid_t pid;
        if (locker.held & conflicts_of(lock->mode)) {
            if (!read_pid(target, locker.proc, own_record, ids->own, &pid))
                return false;
            VEC_PUSH(ids->others, pid);
        }
        link = locker.next;
    }
    return true;
}
