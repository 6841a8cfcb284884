/*
 * The command of --exec. It runs beside the rounds, which never wait for it. It is killed, with its
 * process group, when it reaches a limit or when pmp ends in any way.
 */
#pragma once

#include "util/clock.h"
#include "util/text.h"

#include <sys/types.h>

#define HOOK_MOST_TIME (30 * SECOND)
enum { HOOK_MOST_OUTPUT = 1 << 20 };

/* All zeros means that no command runs. */
struct hook {
    pid_t pid;      /* also the id of its process group */
    int pipe;       /* with its standard output and error */
    int guard_pipe; /* the group is killed when this closes */
    int64_t deadline;
    struct text output;
};

/* `time` is in microseconds since 1970. A failure is a warning, and is noted in the output. */
void hook_start(struct hook *hook, const char *command, pid_t target, int64_t time,
                const char *reason);
/* Warns that the command is not run. Returns a note to store as its output; the caller frees it. */
char *hook_skip(const char *why);
/* Reads the command's new output, and kills it at a limit. Returns whether it still runs. */
bool hook_attend(struct hook *hook);
/* Gives the command that much more time, and then kills it. */
void hook_end(struct hook *hook, int64_t patience);
/* Once the command has ended, this moves its output to the caller, as clean text. */
char *hook_take_output(struct hook *hook);
