/* The command of --exec. It runs beside the rounds, and nothing here waits for it. */
#pragma once

#include "util/clock.h"
#include "util/text.h"

#include <sys/types.h>

#define HOOK_MOST_TIME (30 * SECOND)
enum { HOOK_MOST_OUTPUT = 1 << 20 };

/* All zeros is one that does not run. */
struct hook {
    pid_t pid; /* also that of its process group */
    int pipe;
    int64_t deadline;
    struct text output;
};

/* `time` is in microseconds since 1970. A failure is a warning, and is noted in the output. */
void hook_start(struct hook *hook, const char *command, pid_t target, int64_t time,
                const char *reason);
/* Warns that it is not run for a stall. Returns what stands for its output, which the caller frees.
 */
char *hook_skip(const char *why);
/* Reads what has come, and ends it at a limit. Returns whether it still runs. */
bool hook_attend(struct hook *hook);
/* Ends it, and all that it has started, after so much more time. */
void hook_end(struct hook *hook, int64_t patience);
/* Once it has ended: moves its output to the caller, as clean text. */
char *hook_take_output(struct hook *hook);
