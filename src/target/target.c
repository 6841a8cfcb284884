#include "target/target.h"

#include <errno.h>

bool target_differs(const struct target *target, uint64_t address, const void *bytes, size_t size)
{
    unsigned char found[4096];
    ssize_t length = target_read(target, address, found, MIN(size, sizeof(found)));
    return length == -EFAULT || (length > 0 && memcmp(found, bytes, (size_t)length) != 0);
}

uint64_t target_word(const struct target *target, uint64_t address)
{
    uint64_t word;
    return TARGET_READ(target, address, word) ? word : 0;
}

bool target_string(const struct target *target, uint64_t address, char *string, size_t size)
{
    ssize_t got = address ? target_read(target, address, string, size) : 0;
    bool is_whole = got > 0 && memchr(string, '\0', (size_t)got);
    if (!is_whole)
        *string = '\0';
    return is_whole;
}
