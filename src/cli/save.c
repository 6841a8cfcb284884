#include "cli/save.h"

#include "profile/derive.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/message.h"
#include "write/destination.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool was_written(const struct store *store, const char *path)
{
    if (store->error)
        message_error("cannot write %s: %s", path, store->error);
    return !store->error;
}

bool save_check(const char *path)
{
    CLEANUP(store_close) struct store store;
    store_open(&store, path, STORE_CHECK);
    return was_written(&store, path);
}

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

static bool is_wanted(void *pattern, struct profile *to, struct context *context, frame_list *stack)
{
    (void)stack;
    return !pattern || regexec(pattern, profile_string(to, context->name), 0, NULL, 0) == 0;
}

/* Returns the run as it is to be stored. One from another store keeps its timeline. */
static struct profile *prepare(const struct options *options, const struct profile *profile)
{
    struct profile *to =
        profile_derive(profile, &(struct derivation){.edit_stack = is_wanted,
                                                     .arg = options->patterns[PATTERN_THREAD]});
    struct run *run = &to->runs.items[0];
    if (options->label)
        run->label = profile_add_clean(to, options->label);
    if (options->executable)
        run->executable = profile_add_clean(to, options->executable);
    if (!run->id && !options->store_timeline)
        run->lacks |= FACT_ORDER;
    /* A part of a run is another run, but the same one each time. */
    for (uint32_t id = 0; to->samples != profile->samples && id < to->tallies.count; id++) {
        const char *name = profile_string(to, profile_tally(to, id)->context.name);
        run->uid =
            (int64_t)((uint64_t)run->uid + intern_hash(name, strlen(name)) * profile_count(to, id));
    }
    run->samples = (int64_t)to->samples;
    return to;
}

struct saver {
    const struct options *options;
    struct store store;
    uint64_t added, known;
};

static void add_run(struct saver *saver, const struct profile *profile)
{
    AUTO_PROFILE struct profile *prepared = prepare(saver->options, profile);
    const struct run *run = &prepared->runs.items[0];
    if (!prepared->samples)
        return;
    if (store_append(&saver->store, prepared))
        saver->added++;
    else
        saver->known++;
    if (saver->options->keep && !saver->store.error) {
        store_prune(&saver->store, profile_string(prepared, run->host),
                    profile_string(prepared, run->executable),
                    MIN(clock_wall() - saver->options->keep / MICROSECOND, run->started));
        if (saver->store.error)
            message_warn("the run is stored, but old ones could not be dropped: %s",
                         saver->store.error);
        free(saver->store.error);
        saver->store.error = NULL;
    }
}

static bool try_store(const struct options *options, const struct profile *profile,
                      const char *path, bool complain)
{
    struct saver saver = {.options = options};
    store_open(&saver.store, path, STORE_WRITE);
    add_run(&saver, profile);
    bool written = complain ? was_written(&saver.store, path) : !saver.store.error;
    store_close(&saver.store);
    return written;
}

/* A folder of pmp's own, as a name in /tmp could be taken by another user first. */
static char *make_refuge(const char *parent)
{
    char *folder = xasprintf("%s/pmp-unsaved-XXXXXX", parent);
    if (mkdtemp(folder))
        return folder;
    free(folder);
    return NULL;
}

void save_rescue(const struct options *options, const struct profile *profile, const char *meant)
{
    static char *refuge; /* later runs go where the first went */
    const char *parents[] = {NULL, getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (i && (!parents[i] || !*parents[i]))
            continue;
        if (i) {
            free(refuge);
            refuge = make_refuge(parents[i]);
        }
        if (!refuge)
            continue;
        AUTO_FREE char *store = xasprintf("%s/runs.db", refuge),
                       *text = xasprintf("%s/%lld.folded", refuge,
                                         (long long)profile->runs.items[0].started);
        bool stored = try_store(options, profile, store, false);
        /* Text is smaller than even an empty store. */
        AUTO_PROFILE struct profile *stacks =
            stored ? NULL : view_apply(&(struct view){.kernel = true}, profile, SHAPE_STACKS);
        if (stored ||
            output_write(text, format_named("folded"), &(struct printout){.profile = stacks})) {
            message_error(
                "the samples were saved in %s instead; add them with: pmp report %s -o %s",
                stored ? store : text, stored ? store : text, meant);
            return;
        }
    }
    message_error("the samples could not be saved anywhere else either");
}

bool save_run(const struct options *options, const struct profile *profile)
{
    bool saved = true;
    VEC_FOR (output, options->outputs)
        if (output->format->is_store && !try_store(options, profile, output->path, true)) {
            if (saved)
                save_rescue(options, profile, output->path);
            saved = false;
        }
    return saved;
}

static bool merge(struct saver *saver, const struct source *source)
{
    CLEANUP(store_close) struct store from;
    AUTO_FREE run_list runs = {0};
    AUTO_PROFILE struct profile *listing = profile_create(false);
    if (!source_list_runs(source, &from, listing, &runs))
        return false;
    for (size_t i = 0; i < runs.count && !from.error && !saver->store.error; i++) {
        if (store_has_run(&saver->store, runs.items[i].uid)) {
            saver->known++;
            continue;
        }
        AUTO_PROFILE struct profile *one = profile_create(true);
        struct run run = derive_run(listing, runs.items[i], one);
        store_load(&from, &run, 1, one, true);
        if (store_was_sound(&from))
            add_run(saver, one);
    }
    return source_was_sound(source, &from);
}

bool save_sources(const struct options *options, const source_list *sources, const char *path)
{
    struct saver saver = {.options = options};
    bool good = store_open(&saver.store, path, STORE_WRITE), any_other = false;
    VEC_FOR (source, *sources) {
        if (!good || (source->is_store && file_is_same(source->path, path)))
            continue;
        any_other = true;
        if (source->is_store)
            good = merge(&saver, source);
        else
            add_run(&saver, source->profile);
    }
    good = was_written(&saver.store, path) && good;
    store_close(&saver.store);
    if (good && any_other && !saver.added && !saver.known) {
        message_error("no samples are left to store: all were filtered out by --thread");
        return false;
    }
    if (good && (saver.known || !any_other) && (options->label || options->executable))
        message_warn("the runs that are in %s already keep their label and executable", path);
    if (good && !options->quiet && (options->verbose || isatty(STDERR_FILENO)))
        message_note("%s: %llu run%s added, %llu there already", path,
                     (unsigned long long)saver.added, plural(saver.added),
                     (unsigned long long)saver.known);
    return good;
}
