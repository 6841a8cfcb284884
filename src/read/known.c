#include "read/known.h"

enum { MOST_LINES = 30000, LONGEST_LINE = 1024 };

void known_init(struct known_lines *known)
{
    intern_init(&known->table, sizeof(struct known_line));
    known->last = NULL;
}

void known_deinit(struct known_lines *known)
{
    intern_deinit(&known->table);
    known->last = NULL;
}

void known_add(struct known_lines *known, const char *text, size_t length, uint64_t number,
               uint32_t frame)
{
    if (length > LONGEST_LINE)
        return;
    if (known->table.count >= MOST_LINES)
        known_deinit(known);
    uint32_t id = intern_add(&known->table, text, length);
    known->last = intern_value(&known->table, id);
    *known->last = (struct known_line){intern_key(&known->table, id), length, number, frame, NULL};
}

struct known_line *known_find(const struct known_lines *known, const char *text, size_t length)
{
    uint32_t id = intern_find(&known->table, text, length);
    return id == INTERN_NONE ? NULL : intern_value(&known->table, id);
}
