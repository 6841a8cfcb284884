#include "arch/syscalls.h"

#include "util/alloc.h"

#include <string.h>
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

bool system_calls_equal(const struct system_call *a, const struct system_call *b)
{
    return a->running == b->running && a->number == b->number && a->sp == b->sp && a->pc == b->pc &&
           (a->number == NO_SYSTEM_CALL || memcmp(a->args, b->args, sizeof(a->args)) == 0);
}
