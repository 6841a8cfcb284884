#include "target/target.h"

#include <errno.h>

bool target_differs(const struct target *target, uint64_t address, const void *bytes, size_t size)
{
    unsigned char found[4096];
    ssize_t length = target_read(target, address, found, MIN(size, sizeof(found)));
    return length == -EFAULT || (length > 0 && memcmp(found, bytes, (size_t)length) != 0);
}
