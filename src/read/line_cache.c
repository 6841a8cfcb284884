#include "read/line_cache.h"

enum { MOST_LINES = 30000, LONGEST_LINE = 1024 };

void line_cache_init(struct line_cache *cache)
{
    intern_init(&cache->table, sizeof(struct cached_line));
    cache->last = NULL;
}

void line_cache_deinit(struct line_cache *cache)
{
    intern_deinit(&cache->table);
    cache->last = NULL;
}

void line_cache_add(struct line_cache *cache, const char *text, size_t length, uint64_t number,
                    uint32_t frame)
{
    if (length > LONGEST_LINE)
        return;
    if (cache->table.count >= MOST_LINES)
        line_cache_deinit(cache);
    uint32_t id = intern_add(&cache->table, text, length);
    cache->last = intern_value(&cache->table, id);
    *cache->last = (struct cached_line){intern_key(&cache->table, id), length, number, frame, NULL};
}

struct cached_line *line_cache_find(const struct line_cache *cache, const char *text, size_t length)
{
    uint32_t id = intern_find(&cache->table, text, length);
    return id == INTERN_NONE ? NULL : intern_value(&cache->table, id);
}
