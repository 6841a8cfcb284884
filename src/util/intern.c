#include "util/intern.h"

#include "util/alloc.h"

#include <string.h>

/* Most keys are two or three words, for which uthash's own bytewise functions are slow. */
unsigned intern_hash(const void *bytes, size_t size)
{
    const unsigned char *key = bytes;
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t hash = size, word;
    for (; size >= sizeof(word); key += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, key, sizeof(word));
        hash = (hash ^ word) * golden;
        hash ^= hash >> 32;
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *key++;
    hash = (hash ^ word) * golden;
    return (unsigned)(((hash ^ hash >> 32) * golden) >> 32);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = intern_hash(key, size))
#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

struct intern_entry {
    UT_hash_handle hh;
    uint32_t id;
    _Alignas(8) char data[]; /* the value, then the key */
};

void intern_init(struct intern *table, size_t value_size)
{
    *table = (struct intern){.value_size = (value_size + 7) & ~(size_t)7};
}

void intern_deinit(struct intern *table)
{
    HASH_CLEAR(hh, table->by_key);
    for (uint32_t id = 0; id < table->count; id++)
        free(table->by_id[id]);
    free(table->by_id);
    intern_init(table, table->value_size);
}

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
    struct intern_entry *entry;
    HASH_FIND(hh, table->by_key, key, size, entry);
    return entry ? entry->id : INTERN_NONE;
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
    uint32_t id = intern_find(table, key, size);
    if (id != INTERN_NONE)
        return id;
    if (table->count == INTERN_NONE)
        out_of_memory();

    struct intern_entry *entry = xcalloc(1, sizeof(*entry) + table->value_size + size + 1);
    char *stored = memcpy(entry->data + table->value_size, key, size);
    HASH_ADD_KEYPTR(hh, table->by_key, stored, size, entry);
    table->by_id = grow(table->by_id, &table->capacity, table->count + 1UL, sizeof(void *));
    table->by_id[table->count] = entry;
    return entry->id = table->count++;
}

void *intern_slot(struct intern *table, const void *key, size_t size, bool *added)
{
    uint32_t before = table->count;
    uint32_t id = intern_add(table, key, size);
    if (added)
        *added = id == before;
    return intern_value(table, id);
}

const void *intern_key(const struct intern *table, uint32_t id)
{
    return table->by_id[id]->data + table->value_size;
}

void *intern_value(const struct intern *table, uint32_t id)
{
    return table->by_id[id]->data;
}
