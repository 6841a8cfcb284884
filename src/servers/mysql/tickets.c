#include "servers/mysql/tickets.h"

enum { WORD = sizeof(uint64_t), MOST_TICKETS = 512 };
/* Bounds, in bytes: a session's MDL_context lies within CONTEXT_WITHIN of its start, and that
 * context's lists of tickets within LISTS_WITHIN of the context's. */
enum { CONTEXT_WITHIN = 0x600, LISTS_WITHIN = 0x1c0, LARGEST_TICKET = 0x80 };
enum { MOST_MODES = 32 };
/* Tables and stored programs come before the kinds of lock that a statement names by a string. */
enum { LAST_DATABASE_KIND = 3, LAST_NAMED_KIND = 8, LONGEST_KEY = 400, LONGEST_KEY_HEADER = 16 };

struct search {
    const struct mysql_layout *layout;
    const struct server *server;
    uint64_t session;
    uint32_t *place;
    ticket_list *tickets;
};

static bool could_be_object(const struct search *search, uint64_t word)
{
    return word >= 0x10000 && word < UINT64_C(1) << 48 && word % WORD == 0 &&
           word - search->session >= search->layout->size;
}

/* Adds the ticket at `address`, if one is there, and the rest of its list. The word at `from`
 * pointed to it. A ticket that waits is in no list, so only a word of the session can lead to it.
 */
static void visit(const struct search *search, uint64_t from, uint64_t address)
{
    const struct mysql_layout *layout = search->layout;
    uint64_t words[LARGEST_TICKET / WORD];
    size_t lock = layout->ticket_lock / WORD, links = layout->ticket_type / WORD,
           size = (lock + 1) * WORD;
    if (search->tickets->count == MOST_TICKETS || !could_be_object(search, address) ||
        target_read(search->server->target, address, words, size) != (ssize_t)size ||
        words[0] != layout->ticket_class + search->server->bias ||
        words[lock - 1] - search->session >= CONTEXT_WITHIN)
        return;
    uint32_t mode;
    memcpy(&mode, (const char *)words + layout->ticket_type, sizeof(mode));
    size_t back = 2;
    while (back < links && words[back] != from)
        back++;
    bool is_granted = back < links;
    if (mode >= MOST_MODES ||
        (!is_granted && from - search->session >= CONTEXT_WITHIN + LISTS_WITHIN))
        return;
    *search->place = (uint32_t)(words[lock - 1] - search->session);
    VEC_PUSH(*search->tickets, (struct ticket){address, words[lock], is_granted, mode});
    if (is_granted) /* the link to the next comes just before the link back */
        visit(search, address + (back - 1) * WORD, words[back - 1]);
}

/* A session has second pointers to some granted tickets, which visit() takes for waiting ones. */
static void drop_repeats(ticket_list *tickets)
{
    for (size_t i = tickets->count; i-- > 0;) {
        bool is_repeat = false;
        for (size_t other = 0; !tickets->items[i].is_granted && other < tickets->count; other++)
            is_repeat |= other != i && tickets->items[other].address == tickets->items[i].address;
        if (is_repeat)
            tickets->items[i] = tickets->items[--tickets->count];
    }
}

void mysql_read_tickets(const struct server *server, uint64_t session, uint32_t *place,
                        ticket_list *tickets)
{
    const struct mysql_layout *layout = server->layout;
    struct search search = {layout, server, session, place, tickets};
    uint64_t words[(CONTEXT_WITHIN + LISTS_WITHIN) / WORD], start = session + *place;
    size_t size = *place ? LISTS_WITHIN : sizeof(words);
    tickets->count = 0;
    if (!layout->ticket_class || !layout->ticket_type ||
        layout->ticket_lock < layout->ticket_type + 2 * WORD ||
        layout->ticket_lock >= LARGEST_TICKET ||
        target_read(server->target, start, words, size) != (ssize_t)size)
        return;
    for (size_t i = 0; i < size / WORD; i++)
        visit(&search, start + i * WORD, words[i]);
    drop_repeats(tickets);
}

/* A lock begins with its key: two lengths, a little more, a kind, and two strings. */
enum lock_scope mysql_describe_lock(const struct target *target, uint64_t lock, struct text *name)
{
    struct {
        uint16_t length, database_length;
        char rest[LONGEST_KEY_HEADER + LONGEST_KEY];
    } key = {0};
    if (target_read(target, lock, &key, sizeof(key) - 1) < 0 || key.length > LONGEST_KEY ||
        key.database_length + 3 > key.length)
        return SCOPE_OTHER;
    if (key.length == 3)
        return SCOPE_SERVER;
    for (const char *kind = key.rest; kind < key.rest + LONGEST_KEY_HEADER; kind += 2) {
        const char *database = kind + 1, *table = database + key.database_length + 1;
        if (*kind > 0 && *kind <= (*table ? LAST_NAMED_KIND : LAST_DATABASE_KIND) && *database &&
            strlen(database) == key.database_length &&
            table + strlen(table) + 1 == kind + key.length) {
            text_printf(name, "%s%s%s", database, *table ? "." : "", table);
            return *table ? SCOPE_TABLE : SCOPE_DATABASE;
        }
    }
    return SCOPE_OTHER;
}
