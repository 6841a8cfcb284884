#include "sample/escape.h"

#include "target/command.h"
#include "util/alloc.h"
#include "util/parse.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define VARIABLE "PMP_AWAITED_CHILD"

void escape_stuck_thread(void)
{
    pid_t child = fork();
    if (child <= 0)
        return;
    char name[] = "pmp", *variable = xasprintf(VARIABLE "=%d", child);
    execve("/proc/self/exe", (char *[]){name, NULL}, (char *[]){variable, NULL});
    _exit(command_wait(child));
}

void escape_finish(void)
{
    const char *value = getenv(VARIABLE);
    uint64_t child;
    if (value && parse_count(value, INT_MAX, &child) == 0)
        _exit(command_wait((pid_t)child));
}
