#include "servers/mysql/innodb.h"

#include "servers/mysql/activity.h"
#include "util/clock.h"

#include <stdlib.h>
#include <unistr.h>

enum { WORD = sizeof(uint64_t) };
/* How many words of each object are searched. */
enum {
    SESSION_WORDS = 3072,
    TRANSACTION_WORDS = 512,
    LOCK_WITHIN = 64,
    TABLE_WORDS = 32,
    INDEX_WORDS = 8
};
/* A lock begins with its transaction, two links and an index. A table's lock has its table later.
 */
enum { LOCK_INDEX_WORD = 3, LOCK_WORDS = 10 };
enum { LONGEST_NAME = 660 };
/* To learn takes a thousand reads, so after a few waiters it is not tried again at once. */
enum { LEARNING_TRIES = 3 };
#define LEARNING_PAUSE (250 * MILLISECOND)

static bool is_pointer(uint64_t word)
{
    return word >= 0x10000 && word < UINT64_C(1) << 48 && word % WORD == 0;
}

/* Returns how many words it has read. An object may end before that many, and its mapping with it.
 */
static size_t read_words(const struct target *target, uint64_t address, uint64_t *words,
                         size_t count)
{
    ssize_t size = is_pointer(address) ? target_read(target, address, words, count * WORD) : 0;
    return size > 0 ? (size_t)size / WORD : 0;
}

/* InnoDB spells a table as its file is named: "shop/my@002dtable#P#p0" is shop.my-table. */
static bool add_table_name(const char *stored, struct text *name)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@#-";
    const char *slash = stored + strspn(stored, plain);
    if (slash == stored || *slash != '/' || !slash[1] || slash[1 + strspn(slash + 1, plain)])
        return false;
    for (const char *at = stored; *at && strncasecmp(at, "#p#", 3) != 0; at++) {
        char digits[5] = "";
        uint8_t bytes[4];
        memcpy(digits, at + 1, strnlen(at + 1, 4));
        int size = *at == '@' && strspn(digits, "0123456789abcdef") == 4
                       ? u8_uctomb(bytes, (ucs4_t)strtoul(digits, NULL, 16), sizeof(bytes))
                       : 0;
        if (size > 0 && *bytes)
            text_append(name, (const char *)bytes, (size_t)size);
        else
            text_append(name, at == slash ? "." : at, 1);
        at += size > 0 && *bytes ? 4 : 0;
    }
    return true;
}

static bool add_table(const struct target *target, uint64_t table, struct text *name)
{
    uint64_t words[TABLE_WORDS];
    char stored[LONGEST_NAME];
    size_t count = read_words(target, table, words, TABLE_WORDS);
    for (size_t i = 0; i < count; i++)
        if (is_pointer(words[i]) && target_string(target, words[i], stored, sizeof(stored)) &&
            add_table_name(stored, name))
            return true;
    return false;
}

/* An index begins with its id, its heap and its name, and then leads to its table. */
static bool add_index(const struct target *target, uint64_t index, struct text *name)
{
    enum { NAME_WORD = 2 };
    uint64_t words[INDEX_WORDS];
    char own[LONGEST_NAME];
    if (read_words(target, index, words, INDEX_WORDS) != INDEX_WORDS ||
        !target_string(target, words[NAME_WORD], own, sizeof(own)) || !*own)
        return false;
    for (size_t i = NAME_WORD + 1; i < INDEX_WORDS; i++)
        if (add_table(target, words[i], name)) {
            text_printf(name, LOCK_INDEX "%s)", own);
            return true;
        }
    return false;
}

/* A table's lock has the table at word `i`, and then the links of that table's queue. */
static bool is_in_queue(const struct target *target, uint64_t lock, const uint64_t *words, size_t i)
{
    uint64_t ahead[3];
    return i + 1 < LOCK_WORDS && read_words(target, words[i + 1] + i * WORD, ahead, 3) == 3 &&
           ahead[0] == words[i] && ahead[2] == lock;
}

/* Whether it is a lock of that transaction's which leads to names. The links of InnoDB's list of
 * transactions point back too, but lead to none. */
static bool name_lock(const struct target *target, uint64_t lock, uint64_t transaction,
                      struct text *name)
{
    uint64_t words[LOCK_WORDS];
    if (read_words(target, lock, words, LOCK_WORDS) != LOCK_WORDS || *words != transaction)
        return false;
    text_cut(name, 0);
    text_add(name, TABLE_LOCK LOCK_SUBJECT);
    /* A table's lock has no index, but that word may be unset, so this case comes first. In MariaDB
     * a table begins with its id. */
    for (size_t i = LOCK_INDEX_WORD + 2; i < LOCK_WORDS; i++)
        if ((!words[LOCK_INDEX_WORD] || target_word(target, words[i]) >> 32 == 0 ||
             is_in_queue(target, lock, words, i)) &&
            add_table(target, words[i], name))
            return true;
    text_cut(name, 0);
    text_add(name, ROW_LOCK LOCK_SUBJECT);
    return add_index(target, words[LOCK_INDEX_WORD], name);
}

static bool has_lock(const struct target *target, uint64_t transaction)
{
    uint64_t words[LOCK_WITHIN];
    AUTO_FREE struct text name = {0};
    size_t count = read_words(target, transaction, words, LOCK_WITHIN);
    for (size_t i = 0; i < count; i++)
        if (name_lock(target, words[i], transaction, &name))
            return true;
    return false;
}

/* 0 unless the transaction points back to the session. */
static uint64_t transaction_of(const struct target *target, const struct innodb_shape *shape,
                               uint64_t session)
{
    uint64_t transaction = target_word(target, session + shape->transaction_at);
    transaction = shape->is_indirect ? target_word(target, transaction) : transaction;
    return is_pointer(transaction) &&
                   target_word(target, transaction + shape->session_at) == session
               ? transaction
               : 0;
}

static bool is_transaction(const struct target *target, const struct innodb_shape *shape,
                           uint64_t address, uint64_t *session)
{
    if (!is_pointer(address) ||
        target_read(target, address + shape->session_at, session, WORD) != WORD)
        return false;
    return *session ? transaction_of(target, shape, *session) == address
                    : has_lock(target, address);
}

/* Completes the shape, if that is the session's transaction and it waits behind another. */
static bool learn_from(const struct target *target, struct innodb_shape *shape, uint64_t session,
                       uint64_t transaction)
{
    uint64_t words[TRANSACTION_WORDS], other;
    size_t count = read_words(target, transaction, words, TRANSACTION_WORDS), back = 0;
    while (back < count && words[back] != session)
        back++;
    shape->session_at = (uint32_t)(back * WORD);
    AUTO_FREE struct text name = {0};
    for (size_t lock = 1; back < count && lock + 1 < MIN(count, LOCK_WITHIN); lock++) {
        if (!name_lock(target, words[lock], transaction, &name))
            continue;
        for (size_t beside = lock - 1; beside <= lock + 1; beside += 2)
            if (words[beside] != transaction &&
                is_transaction(target, shape, words[beside], &other)) {
                shape->lock_at = (uint32_t)(lock * WORD);
                shape->blocker_at = (uint32_t)(beside * WORD);
                return true;
            }
    }
    return false;
}

/* If it fails, what was learned before stays. */
static bool learn(const struct target *target, struct innodb_shape *shape, uint64_t session)
{
    uint32_t failures = clock_now() - shape->failed_at < LEARNING_PAUSE ? shape->failures : 0;
    if (failures == LEARNING_TRIES)
        return false;
    AUTO_FREE uint64_t *words = xcalloc(SESSION_WORDS, WORD);
    size_t count = read_words(target, session, words, SESSION_WORDS);
    for (int is_indirect = 0; is_indirect < 2; is_indirect++)
        for (size_t i = 0; i < count; i++) {
            if (!is_pointer(words[i]) || words[i] - session < count * WORD / 2)
                continue;
            struct innodb_shape tried = {.transaction_at = (uint32_t)(i * WORD),
                                         .is_indirect = is_indirect};
            if (learn_from(target, &tried, session,
                           is_indirect ? target_word(target, words[i]) : words[i])) {
                *shape = tried;
                return true;
            }
        }
    shape->failed_at = clock_now();
    shape->failures = failures + 1;
    return false;
}

/* The two words are neighbours, so one read gives both. */
static bool read_pair(const struct target *target, const struct innodb_shape *shape,
                      struct innodb_wait *wait)
{
    uint64_t pair[2];
    if (read_words(target, wait->transaction + MIN(shape->lock_at, shape->blocker_at), pair, 2) !=
        2)
        return false;
    wait->lock = pair[shape->lock_at > shape->blocker_at];
    wait->blocker = pair[shape->lock_at < shape->blocker_at];
    return wait->lock && wait->blocker;
}

static bool still_holds(const struct target *target, const struct innodb_shape *shape,
                        const struct innodb_wait *wait)
{
    struct innodb_wait now = *wait;
    return read_pair(target, shape, &now) && now.lock == wait->lock && now.blocker == wait->blocker;
}

bool innodb_read_wait(const struct target *target, struct innodb_shape *shape, uint64_t session,
                      struct profile *dictionary, struct innodb_wait *wait)
{
    /* A blocker keeps its transaction for as long as it blocks, but can lose its session. */
    if (wait->name && still_holds(target, shape, wait) &&
        target_word(target, wait->blocker + shape->session_at) == wait->blocker_session)
        return true;
    *wait = (struct innodb_wait){0};
    /* A shape can have come from a stray pointer in one session, and then fits no other. */
    wait->transaction = shape->lock_at ? transaction_of(target, shape, session) : 0;
    if (!wait->transaction && learn(target, shape, session))
        wait->transaction = transaction_of(target, shape, session);
    AUTO_FREE struct text name = {0};
    if (!wait->transaction || !read_pair(target, shape, wait) ||
        !name_lock(target, wait->lock, wait->transaction, &name) ||
        !is_transaction(target, shape, wait->blocker, &wait->blocker_session) ||
        wait->blocker == wait->transaction || !still_holds(target, shape, wait))
        return false;
    wait->name = profile_add_string(dictionary, name.data);
    return true;
}
