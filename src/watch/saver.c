#include "watch/saver.h"

#include "diagnosis/diagnose.h"
#include "diagnosis/thread_counter.h"
#include "history/explain.h"
#include "history/save.h"
#include "profile/derive.h"
#include "profile/join.h"
#include "target/procfs.h"
#include "util/file.h"
#include "util/message.h"
#include "write/stalls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Rescued runs must not fill a second disk, or the memory. */
enum { FEW_CHILDREN = 2, MOST_CHILDREN = 16, MOST_RESCUES = 8 };
/* How long a child waits for the one before it, so that runs get their ids in the order of time. */
enum { TURN_MILLISECONDS = 20000 };

static void reap(struct saver *saver, int flags)
{
    size_t kept = 0;
    VEC_FOR (child, saver->children) {
        int status = 0;
        pid_t ended;
        while ((ended = waitpid(*child, &status, flags)) < 0 && errno == EINTR)
            continue;
        saver->failures += status != 0;
        if (!ended)
            saver->children.items[kept++] = *child;
    }
    if (saver->children.count && !kept)
        close_descriptor(&saver->last_child);
    saver->children.count = kept;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct incident *)left)->began, ((const struct incident *)right)->began);
}

static struct profile *join(struct profile *const *slices, size_t count,
                            const struct profile *notes, bool with_timeline)
{
    struct profile *run = profile_create(with_timeline);
    for (size_t i = 0; i < count; i++)
        profile_absorb(run, slices[i], &(struct derivation){0});
    if (count) {
        profile_join_runs(run);
        save_stamp(run);
    }
    for (size_t i = 0; notes && i < notes->incidents.count; i++)
        VEC_PUSH(run->incidents, derive_incident(notes, notes->incidents.items[i], run));
    VEC_SORT(run->incidents, compare_starts);
    return run;
}

/* A view of just that stall. */
static struct profile *view_stall(const struct view *view, const struct profile *profile,
                                  const struct incident *stall)
{
    AUTO_PROFILE struct profile *viewed = view_apply(view, profile, SHAPE_WAITS);
    CLEANUP(tick_index_deinit) struct tick_index index;
    tick_index_init(&index, viewed);
    struct span span = span_of_incident(&index, stall);
    return span.first < span.end ? span_extract(&index, &span, NULL)
                                 : profile_derive(viewed, &(struct derivation){0});
}

/* The triggers do not name the stacks of running threads, as that would cost at every round. */
static void name_hot_functions(const struct view *view, struct profile *run)
{
    AUTO_FREE char *running = stall_kind((struct verdict){.activity = ACTIVITY_RUNNING}, "");
    VEC_FOR (stall, run->incidents) {
        const char *reason = profile_string(run, stall->reason);
        if (strcmp(profile_string(run, stall->kind), running) != 0 ||
            ends_with(reason, STALL_GOES_ON))
            continue;
        AUTO_PROFILE struct profile *part = view_stall(view, run, stall);
        CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = diagnose(part);
        VEC_FOR (finding, diagnosis.findings)
            if (finding->class == CLASS_RUNNING && finding->cpu.hot_node != NO_NODE) {
                AUTO_FREE char *longer = xasprintf(
                    "%s; most in %s", reason,
                    profile_frame_name(part, profile_node(part, finding->cpu.hot_node)->frame));
                stall->reason = profile_add_string(run, longer);
            }
    }
}

static void print_lines(const struct outputs *outputs, const struct profile *profile,
                        const char *path, int64_t id, struct error *error)
{
    AUTO_PROFILE struct profile *listing = profile_create(false);
    CLEANUP(profiles_deinit) profile_list stalls = {0};
    struct run run = path ? profile->runs.items[0] : (struct run){0};
    bool has_only_counts = path && store_kind_of(path)->keeps_only_counts;
    run.lacks |= has_only_counts ? FACT_ORDER : 0;
    VEC_FOR (incident, profile->incidents) {
        struct incident stall = derive_incident(profile, *incident, listing);
        AUTO_FREE char *source =
            !path ? xstrdup("")
                  : stall_source(profile, incident, path,
                                 (struct stall_runs){&run, &run, id, id, has_only_counts});
        stall.source = profile_add_string(listing, source);
        stall.output = NO_STRING;
        VEC_PUSH(listing->incidents, stall);
        VEC_PUSH(stalls, outputs->as_json ? view_stall(&outputs->view, profile, incident) : NULL);
    }
    write_stalls(&(struct printout){.profile = listing,
                                    .stalls = stalls.items,
                                    .as_json = outputs->as_json,
                                    .stream = stdout,
                                    .terminal = terminal_at(STDOUT_FILENO)});
    if (fflush(stdout) != 0 && errno != EPIPE)
        fail(error, "cannot write to standard output: %s", strerror(errno));
}

static const char *store_path(const struct saver *saver)
{
    return saver->outputs->list.count ? saver->outputs->list.items[0].path : NULL;
}

static void store_run(const struct saver *saver, const struct profile *profile, struct error *error)
{
    struct outputs outputs = *saver->outputs;
    outputs.save.timeline = profile->has_timeline;
    const char *path = profile->runs.count ? store_path(saver) : NULL;
    int64_t id = 0;
    if (!path || save_at(path, &outputs, profile, &id, error)) {
        print_lines(&outputs, profile, path, id, error);
        return;
    }
    VEC_FOR (incident, profile->incidents) {
        AUTO_FREE struct text line = {0};
        stall_describe(&line, incident, profile_string(profile, incident->reason));
        fail(error, "not in %s: %s", path, line.data);
    }
    if (saver->failures < MOST_RESCUES)
        save_rescue(&outputs, profile, path, error);
    else
        fail(error, "the run is lost, as %d have been saved elsewhere already", MOST_RESCUES);
}

/* Otherwise the BPF program would outlive a pmp that is killed, for as long as this child lasts. */
static void close_all_but(int before, int own)
{
    AUTO_FREE pid_list open = {0};
    int folder = procfs_open(O_RDONLY | O_DIRECTORY, "self/fd");
    procfs_list(folder, &open);
    VEC_FOR (fd, open)
        if (*fd > STDERR_FILENO && *fd != before && *fd != own)
            close(*fd);
}

void saver_prepare(const struct saver *saver)
{
    const char *path = store_path(saver);
    if (!path || access(path, F_OK) == 0)
        return;
    struct error error = {0};
    CLEANUP(store_close) struct store store;
    store_open(&store, path, STORE_WRITE, &error);
    error_report_as_warning(&error);
}

bool saver_is_busy(struct saver *saver)
{
    reap(saver, WNOHANG);
    return saver->children.count >= FEW_CHILDREN;
}

void saver_store(struct saver *saver, struct profile *const *slices, size_t count,
                 const struct profile *notes, bool with_timeline)
{
    reap(saver, WNOHANG);
    bool has_room = saver->children.count < MOST_CHILDREN;
    int before = saver->children.count ? saver->last_child : -1, ends[2] = {-1, -1};
    pid_t child = has_room && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        message_error("a run is lost: %s",
                      has_room ? strerror(errno) : "the store has not yet taken those before it");
        saver->failures++;
        close_descriptor(&ends[0]);
    } else if (child) {
        close_descriptor(&before);
        saver->last_child = ends[0];
        VEC_PUSH(saver->children, child);
    } else {
        /* These come to the whole group, and are meant for the watching. */
        const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            signal(numbers[i], SIG_IGN);
        close_all_but(before, ends[1]);
        struct error error = {0};
        struct profile *run = join(slices, count, notes, with_timeline);
        if (before >= 0)
            poll(&(struct pollfd){.fd = before, .events = POLLIN}, 1, TURN_MILLISECONDS);
        name_hot_functions(&saver->outputs->view, run);
        store_run(saver, run, &error);
        _exit(error_report(&error));
    }
    close_descriptor(&ends[1]);
}

bool saver_finish(struct saver *saver)
{
    reap(saver, 0);
    free(saver->children.items);
    return !saver->failures;
}
