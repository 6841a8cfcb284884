#include "target/syscalls.h"

#include "util/alloc.h"

#include <sys/syscall.h>

static const char *const names[] = {
#define SYSCALL(name) [__NR_##name] = #name,
#include "syscall-list.h"
};

const char *syscall_name(long number)
{
    bool listed = number >= 0 && (size_t)number < COUNT_OF(names) && names[number];
    return listed ? names[number] : "unknown";
}
