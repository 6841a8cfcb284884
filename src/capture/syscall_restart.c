#include "capture/syscall_restart.h"

#include "capture/call_table.h"
#include "target/task.h"
#include "util/text.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

enum { CACHED_NUMBERS = 512 };

static struct call_class classify(const struct system_call *call)
{
    static const struct call_row *_Atomic rows[CACHED_NUMBERS];
    if (call->number == NO_SYSTEM_CALL)
        return (struct call_class){.effect = EFFECT_NONE};
    bool is_cached = call->number >= 0 && call->number < CACHED_NUMBERS;
    const struct call_row *row = is_cached ? rows[call->number] : NULL;
    if (!row) {
        row = call_table_find(syscall_name(call->number));
        if (is_cached)
            rows[call->number] = row;
    }
    return call_row_classify(row, call->args);
}

bool restart_is_unseen(const struct system_call *call)
{
    return classify(call).effect == EFFECT_RESUMED || restart_changes_call(call);
}

bool restart_changes_call(const struct system_call *call)
{
    return classify(call).effect == EFFECT_RESUMED_BY_RESTART_SYSCALL;
}

bool restart_cuts_short(const struct system_call *call)
{
    struct call_class found = classify(call);
    return found.pieces != PIECES_NONE || found.effect == EFFECT_FRAGILE;
}

bool restart_is_transfer(const struct system_call *call)
{
    return classify(call).pieces == PIECES_OF_DATA;
}

static bool may_run_again(const struct system_call *call, bool just_began)
{
    enum stop_effect effect = classify(call).effect;
    return effect == EFFECT_EINTR ||
           (just_began && (effect == EFFECT_EINTR_TIMED || effect == EFFECT_EINTR_CONNECTING));
}

static bool has_filter(pid_t tid)
{
    struct task_status status;
    return pid_read_status(tid, &status) == 0 && status.seccomp;
}

long restart_mend(pid_t tid, const struct system_call *call, long result, bool just_began)
{
    if (result == -EINTR && may_run_again(call, just_began))
        return -ERESTARTNOHAND;

    if (result == -ERESTART_RESTARTBLOCK && restart_changes_call(call) && has_filter(tid))
        return -ERESTARTNOHAND;
    return result;
}

enum following restart_begin_following(const struct system_call *call)
{
    return classify(call).effect == EFFECT_EINTR_CONNECTING ? FOLLOW_TO_ENTRY : FOLLOW_NONE;
}

enum following restart_follow(enum following following, long *result)
{
    if (following == FOLLOW_TO_ENTRY)
        return FOLLOW_TO_EXIT;
    if (*result == -EALREADY)
        *result = -EINPROGRESS;
    return FOLLOW_NONE;
}

bool restart_was_blocked(const struct system_call *call, long result)
{
    bool came_back_short = (call->number == SYS_write || call->number == SYS_sendto) &&
                           result > 0 && (uint64_t)result < call->args[2];
    return call->number != NO_SYSTEM_CALL &&
           (result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK) ||
            came_back_short);
}

/* The kernel looks for signals between pages, or between the entries of a folder. */
bool restart_was_cut(const struct system_call *call, long result)
{
    enum { PAGE = 4096 };
    static const struct {
        const char *name;
        size_t size_argument;
    } transfers[] = {{"getrandom", 1}, {"read", 2},     {"pread64", 2},         {"write", 2},
                     {"sendto", 2},    {"sendfile", 3}, {"copy_file_range", 4}, {"splice", 4}};
    struct call_class found = classify(call);
    if (result <= 0)
        return result == -EINTR && !may_run_again(call, true);
    const char *name = syscall_name(call->number);
    for (size_t i = 0; i < COUNT_OF(transfers); i++)
        if (strcmp(name, transfers[i].name) == 0)
            return (uint64_t)result < call->args[transfers[i].size_argument] &&
                   (found.pieces == PIECES_OF_DATA || found.effect == EFFECT_ENDS_EARLY ||
                    result % PAGE == 0);
    return starts_with(name, "getdents") || (found.pieces == PIECES_OF_DATA && result >= PAGE);
}

bool restart_is_birth(const struct system_call *call, long result)
{
    return result == 0 &&
           (call->number == SYS_clone || strcmp(syscall_name(call->number), "clone3") == 0);
}
