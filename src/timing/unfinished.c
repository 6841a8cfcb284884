#include "timing/unfinished.h"

#include "target/task.h"
#include "util/clock.h"

#include <stdlib.h>

void last_round_init(struct last_round *round, const struct sample_settings *settings)
{
    *round = (struct last_round){
        .settings = {.capture = {.processes = settings->capture.processes, .choice = CHOOSE_BPF},
                     .debug.folders = settings->debug.folders,
                     .rounds = 1,
                     .keep_ids = true,
                     .timeline = true}};
    AUTO_ERROR struct error ignored = {0};
    round->sampler = sampler_create(&round->settings, &ignored);
}

void last_round_take(struct last_round *round)
{
    AUTO_ERROR struct error ignored = {0};
    int64_t now = clock_now();
    if (round->sampler && sampler_run(round->sampler, NULL, NULL, &ignored))
        round->began = now;
}

void last_round_deinit(struct last_round *round)
{
    if (round->sampler && !sampler_status(round->sampler).is_stuck)
        sampler_destroy(round->sampler);
}

struct seen_thread {
    bool was_there;
    bool is_whole;      /* its stack was */
    uint64_t functions; /* a bit for each that it was in, and has not been seen to enter or leave */
};

struct reckoning {
    int64_t sampled_at;
    struct intern threads; /* a struct seen_thread for each */
    struct intern returns; /* how often each thread's stack has each return address */
    struct timing_result *result;
};

static uint32_t *returns_to(struct reckoning *reckoning, uint32_t tid, uint64_t address)
{
    return intern_slot(&reckoning->returns, (uint32_t[]){tid, (uint32_t)address}, 2 * sizeof(tid),
                       NULL);
}

static void note_stacks(struct reckoning *reckoning, const struct profile *profile,
                        const struct functions *functions)
{
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        struct seen_thread *thread =
            intern_slot(&reckoning->threads, &tally->context.tid, sizeof(pid_t), NULL);
        thread->was_there = thread->is_whole = true;
        for (uint32_t node = tally->node; node != NO_NODE;
             node = profile_node(profile, node)->parent) {
            const struct frame *frame = profile_frame(profile, profile_node(profile, node)->frame);
            thread->is_whole &= !(frame->flags & FRAME_LABEL);
            ++*returns_to(reckoning, (uint32_t)tally->context.tid, frame->address);
            thread->functions |= UINT64_C(1)
                                 << functions_at(functions, profile_string(profile, frame->module),
                                                 frame->function);
        }
    }
}

static void forget_seen(void *arg, const struct strand *strand)
{
    struct reckoning *reckoning = arg;
    struct seen_thread *thread =
        intern_slot(&reckoning->threads, &strand->tid, sizeof(pid_t), NULL);
    thread->functions &= ~strand->seen;
}

enum fate { WAS_LEFT, IS_UNDER_WAY, IS_IN_DOUBT };

static enum fate judge(struct reckoning *reckoning, const struct frame_key *key,
                       const struct open_frame *frame)
{
    const struct seen_thread *thread =
        intern_slot(&reckoning->threads, &frame->tid, sizeof(pid_t), NULL);
    /* A thread that the last round saw may have ended since, while the probes came off. */
    struct task_stat stat;
    if (!thread->was_there && (pid_read_stat((pid_t)(key->task ? frame->pid : frame->tid), &stat) ||
                               strchr("ZX", stat.state)))
        return WAS_LEFT;
    if (reckoning->sampled_at && (int64_t)frame->calls[0].began >= reckoning->sampled_at)
        return IS_UNDER_WAY;
    if (key->task || !thread->is_whole)
        return IS_IN_DOUBT;
    uint32_t *returns = returns_to(reckoning, frame->tid, frame->return_address);
    return *returns && (*returns)-- ? IS_UNDER_WAY : WAS_LEFT;
}

static void count_frame(void *arg, const struct frame_key *key, const struct open_frame *frame)
{
    struct reckoning *reckoning = arg;
    struct timing_result *result = reckoning->result;
    enum fate fate = judge(reckoning, key, frame);
    for (size_t i = 0; fate != WAS_LEFT && i < MIN(frame->depth, MOST_CHAINED); i++) {
        const struct open_call *call = &frame->calls[i];
        if (call->counted || call->function - 1 >= result->functions.count || call->is_delegated)
            continue;
        struct timed_function *function = &result->functions.items[call->function - 1];
        function->unfinished++;
        function->doubtful += fate == IS_IN_DOUBT;
        if (fate == IS_UNDER_WAY)
            function->oldest = MAX(function->oldest, result->ended - (int64_t)call->began);
    }
}

void unfinished_count(const struct last_round *round, const struct timer *timer,
                      const struct functions *functions, struct timing_result *result)
{
    struct reckoning reckoning = {.sampled_at = round->began, .result = result};
    intern_init(&reckoning.threads, sizeof(struct seen_thread));
    intern_init(&reckoning.returns, sizeof(uint32_t));
    AUTO_PROFILE struct profile *profile = round->began ? sampler_make_run(round->sampler) : NULL;
    if (profile)
        note_stacks(&reckoning, profile, functions);
    timer_visit_frames(timer, count_frame, &reckoning);
    timer_visit_threads(timer, forget_seen, &reckoning);
    for (uint32_t id = 0; id < reckoning.threads.count; id++) {
        const struct seen_thread *thread = intern_value(&reckoning.threads, id);
        for (size_t i = 0; i < result->functions.count; i++)
            result->functions.items[i].throughout += thread->functions >> (i + 1) & 1;
    }
    intern_deinit(&reckoning.threads);
    intern_deinit(&reckoning.returns);
}
