#include "servers/mysql/session.h"

#include "servers/exports.h"

#include <stdio.h>

enum { LARGEST_THD = 32 << 10, LARGEST_SECURITY = 128, MOST_SESSIONS = 200000 };
/* These are part of the protocol and of the plugins' interface, so they do not change. */
enum { OPTION_NOT_AUTOCOMMIT = 1 << 19, OPTION_BEGIN = 1 << 20, STATUS_IN_TRANSACTION = 1 };
/* The byte of sql_mode that has the strict modes also has NO_BACKSLASH_ESCAPES. */
enum { MODE_BYTE = 2, MODE_NO_ESCAPES = 1 << 4 };

/* How MariaDB's THD begins. */
struct link {
    uint64_t class, previous, next;
};

/* The start of a statement, and after it the time that SET timestamp has given in its place. */
struct start_times {
    int64_t seconds, microseconds, given;
};

/* Returns the offset if a field of that size there can be part of a THD, and otherwise 0. */
static uint32_t in_thd(struct mysql_layout *layout, int64_t offset, size_t size)
{
    if (offset <= 0 || offset > (int64_t)(LARGEST_THD - size))
        return 0;
    layout->size = MAX(layout->size, (size_t)offset + size);
    return (uint32_t)offset;
}

/* The offset of the field that an accessor returns after that many loads from its argument; or -1.
 */
static int64_t returned_field(const struct origin *result, unsigned loads)
{
    bool is_plain =
        result->root == FROM_ARGUMENT && result->loads == loads && !result->offsets[loads];
    return is_plain ? result->offsets[loads - 1] : -1;
}

static int32_t security_field(const struct image *image, const char *name, unsigned loads)
{
    struct accessor accessor = export_accessor(image, name);
    int64_t offset = returned_field(&accessor.result, loads);
    return offset >= 0 && offset <= LARGEST_SECURITY - 8 ? (int32_t)offset : -1;
}

/* The accessor reads the seconds and the microseconds, in either order. */
static void find_start(const struct image *image, const char *name, struct mysql_layout *layout)
{
    struct accessor accessor = export_accessor(image, name);
    int64_t first = origin_offset(&accessor.fields[0].address, FROM_ARGUMENT),
            second = origin_offset(&accessor.fields[1].address, FROM_ARGUMENT);
    if (MAX(first, second) - MIN(first, second) == 8 && accessor.fields[0].size == 8 &&
        accessor.fields[1].size == 8)
        layout->began = in_thd(layout, MIN(first, second), sizeof(struct start_times));
}

static void find_escapes(const struct image *image, const char *name, struct mysql_layout *layout)
{
    struct accessor strict = export_accessor(image, name);
    int64_t offset = origin_offset(&strict.fields[0].address, FROM_ARGUMENT);
    if (strict.count == 1 && offset && offset % 8 == (strict.fields[0].size == 1 ? MODE_BYTE : 0))
        layout->escapes = in_thd(layout, offset - offset % 8 + MODE_BYTE, 1);
}

static void find_in_mariadb(const struct image *image, struct mysql_layout *layout)
{
    struct origin current = export_accessor(image, "_current_thd").result,
                  query = export_accessor(image, "thd_query_string").result,
                  locks = export_accessor(image, "thd_mdl_context").result;
    if (current.root == FROM_THREAD_POINTER && current.loads == 1 && !current.offsets[1])
        layout->current = current.offsets[0];
    layout->all_sessions = export_address(image, "server_threads");
    layout->query = in_thd(layout, origin_offset(&query, FROM_ARGUMENT), 16);
    layout->options =
        in_thd(layout, export_only_field(image, "thd_test_options", FROM_ARGUMENT, 8), 8);
    struct origin database = export_accessor(image, "thd_current_db").result;
    layout->database = in_thd(layout, origin_offset(&database, FROM_ARGUMENT), 16);
    find_start(image, "thd_start_utime", layout);
    find_escapes(image, "thd_is_strict_mode", layout);

    /* The list of a transaction's locks comes just before that of the explicit ones. */
    struct accessor explicit =
        export_accessor(image, "_ZN11MDL_context26release_all_locks_for_nameEP10MDL_ticket");
    int64_t list = origin_offset(&explicit.fields[0].address, FROM_ARGUMENT);
    if (list && origin_offset(&locks, FROM_ARGUMENT))
        layout->transaction_tickets = in_thd(layout, locks.offsets[0] + list - 8, 8);

    struct accessor user = export_accessor(image, "thd_user_name");
    layout->security = in_thd(layout, origin_offset(&user.fields[0].address, FROM_ARGUMENT), 8);
    layout->user = security_field(image, "thd_user_name", 2);
    layout->host = security_field(image, "thd_client_host", 2);
    layout->ip = security_field(image, "thd_client_ip", 2);
}

static void find_in_mysql(const struct image *image, struct mysql_layout *layout)
{
    struct accessor query = export_accessor(image, "_Z16thd_query_unsafeP3THD");
    layout->current = export_thread_local(image, "current_thd");
    layout->query = in_thd(layout, returned_field(&query.result, 1), 16);
    layout->status =
        in_thd(layout,
               export_only_field(image, "_Z36thd_in_active_multi_stmt_transactionPK3THD",
                                 FROM_ARGUMENT, 4),
               4);
    struct accessor database = export_accessor(image, "_Z16db_is_default_dbPKcmPK3THD");
    layout->database =
        in_thd(layout, origin_offset(&database.fields[0].address, FROM_THIRD_ARGUMENT), 16);
    find_start(image, "_ZN3THD25query_start_timeval_truncEj", layout);
    find_escapes(image, "_Z18thd_is_strict_modePK3THD", layout);
    layout->security =
        in_thd(layout,
               export_only_field(image, "_Z24thd_get_security_contextP3THDPP16Security_context",
                                 FROM_ARGUMENT, 8),
               8);
    layout->user = security_field(image, "_ZNK16Security_context4userEv", 1);
    layout->host = security_field(image, "_ZNK16Security_context4hostEv", 1);
    layout->ip = security_field(image, "_ZNK16Security_context2ipEv", 1);
}

static void find_tickets(const struct image *image, struct mysql_layout *layout)
{
    const char *when_granted = "_ZNK10MDL_ticket28is_incompatible_when_grantedE13enum_mdl_type";
    struct accessor both = export_accessor(image, when_granted);
    layout->conflicts_when[false] =
        export_address(image, "_ZNK10MDL_ticket28is_incompatible_when_waitingE13enum_mdl_type");
    layout->conflicts_when[true] = export_address(image, when_granted);
    layout->ticket_class = export_class(image, "_ZTV10MDL_ticket");
    layout->ticket_lock =
        (uint32_t)export_only_field(image, "_ZNK10MDL_ticket7get_keyEv", FROM_ARGUMENT, 8);
    for (size_t i = 0; i < ACCESSOR_MOST_FIELDS; i++)
        if (both.fields[i].size == 4 && !layout->ticket_type)
            layout->ticket_type = (uint32_t)origin_offset(&both.fields[i].address, FROM_ARGUMENT);
}

bool mysql_recognize(const struct image *image, void *result)
{
    struct mysql_layout *layout = result;
    *layout = (struct mysql_layout){.thd_class = export_class(image, "_ZTV3THD"),
                                    .size = sizeof(struct link)};
    if (!layout->thd_class)
        return false;
    layout->max_connections = export_address(image, "max_connections");
    layout->row_wait_end = export_address(image, "thd_storage_lock_wait");
    (export_address(image, "thd_query_string") ? find_in_mariadb : find_in_mysql)(image, layout);
    find_tickets(image, layout);

    struct accessor id = export_accessor(image, "thd_get_thread_id");
    layout->id_size = id.fields[0].size;
    if (id.count == 1 && (layout->id_size == 4 || layout->id_size == 8))
        layout->id = in_thd(layout, returned_field(&id.result, 1), 8);
    /* Without its statement, a session at work would pass for an idle one. */
    if (!layout->id || !layout->query)
        layout->current = 0;
    return true;
}

struct session_location mysql_locate_session(const struct server *server)
{
    const struct mysql_layout *layout = server->layout;
    return (struct session_location){layout->current, layout->size,
                                     .text = layout->current ? layout->query : 0};
}

static uint64_t word_at(const unsigned char *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof(word));
    return word;
}

static void read_user(const struct mysql_layout *layout, const struct target *target,
                      uint64_t security, struct session_copy *session)
{
    unsigned char record[LARGEST_SECURITY];
    char user[LONGEST_USER / 2], host[LONGEST_USER / 2] = "";
    if (!TARGET_READ(target, security, record) ||
        !target_string(target, word_at(record, (size_t)layout->user), user, sizeof(user)) || !*user)
        return;
    const int32_t places[] = {layout->host, layout->ip};
    for (size_t i = 0; i < COUNT_OF(places) && !*host; i++)
        if (places[i] >= 0)
            target_string(target, word_at(record, (size_t)places[i]), host, sizeof(host));
    snprintf(session->user, sizeof(session->user), "%s%s%s", user, *host ? "@" : "", host);
}

static bool is_in_transaction(const struct mysql_layout *layout, const unsigned char *thd)
{
    if (layout->status)
        return thd[layout->status] & STATUS_IN_TRANSACTION;
    /* With autocommit off there is no BEGIN, and a transaction begins with its first table. */
    uint64_t options = layout->options ? word_at(thd, layout->options) : 0;
    return (options & OPTION_BEGIN) ||
           ((options & OPTION_NOT_AUTOCOMMIT) && layout->transaction_tickets &&
            word_at(thd, layout->transaction_tickets));
}

static int64_t start_of(const struct mysql_layout *layout, const unsigned char *thd)
{
    struct start_times times = {0};
    if (layout->began)
        memcpy(&times, thd + layout->began, sizeof(times));
    bool is_true = !times.given && (uint64_t)times.seconds <= UINT32_MAX &&
                   (uint64_t)times.microseconds < 1000000;
    return is_true ? times.seconds * 1000000 + times.microseconds : 0;
}

void mysql_read_session(const struct server *server, uint64_t address, struct session_copy *session)
{
    const struct mysql_layout *layout = server->layout;
    unsigned char thd[LARGEST_THD];
    if (!address ||
        target_read(server->target, address, thd, layout->size) != (ssize_t)layout->size ||
        word_at(thd, 0) != layout->thd_class + server->bias)
        return;
    /* A cached thread keeps its last session, which has left the list. */
    if (layout->all_sessions && !word_at(thd, offsetof(struct link, previous)))
        return;
    uint64_t text = word_at(thd, layout->query), length = word_at(thd, layout->query + 8);
    if (layout->security && layout->user >= 0) {
        read_user(layout, server->target, word_at(thd, layout->security), session);
        if (!*session->user && !(text && length)) /* the server's own threads have sessions too */
            return;
    }
    session->address = address;
    session->connection =
        word_at(thd, layout->id) & (layout->id_size == 4 ? UINT32_MAX : UINT64_MAX);
    session->flags = is_in_transaction(layout, thd) ? SESSION_IN_TRANSACTION : 0;
    if (layout->database && word_at(thd, layout->database) &&
        target_string(server->target, word_at(thd, layout->database), session->database,
                      sizeof(session->database)) &&
        strlen(session->database) != word_at(thd, layout->database + 8))
        *session->database = '\0';
    session->began = start_of(layout, thd);
    session->text_address = length ? text : 0;
    session->text_length = MIN(length, UP_TO_NUL - 1);
    if (layout->escapes && !(thd[layout->escapes] & MODE_NO_ESCAPES))
        session->backslashes = ESCAPES_ON;
}

uint32_t mysql_read_connection_limit(const struct server *server)
{
    const struct mysql_layout *layout = server->layout;
    return layout->max_connections
               ? (uint32_t)target_word(server->target, layout->max_connections + server->bias)
               : 0;
}

void mysql_list_sessions(const struct server *server, address_list *sessions)
{
    const struct mysql_layout *layout = server->layout;
    if (!layout->all_sessions || !layout->current)
        return;
    uint64_t from = layout->all_sessions + server->bias,
             address = target_word(server->target, from);
    struct link link;
    while (sessions->count < MOST_SESSIONS && TARGET_READ(server->target, address, link) &&
           link.class == layout->thd_class + server->bias && link.previous == from) {
        VEC_PUSH(*sessions, address);
        from = address + offsetof(struct link, next);
        address = link.next;
    }
}
