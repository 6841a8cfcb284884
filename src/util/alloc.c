#include "util/alloc.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void free_pointer(void *pointer)
{
    void *target;
    memcpy(&target, pointer, sizeof(target));
    free(target);
}

void close_descriptor(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void out_of_memory(void)
{
    fputs("pmp: out of memory\n", stderr);
    _exit(1);
}

static void *checked(void *pointer)
{
    if (!pointer)
        out_of_memory();
    return pointer;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    char *text;
    FORMAT_INTO(text, format);
    return text;
}

void *grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(wanted, *capacity * 2 + 8);
    return checked(reallocarray(items, *capacity, size));
}

int compare_first_member(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
