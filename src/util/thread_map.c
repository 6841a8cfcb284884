#include "util/thread_map.h"

#include "util/alloc.h"

#define HASH_FUNCTION(key, size, hash) ((hash) = *(const unsigned *)(key))
#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

enum { ROUNDS_KEPT = 64, CACHE_LINE = 64 };

struct thread_map_entry {
    UT_hash_handle hh;
    pid_t tid;
    uint64_t last_round;               /* in which it was asked for */
    struct thread_map_entry *follower; /* the one that was asked for next */
    _Alignas(8) char value[];
};

static struct thread_map_entry *find(const struct thread_map *map, pid_t tid)
{
    struct thread_map_entry *entry;
    HASH_FIND_INT(map->entries, &tid, entry);
    return entry;
}

void *thread_map_get(struct thread_map *map, pid_t tid, bool *added)
{
    /* Threads come in much the same order each round, and a search would miss the cache. */
    struct thread_map_entry *entry = map->last ? map->last->follower : NULL;
    if (!entry || entry->tid != tid)
        entry = find(map, tid);
    *added = !entry;
    if (!entry) {
        entry = xcalloc(1, sizeof(*entry) + map->value_size);
        entry->tid = tid;
        HASH_ADD_INT(map->entries, tid, entry);
    }
    if (map->last)
        map->last->follower = entry;
    map->last = entry;
    for (size_t at = 0; entry->follower && at < sizeof(*entry) + map->value_size; at += CACHE_LINE)
        __builtin_prefetch((char *)entry->follower + at);
    entry->last_round = map->round;
    return entry->value;
}

void *thread_map_find(const struct thread_map *map, pid_t tid)
{
    struct thread_map_entry *entry = find(map, tid);
    return entry ? entry->value : NULL;
}

void thread_map_visit(const struct thread_map *map, void (*visit)(void *arg, void *value),
                      void *arg)
{
    for (struct thread_map_entry *entry = map->entries; entry; entry = entry->hh.next)
        visit(arg, entry->value);
}

void thread_map_keep(const struct thread_map *map, pid_t tid)
{
    find(map, tid)->last_round = UINT64_MAX - 1;
}

static void forget_before(struct thread_map *map, uint64_t round)
{
    struct thread_map_entry *entry = map->entries;
    HASH_CLEAR(hh, map->entries);
    map->last = NULL;
    for (struct thread_map_entry *next; entry; entry = next) {
        next = entry->hh.next;
        entry->follower = NULL;
        if (entry->last_round < round)
            free(entry);
        else
            HASH_ADD_INT(map->entries, tid, entry);
    }
}

void thread_map_end_round(struct thread_map *map)
{
    if (++map->round % ROUNDS_KEPT)
        return;
    struct thread_map_entry *entry = map->entries;
    while (entry && entry->last_round >= map->round - ROUNDS_KEPT)
        entry = entry->hh.next;
    if (entry)
        forget_before(map, map->round - ROUNDS_KEPT);
}

void thread_map_deinit(struct thread_map *map)
{
    forget_before(map, UINT64_MAX);
}
