/* A program that pmp starts in order to sample it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Returns the child's id once it has called exec, or a negative errno. The child inherits the
 * caller's signal mask and limits, so call this before changing them. `prepare` can be NULL; the
 * child calls it before the exec, and gives up if it fails.
 */
pid_t command_start(char *const argv[], bool (*prepare)(void));
/* Prints what that errno means, and returns the exit status that a shell would give. */
int command_report_failure(const char *name, int cause);

/* Leaves the child's status uncollected. */
bool command_has_ended(pid_t child);

/* Waits for the child, and returns its status as a shell would give it. */
int command_wait(pid_t child);

/*
 * The same at pmp's end, but gives `status` in place of 0. pmp never signals its command. A signal
 * to pmp may have gone to both, so the command then gets a moment to end, and is left running.
 */
int command_await(pid_t child, int status);
