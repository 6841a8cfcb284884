#include "profile/node_table.h"

#include <stdlib.h>

void node_table_init(struct node_table *table)
{
    *table = (struct node_table){0};
    intern_init(&table->chain_starts, sizeof(uint32_t));
}

void node_table_deinit(struct node_table *table)
{
    free(table->items);
    intern_deinit(&table->chain_starts);
}

static uint32_t append(struct node_table *table, struct node node)
{
    if (table->count == NO_NODE)
        out_of_memory();
    table->items = grow(table->items, &table->capacity, table->count + 1UL, sizeof(node));
    table->items[table->count] = node;
    return table->count++;
}

uint32_t node_table_add(struct node_table *table, struct node node)
{
    uint32_t next = node.parent + 1; /* 0 for an outermost frame */
    if (next == table->count)
        return append(table, node);
    if (table->items[next].parent == node.parent && table->items[next].frame == node.frame)
        return next;
    bool added;
    uint32_t *id = intern_slot(&table->chain_starts, &node, sizeof(node), &added);
    if (added)
        *id = append(table, node);
    return *id;
}
