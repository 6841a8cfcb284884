#include "history/save.h"

#include "activity/judge.h"
#include "output/destination.h"
#include "profile/derive.h"
#include "util/clock.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

void save_stamp(struct profile *profile)
{
    struct run *run = &profile->runs.items[0];
    struct utsname host;
    if (!run->uid && getrandom(&run->uid, sizeof(run->uid), GRND_NONBLOCK) != sizeof(run->uid))
        run->uid = clock_now() ^ clock_wall() ^ (int64_t)getpid() << 40;
    if (!run->started)
        run->started = clock_wall();
    if (!run->host && uname(&host) == 0)
        run->host = profile_add_clean(profile, host.nodename);
    if (!run->executable)
        run->executable = profile_add_string(profile, "unknown");
}

static bool is_wanted(void *view, struct profile *to, struct context *context, frame_list *stack)
{
    (void)stack;
    return view_keeps_thread(view, to, context);
}

/* Returns the run as it is to be stored. One from another store keeps its timeline. */
static struct profile *prepare(const struct outputs *outputs, const struct profile *profile)
{
    const struct save_settings *save = &outputs->save;
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    struct profile *to = profile_derive(profile, &(struct derivation){.edit_stack = is_wanted,
                                                                      .arg = (void *)&outputs->view,
                                                                      .verdicts = verdicts});
    struct run *run = &to->runs.items[0];
    if (save->label)
        run->label = profile_add_clean(to, save->label);
    if (save->executable)
        run->executable = profile_add_clean(to, save->executable);
    if (!run->id && !save->timeline)
        run->lacks |= FACT_ORDER;
    /* A part of a run is another run, but the same one each time. */
    for (uint32_t id = 0; to->samples != profile->samples && id < to->tallies.count; id++) {
        const struct context *context = &profile_tally(to, id)->context;
        const char *name = profile_string(to, context->name);
        uint64_t thread = intern_hash(name, strlen(name)) +
                          (outputs->view.tid_count ? (uint64_t)context->tid : 0);
        run->uid = (int64_t)((uint64_t)run->uid + thread * profile_count(to, id));
    }
    run->samples = (int64_t)to->samples;
    return to;
}

/* A failure here is only a warning, as the run is safe. */
static void drop_old_runs(struct store *store, const struct profile *profile, int64_t keep)
{
    const struct run *run = &profile->runs.items[0];
    struct error *own = store->error, failure = {0};
    store->error = &failure;
    store_prune(store, profile_string(profile, run->host), profile_string(profile, run->executable),
                MIN(clock_wall() - keep / MICROSECOND, run->started));
    if (error_is_set(&failure))
        error_prefix(&failure, "the run is stored, but old ones could not be dropped");
    error_report_as_warning(&failure);
    store->error = own;
    store->failed = false;
}

enum save_result save_into(struct store *store, const struct outputs *outputs,
                           const struct profile *profile)
{
    AUTO_PROFILE struct profile *prepared = prepare(outputs, profile);
    if (!prepared->samples)
        return SAVE_FILTERED_OUT;
    if (!store_append(store, prepared))
        return SAVE_KNOWN;
    if (outputs->save.keep)
        drop_old_runs(store, prepared, outputs->save.keep);
    return SAVE_ADDED;
}

bool save_at(const char *path, const struct outputs *outputs, const struct profile *profile,
             int64_t *id, struct error *error)
{
    CLEANUP(store_close) struct store store;
    if (store_open(&store, path, STORE_WRITE, error)) {
        save_into(&store, outputs, profile);
        *id = store.kind->id_of(&store, profile->runs.items);
    }
    return !store.failed;
}

/* A folder of pmp's own, as a name in /tmp could be taken by another user first. */
static char *make_folder(const char *parent)
{
    char *folder = xasprintf("%s/pmp-unsaved-XXXXXX", parent);
    if (mkdtemp(folder))
        return folder;
    free(folder);
    return NULL;
}

static void remove_store(const char *path)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *name = xasprintf("%s%s", path, suffixes[i]);
        unlink(name);
    }
}

/* Returns the path of what was written, or NULL. It leaves nothing that holds no run. */
static char *save_in_folder(const char *folder, const struct outputs *outputs,
                            const struct profile *profile)
{
    AUTO_ERROR struct error ignored = {0};
    char *path = xasprintf("%s/runs.db", folder);
    bool is_new = access(path, F_OK) < 0;
    if (save_at(path, outputs, profile, &(int64_t){0}, &ignored))
        return path;
    if (is_new)
        remove_store(path);
    free(path);
    /* Text is smaller than even an empty store. */
    path = xasprintf("%s/%lld.folded", folder, (long long)profile->runs.items[0].started);
    AUTO_PROFILE struct profile *stacks =
        view_apply(&(struct view){.kernel = true}, profile, SHAPE_STACKS);
    if (destination_write(path, format_named("folded"), &(struct printout){.profile = stacks},
                          &ignored))
        return path;
    free(path);
    rmdir(folder);
    return NULL;
}

void save_rescue(const struct outputs *outputs, const struct profile *profile, const char *meant,
                 struct error *error)
{
    const char *parents[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"};
    AUTO_FREE char *own_folder = NULL;
    char **folder = outputs->save.rescue_folder ? outputs->save.rescue_folder : &own_folder;
    AUTO_FREE char *path = *folder ? save_in_folder(*folder, outputs, profile) : NULL;
    for (size_t i = 0; !path && i < COUNT_OF(parents); i++) {
        free(*folder);
        *folder = parents[i] && *parents[i] ? make_folder(parents[i]) : NULL;
        path = *folder ? save_in_folder(*folder, outputs, profile) : NULL;
    }
    if (path)
        fail(error, "the samples were saved in %s instead; add them with: pmp report %s -o %s",
             path, path, meant);
    else
        fail(error, "the samples could not be saved anywhere else either");
}

bool save_run(const struct outputs *outputs, const struct profile *profile, struct error *error)
{
    bool saved = true;
    VEC_FOR (output, outputs->list)
        if (output->format->is_store &&
            !save_at(output->path, outputs, profile, &(int64_t){0}, error)) {
            if (saved)
                save_rescue(outputs, profile, output->path, error);
            saved = false;
        }
    return saved;
}
