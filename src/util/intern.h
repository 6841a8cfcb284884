/*
 * A table that stores each distinct key once and numbers the keys from 0, in order of arrival.
 * Each key has a value of a fixed size, zeroed at first. Keys and values never move, are aligned
 * for any integer, and live until intern_deinit(). A struct used as a key must have no padding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INTERN_NONE UINT32_MAX

struct intern {
    struct intern_entry *by_key;
    struct intern_entry **by_id;
    size_t capacity, value_size;
    uint32_t count;
};

/* Stores keep these, though only to find what they may have already. */
unsigned intern_hash(const void *bytes, size_t size);

void intern_init(struct intern *table, size_t value_size);
/* Leaves an empty table that can be used again. */
void intern_deinit(struct intern *table);

uint32_t intern_add(struct intern *table, const void *key, size_t size);
uint32_t intern_find(const struct intern *table, const void *key, size_t size);
/* The key's value. *added, if given, tells whether the key is new. */
void *intern_slot(struct intern *table, const void *key, size_t size, bool *added);

/* A NUL follows every key, so a string reads back as one. */
const void *intern_key(const struct intern *table, uint32_t id);
void *intern_value(const struct intern *table, uint32_t id);
