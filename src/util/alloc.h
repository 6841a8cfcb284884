/* Allocation that never returns NULL, scope-bound clean-up, and growable arrays. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)
void free_pointer(void *pointer);
/* Closes *fd unless it is negative, and leaves -1 there. Keeps errno. */
void close_descriptor(int *fd);

/* Readline and libiberty have the same names, and would take these in place of their own. */
#define xmalloc pmp_xmalloc
#define xcalloc pmp_xcalloc
#define xstrdup pmp_xstrdup
#define xasprintf pmp_xasprintf
#define xvasprintf pmp_xvasprintf

/* These end the program, with status 1, when memory runs out. */
_Noreturn void out_of_memory(void);
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0)
    __attribute__((returns_nonnull));
/* In a function whose last named parameter is `format`: sets `text` to the formatted string. */
#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        (text) = xvasprintf(format, args);                                                         \
        va_end(args);                                                                              \
    } while (0)
/* Returns `items`, perhaps moved, with room for `wanted` elements. */
void *grow(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

/* All zeros is the empty array. free(v.items) releases it, and AUTO_FREE does too. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
#define VEC_PUSH(v, ...)                                                                           \
    ((v).items = grow((v).items, &(v).capacity, (v).count + 1, sizeof(__typeof__(*(v).items))),    \
     (v).items[(v).count++] = (__VA_ARGS__))
#define VEC_INSERT(v, place, ...)                                                                  \
    ((v).items = grow((v).items, &(v).capacity, (v).count + 1, sizeof(*(v).items)),                \
     memmove((v).items + (place) + 1, (v).items + (place),                                         \
             ((v).count++ - (place)) * sizeof(*(v).items)),                                        \
     (v).items[place] = (__VA_ARGS__))
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared
#define VEC_FOR(item, v)                                                                           \
    for (typeof(*(v).items) *item = (v).items; item && item < (v).items + (v).count; item++)
// NOLINTEND(bugprone-macro-parentheses)
#define VEC_SORT(v, compare)                                                                       \
    ((v).count ? qsort((v).items, (v).count, sizeof(__typeof__(*(v).items)), compare) : (void)0)

#define VEC_SORT_WITH(v, compare, arg)                                                             \
    ((v).count                                                                                     \
         ? qsort_r((v).items, (v).count, sizeof(__typeof__(*(v).items)), compare, (void *)(arg))   \
         : (void)0)

/* The items are sorted by their first member, a uint64_t. Counts those where it is <= key. */
static inline size_t count_up_to(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (items && low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
#define VEC_COUNT_UP_TO(v, key)                                                                    \
    ((v).items ? count_up_to((v).items, (v).count, sizeof(*(v).items), key) : 0)
/* The item whose first member is `key`, or NULL. */
static inline void *find_by_key(void *items, size_t count, size_t size, uint64_t key)
{
    size_t below = count_up_to(items, count, size, key);
    void *item = below ? (char *)items + (below - 1) * size : NULL;
    return item && *(const uint64_t *)item == key ? item : NULL;
}
#define VEC_FIND(v, key) find_by_key((v).items, (v).count, sizeof(*(v).items), key)
/* The qsort order for such items. */
int compare_first_member(const void *left, const void *right);
