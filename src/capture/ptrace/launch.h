/* Starts a command, and holds it when its libraries are loaded but none of its own code has run. */
#pragma once

#include <sys/types.h>

/* Returns as command_start() does. Unless the child has ended, it must be given to one of the
 * others. */
pid_t launch_held(char *const argv[]);
void launch_release(pid_t child);
/* Kills it, before it has done anything. */
void launch_cancel(pid_t child);
