#include "read/line_cache.h"

/* These keep the cache under about 30 MB. */
enum { MOST_LINES = 30000, LONGEST_LINE = 1024 };

void line_cache_add(struct line_cache *cache, const struct line *line, uint64_t number,
                    uint32_t frame)
{
    if (line->length > LONGEST_LINE)
        return;
    if (cache->table.count >= MOST_LINES)
        intern_deinit(&cache->table);
    uint32_t id = intern_add(&cache->table, line->text, line->length);
    cache->last = intern_value(&cache->table, id);
    *cache->last =
        (struct cached_line){intern_key(&cache->table, id), line->length, number, frame, NULL};
}

struct cached_line *line_cache_find(struct line_cache *cache, const struct line *line)
{
    uint32_t id =
        *line->text == '#' ? intern_find(&cache->table, line->text, line->length) : INTERN_NONE;
    if (id == INTERN_NONE)
        return NULL;
    struct cached_line *found = intern_value(&cache->table, id);
    if (found->number == cache->last->number + 1)
        cache->last->next = found;
    return cache->last = found;
}
