#include "servers/postgres/relations.h"

#include <stdlib.h>

enum { WORD = sizeof(uint64_t), PG_CLASS = 1259 };
enum { MOST_ERROR_CONTEXTS = 4, MOST_BLOCKS = 4096, MOST_CACHE_BYTES = 32 << 20 };
/* How many words of a relation or of a memory context are searched, and of a cache entry before its
 * tuple. */
enum { RELATION_WORDS = 16, CONTEXT_WORDS = 32, ENTRY_WORDS = 12 };

/* How a row of pg_class begins, since version 12. */
struct class_row {
    uint32_t oid;
    char name[RELATION_NAME_SIZE];
};

/* HeapTupleData. A row's header has its own length in the byte at HEADER_LENGTH_AT. */
struct tuple {
    uint32_t length;
    uint16_t place[4];
    uint32_t table;
    uint64_t header;
};
enum { HEADER_LENGTH_AT = 22 };

/* AllocBlockData. */
struct block {
    uint64_t context, previous, next, used_until;
};

static bool read_name(const struct target *target, uint64_t address, uint32_t oid, char *name)
{
    struct class_row row;
    if (!oid || !TARGET_READ(target, address, row) || row.oid != oid || !*row.name ||
        row.name[sizeof(row.name) - 1])
        return false;
    memcpy(name, row.name, sizeof(row.name));
    return true;
}

/* The wait has put the relation into a context for error messages. A relation has a pointer to its
 * row, and two words later its oid. */
void postgres_name_awaited_table(const struct server *server, char name[static RELATION_NAME_SIZE])
{
    const struct postgres_layout *layout = server->layout;
    const struct target *target = server->target;
    struct {
        uint64_t previous, callback, argument;
    } context = {.previous = postgres_global(server, layout->error_contexts)};
    *name = '\0';
    for (int depth = 0;
         depth < MOST_ERROR_CONTEXTS && TARGET_READ(target, context.previous, context); depth++) {
        uint64_t relation[RELATION_WORDS];
        if (!TARGET_READ(target, target_word(target, context.argument + WORD), relation))
            continue;
        for (size_t i = 0; i + 2 < RELATION_WORDS; i++)
            if (read_name(target, relation[i], (uint32_t)relation[i + 2], name))
                return;
    }
}

/* A freed entry keeps its bytes, and may have an old name. But it has been taken out of its list.
 */
static bool is_in_list(const struct target *target, const uint64_t *words, size_t tuple,
                       uint64_t start)
{
    for (size_t link = tuple - MIN(tuple, ENTRY_WORDS); link + 1 < tuple; link++)
        if (words[link + 1] && target_word(target, words[link + 1]) == start + link * WORD)
            return true;
    return false;
}

static bool search_block(const struct target *target, uint64_t start, size_t size, uint32_t oid,
                         char *name)
{
    AUTO_FREE uint64_t *words = xmalloc(size);
    ssize_t got = target_read(target, start, words, size);
    for (size_t i = 0; (ssize_t)(i * WORD + sizeof(struct tuple)) <= got; i++) {
        struct tuple tuple;
        memcpy(&tuple, words + i, sizeof(tuple));
        if (tuple.table != PG_CLASS || tuple.header - start >= (uint64_t)got - HEADER_LENGTH_AT)
            continue;
        uint8_t length = ((const uint8_t *)words)[tuple.header - start + HEADER_LENGTH_AT];
        if (read_name(target, tuple.header + length, oid, name) &&
            is_in_list(target, words, i, start))
            return true;
    }
    *name = '\0';
    return false;
}

void postgres_name_relation(const struct server *server, uint32_t oid,
                            char name[static RELATION_NAME_SIZE])
{
    const struct postgres_layout *layout = server->layout;
    const struct target *target = server->target;
    uint64_t context = postgres_global(server, layout->cache_memory), words[CONTEXT_WORDS],
             address = 0;
    struct block block;
    *name = '\0';
    if (!TARGET_READ(target, context, words))
        return;
    for (size_t i = 0; i < CONTEXT_WORDS && !address; i++)
        if (TARGET_READ(target, words[i], block) && block.context == context && !block.previous)
            address = words[i];
    for (size_t blocks = 0, left = MOST_CACHE_BYTES;
         blocks < MOST_BLOCKS && TARGET_READ(target, address, block); blocks++) {
        uint64_t size = block.used_until - address;
        if (block.context != context || size > left ||
            search_block(target, address, size, oid, name))
            return;
        left -= size;
        address = block.next;
    }
}
