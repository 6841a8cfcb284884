#include "diagnosis/diagnose.h"

#include "activity/judge.h"
#include "diagnosis/steps.h"
#include "diagnosis/thread_counter.h"
#include "diagnosis/waiters.h"
#include "runtimes/runtime.h"

#include <math.h>
#include <stdlib.h>

/* Threads that are always asleep for no known cause are not at work, even if they change their
 * places. */
#define UNEXPLAINED_THREADS 0.5
enum { WORKING_ONE_IN = 10 };
/* A remark is made if it is true of one in so many of a finding's samples, and of two at least. */
enum { REMARK_ONE_IN = 25 };

struct awaited_name {
    uint64_t samples;
    uint32_t name;
};

static int compare_names(const void *left, const void *right, void *profile)
{
    const struct awaited_name *a = left, *b = right;
    return a->samples != b->samples
               ? COMPARE(b->samples, a->samples)
               : strcmp(profile_string(profile, a->name), profile_string(profile, b->name));
}

/* A server may have several locks for one thing, as for a row and for its transaction. If all that
 * name anything name the same, that is the finding's object. */
static void keep_telling_names(const struct profile *profile, struct finding *finding)
{
    uint32_t best = finding->names.count == 1 ? *finding->names.items : NO_STRING;
    VEC_FOR (name, finding->names) {
        const char *subject = lock_name_split(profile_string(profile, *name)).subject,
                   *known = lock_name_split(profile_string(profile, best)).subject;
        if (subject && known && strcmp(subject, known) != 0)
            return;
        best = subject && !known ? *name : best;
    }
    if (best)
        finding->object = (struct object){.kind = WAIT_SERVER_LOCK, .name = best};
}

static void weigh_evidence(const struct diagnosis *diagnosis, struct finding *finding)
{
    const struct profile *profile = diagnosis->profile;
    SUM_TABLE(by_evidence, uint64_t);
    SUM_TABLE(by_remark, uint64_t);
    uint64_t most = MAX(finding->own.samples / REMARK_ONE_IN, 1);
    VEC_FOR (id, finding->tallies) {
        const struct tally *tally = profile_tally(profile, *id);
        const struct wait *wait = profile_wait(profile, tally->context.wait);
        uint64_t samples = profile_count(profile, *id);
        for (unsigned bit = 1; bit <= wait->evidence; bit *= 2)
            if ((wait->evidence & bit) &&
                2 * SUM_ADD(&by_evidence, samples, bit) >= finding->own.samples)
                finding->evidence |= bit;
        finding->requests = MAX(finding->requests, wait->requests);
        bool is_work = finding->class == CLASS_RUNNING || finding->activity == ACTIVITY_DISK;
        const char *remark =
            is_work ? activity_remark(profile, diagnosis->programs, tally->node) : NULL;
        uint64_t remarked =
            remark ? SUM_ADD(&by_remark, samples, intern_hash(remark, strlen(remark))) : 0;
        finding->remark = remarked > most ? remark : finding->remark;
        most = MAX(most, remarked);
    }
}

/* What `watch` or `stalls` has called a stall is one here too: they know what is usual. */
static bool is_unusual(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const struct profile *profile = diagnosis->profile;
    if (!profile->incidents.count)
        return false;
    const struct tally *tally = profile_tally(profile, *finding->tallies.items);
    AUTO_FREE struct text place = {0};
    activity_spell_place(profile, tally, &place);
    AUTO_FREE char *kind = stall_kind(context_verdict(profile, &tally->context), place.data);
    VEC_FOR (incident, profile->incidents)
        if (strcmp(profile_string(profile, incident->kind), kind) == 0 &&
            span_share_of(profile, incident) > 0)
            return true;
    return false;
}

/* Fills in what the finding's threads wait for, and where. */
static void describe_waits(const struct profile *profile, struct finding *finding)
{
    SUM_TABLE(stacks, uint64_t);
    SUM_TABLE(names, struct awaited_name);
    CLEANUP(intern_deinit) struct intern locks = {0};
    uint64_t most = 0;
    VEC_FOR (id, finding->tallies) {
        const struct tally *tally = profile_tally(profile, *id);
        const struct wait *wait = profile_wait(profile, tally->context.wait);
        uint64_t samples = profile_count(profile, *id),
                 of_stack = SUM_ADD(&stacks, samples, tally->node);
        finding->node = of_stack > most ? tally->node : finding->node;
        most = MAX(most, of_stack);
        finding->is_server_lock |= wait->object.kind == WAIT_SERVER_LOCK;
        if (wait->object.name) {
            struct awaited_name *name = SUM_AT(&names, wait->object.name);
            *name = (struct awaited_name){name->samples + samples, wait->object.name};
        }
        if (finding->class == CLASS_DEADLOCK &&
            intern_add(&locks, &wait->object, sizeof(wait->object)) == finding->deadlock.count)
            VEC_PUSH(finding->deadlock, *wait);
    }
    AUTO_FREE VEC(struct awaited_name) ranked = {0};
    SUM_RANK(&names, ranked, compare_names, profile);
    VEC_FOR (name, ranked)
        VEC_PUSH(finding->names, name->name);
    if (finding->is_server_lock)
        keep_telling_names(profile, finding);

    const struct context *first = &profile_tally(profile, finding->tallies.items[0])->context;
    uint32_t kind = profile_wait(profile, first->wait)->object.kind;
    bool is_unsaid = finding->activity == ACTIVITY_WAIT &&
                     (wait_is_for_io(kind) || kind == WAIT_OTHER) && first->state == STATE_SLEEPING;
    finding->call = kind == WAIT_SYNC || is_unsaid ? first->syscall : NO_STRING;
    finding->is_io = (finding->activity != ACTIVITY_LOCK || kind == WAIT_FILE_LOCK) &&
                     wait_is_for_io(kind) && first->state != STATE_STOPPED;
}

static void judge_findings(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    struct finding *findings = diagnosis->findings.items;
    VEC_FOR (finding, diagnosis->findings)
        if (is_unusual(diagnosis, finding))
            (finding->behind == NO_FINDING ? finding : &findings[finding->behind])->is_unusual =
                true;
    VEC_FOR (finding, diagnosis->findings) {
        const struct extent *extent = &finding->extent;
        finding->extent = extent_measure(diagnosis, &finding->total);
        finding->waiters = waiters_group(profile, &finding->tallies);
        /* A dump may say for how long a thread has waited. */
        double stay = diagnosis->rounds < 2 && finding->waiters.items->age >= STALL_LEAST_TIME
                          ? INFINITY
                          : extent->stay;
        bool is_held_up =
            finding->behind == NO_FINDING &&
            (finding->class == CLASS_RUNNING ? cpu_use_examine(diagnosis, finding)
                                             : stall_held_up(finding->class, extent->threads,
                                                             extent->active, stay) != HELD_UP_NOT);
        finding->is_unusual &= !is_held_up;
        finding->is_stall = is_held_up || finding->is_unusual;
        finding->may_hide_stall = finding->class == CLASS_UNKNOWN_CAUSE && !finding->is_stall &&
                                  stall_may_hide(extent->threads, stay, diagnosis->rounds);
    }
    extents_refine(diagnosis);
    VEC_FOR (finding, diagnosis->findings) {
        describe_waits(profile, finding);
        weigh_evidence(diagnosis, finding);
        wakers_choose(profile, finding);
        if (finding->class == CLASS_RUNNING)
            finding->cpu.cause = cpu_use_cause(finding);
        else
            holders_choose(diagnosis, finding);
    }
}

static uint32_t count_unread(const struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    uint64_t samples = 0;
    uint32_t most = 0;
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct wait *wait = profile_wait(profile, profile_tally(profile, id)->context.wait);
        if (wait->evidence & EVIDENCE_UNREAD) {
            samples += profile_count(profile, id);
            most = MAX(most, MAX(wait->requests, 1));
        }
    }
    return 2 * samples > profile->samples ||
                   (most && !diagnosis->has_connections && 2 * samples > diagnosis->rounds)
               ? most
               : 0;
}

static unsigned find_limits(const struct profile *profile)
{
    const struct run *run = profile->runs.count ? profile->runs.items : &(struct run){0};
    unsigned limits = 0, lacks = profile_lacks(profile);
    if (!profile->rounds || (lacks & FACT_ROUNDS))
        limits = LIMIT_NO_ROUNDS;
    else if (profile->rounds == 1)
        limits = LIMIT_ONE_ROUND;
    else if (run->id && profile_run_count(profile) > 1)
        limits = LIMIT_SEVERAL_RUNS | (profile_only_host(profile) ? 0 : LIMIT_SEVERAL_HOSTS);

    if (lacks & FACT_WAITS)
        limits |= LIMIT_ONLY_STACKS;
    else if (run->has_only_counts)
        limits |= LIMIT_ONLY_COUNTS;
    else if (run->id && profile->sessions.count == 1)
        limits |= LIMIT_NO_SESSIONS;
    return limits | (run->id || (run->rounds == 1 && !run->capture) ? LIMIT_PAST : 0);
}

static const struct runtime *find_limiting_runtime(const struct profile *profile)
{
    for (const struct runtime *const *each = runtimes; *each; each++)
        for (uint32_t frame = 0; (*each)->marker_function && frame < profile->frames.count; frame++)
            if (strcmp(profile_frame_name(profile, frame), (*each)->marker_function) == 0)
                return *each;
    return NULL;
}

static bool has_only_slow_calls(const struct profile *profile)
{
    VEC_FOR (run, profile->runs)
        if (strcmp(profile_string(profile, run->settings), RUN_OF_SLOW_CALLS) != 0)
            return false;
    return profile->runs.count > 0;
}

static uint64_t count_stackless(const struct profile *profile, const struct finding *running)
{
    uint64_t samples = 0;
    VEC_FOR (tally, running->tallies) {
        uint32_t frame = profile_node(profile, profile_tally(profile, *tally)->node)->frame;
        if (strcmp(profile_frame_name(profile, frame), LABEL_RUNNING) == 0)
            samples += profile_count(profile, *tally);
    }
    return samples;
}

static enum verdict_basis find_basis(const struct diagnosis *diagnosis)
{
    if (has_only_slow_calls(diagnosis->profile))
        return BASIS_SLOW_CALLS;
    if (!diagnosis->profile->rounds && !diagnosis->profile->samples)
        return BASIS_NO_SAMPLES;
    uint64_t unexplained = 0, running = 0, stackless = 0;
    bool may_hide_stall = false;
    VEC_FOR (finding, diagnosis->findings) {
        if (finding->is_stall)
            return BASIS_FINDINGS;
        may_hide_stall |= finding->may_hide_stall;
        unexplained += finding->class == CLASS_UNKNOWN_CAUSE ? finding->own.samples : 0;
        running += finding->class == CLASS_RUNNING ? finding->own.samples : 0;
        stackless += count_stackless(diagnosis->profile, finding);
    }
    if (may_hide_stall || (diagnosis_threads(diagnosis, unexplained) >= UNEXPLAINED_THREADS &&
                           running * WORKING_ONE_IN < unexplained))
        return BASIS_UNKNOWN_WAITS;
    if (diagnosis->unread_requests)
        return BASIS_UNREAD;
    if ((double)stackless >= stall_least_hot(running, diagnosis->rounds))
        return BASIS_UNSEEN_WORK;
    if (diagnosis->limiting_runtime && diagnosis->limiting_runtime->hides_tasks)
        return BASIS_HIDDEN_TASKS;
    if (diagnosis_threads(diagnosis, diagnosis->active.samples) < DIAGNOSIS_LEAST_THREADS)
        return BASIS_IDLE;
    return diagnosis->profile->rounds < 2 ? BASIS_ONE_ROUND : BASIS_AT_WORK;
}

struct diagnosis diagnose(const struct profile *profile)
{
    struct diagnosis diagnosis = {.profile = profile,

                                  .limits = find_limits(profile),
                                  .programs = activity_programs(profile),
                                  .limiting_runtime = find_limiting_runtime(profile)};
    diagnosis.rounds = diagnosis.limits & LIMIT_NO_ROUNDS ? 1 : profile->rounds;
    VEC_FOR (run, profile->runs)
        diagnosis.elapsed += MIN(run->elapsed, INT64_MAX - diagnosis.elapsed);
    findings_make(&diagnosis);
    judge_findings(&diagnosis);
    idle_count(&diagnosis);
    diagnosis.unread_requests = count_unread(&diagnosis);
    enum verdict_basis basis = diagnosis.basis = find_basis(&diagnosis);
    diagnosis.verdict = basis == BASIS_FINDINGS                         ? VERDICT_STALL
                        : basis == BASIS_IDLE || basis == BASIS_AT_WORK ? VERDICT_CALM
                                                                        : VERDICT_CANNOT_TELL;
    return diagnosis;
}

double diagnosis_lost_time(const struct diagnosis *diagnosis)
{
    double sum = 0;
    VEC_FOR (finding, diagnosis->findings)
        sum +=
            finding->is_stall ? finding->extent.threads * (double)MAX(finding->extent.time, 1) : 0;
    return sum;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
    VEC_FOR (finding, diagnosis->findings) {
        free(finding->names.items);
        free(finding->tallies.items);
        free(finding->wakings.items);
        waiters_deinit(&finding->waiters);
        free(finding->holders.items);
        free(finding->deadlock.items);
    }
    VEC_FOR (waits, diagnosis->objects) {
        free(waits->tallies.items);
        free(waits->wakings.items);
        waiters_deinit(&waits->waiters);
        free(waits->stacks.items);
        free(waits->holdings.items);
        free(waits->wakers.items);
    }
    free(diagnosis->findings.items);
    free(diagnosis->finding_of_tally);
    free(diagnosis->objects.items);
}
