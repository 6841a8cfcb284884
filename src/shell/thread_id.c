#include "shell/thread_id.h"

#include "target/task.h"
#include "util/parse.h"

#include <limits.h>

struct quest {
    const pid_list *given;
    pid_t wanted;
    bool is_found;
};

static bool was_given(void *arg, pid_t pid)
{
    const struct quest *quest = arg;
    VEC_FOR (given, *quest->given)
        if (*given == pid)
            return true;
    return false;
}

static bool consider(void *arg, pid_t pid)
{
    struct quest *quest = arg;
    quest->is_found |= pid == quest->wanted;
    return true;
}

static bool is_in_target(const struct shell *shell, pid_t tid)
{
    const struct process_choice *target = &shell->options.sample.capture.processes;
    struct task_status status;
    if (shell->is_loaded || pid_read_status(tid, &status) != 0)
        return false;
    struct quest quest = {.given = &target->pids, .wanted = status.process};
    if (was_given(&quest, quest.wanted))
        return true;
    struct finder *finder = finder_create(&target->binaries, target->children);
    finder_scan(finder, &(struct finder_client){was_given, consider, &quest});
    finder_destroy(finder);
    return quest.is_found;
}

pid_t thread_id_in(const struct shell *shell, const char *text)
{
    uint64_t tid;
    if (parse_count(text, INT_MAX, &tid) != 0 || !tid)
        return 0;
    const struct profile *profile = shell->profile;
    bool was_sampled = false;
    for (uint32_t id = 0; profile && id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        if (strstr(profile_string(profile, context->name), text))
            return 0;
        was_sampled |= context->tid == (pid_t)tid;
    }
    return was_sampled || is_in_target(shell, (pid_t)tid) ? (pid_t)tid : 0;
}
