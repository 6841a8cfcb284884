#include "source/sources.h"

#include "output/requirements.h"
#include "profile/derive.h"
#include "read/dump.h"
#include "read/packed_core.h"
#include "sample/core_run.h"
#include "source/renaming.h"
#include "source/stalls.h"
#include "symbol/debuginfod.h"
#include "util/file.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

unsigned input_load_details(const struct input_settings *settings)
{
    const struct capture_settings *capture = &settings->sample->capture;
    return (settings->sample->keep_ids ? LOAD_IDS : 0) |
           (settings->keeps_offsets || debug_options_given(&settings->sample->debug) ? LOAD_OFFSETS
                                                                                     : 0) |
           /* A lock's holder may be known only as a connection. */
           (capture->sessions || capture->waits ? LOAD_CONNECTIONS : 0) |
           (settings->by_host ? LOAD_HOSTS : 0) | (settings->marks_stalls ? LOAD_HOST_LOADS : 0) |
           (capture->wakers ? LOAD_WAKERS : 0) | (capture->titles ? LOAD_TITLES : 0) |
           (capture->statements >= STATEMENTS_SHAPE ? LOAD_STATEMENTS : 0) |
           (capture->statements == STATEMENTS_FULL ? LOAD_FULL_TEXTS : 0);
}

static bool have_small_timelines(const run_list *runs)
{
    enum { MOST_SAMPLES = 5000000 };
    double samples = 0;
    VEC_FOR (run, *runs) {
        if (run->lacks & FACT_ORDER)
            return false;
        samples += (double)run->samples;
    }
    return samples <= MOST_SAMPLES;
}

bool input_tells_runs_apart(const struct input_settings *settings, const run_list *runs)
{
    bool are_commands = settings->compares && settings->per == PER_CHOICE;
    VEC_FOR (run, *runs)
        are_commands &= run->is_whole_command != 0;
    return are_commands || settings->per == PER_RUN;
}

/* `repeats` gets the grade of each run that is left out, by its uid. Returns whether any is not. */
static bool load_runs(const struct source *source, struct store *store,
                      const struct input_settings *settings, struct profile *profile,
                      struct intern *repeats)
{
    AUTO_FREE run_list runs = {0};
    if (!source_list_runs(source, store, profile, &runs))
        return false;
    if (!profile->runs.count && ((settings->likes_timeline && have_small_timelines(&runs)) ||
                                 input_tells_runs_apart(settings, &runs)))
        profile->has_timeline = true;
    /* A run that came through another source already counts once, as in a merge. */
    CLEANUP(intern_deinit) struct intern known = {0};
    VEC_FOR (run, profile->runs)
        intern_add(&known, &run->uid, sizeof(run->uid));
    size_t count = 0;
    VEC_FOR (run, runs)
        if (intern_find(&known, &run->uid, sizeof(run->uid)) == INTERN_NONE)
            runs.items[count++] = *run;
        else if (!debug_options_given(&settings->sample->debug) && !run->has_only_counts)
            *(double *)intern_slot(repeats, &run->uid, sizeof(run->uid), NULL) =
                renaming_grade_stored(store, profile, run);
    store_load(store, runs.items, count, profile, input_load_details(settings));
    return count > 0;
}

static bool read_store(const struct source *source, const struct input_settings *settings,
                       bool is_alone, struct profile *profile, struct intern *repeats,
                       struct error *error)
{
    CLEANUP(store_close) struct store store;
    if (!store_open(&store, source->path, STORE_READ, error))
        return false;
    size_t marked = profile->incidents.count, loads = profile->host_loads.count;
    bool is_summed = store_sum(&store, &source->selector, profile, input_load_details(settings)),
         has_added = is_summed || load_runs(source, &store, settings, profile, repeats);
    if (is_summed && !is_alone)
        message_warn("%s comes as sums, so a run that another source has too counts twice",
                     source->name);
    if (has_added && store.kind->keeps_only_counts && debug_options_given(&settings->sample->debug))
        message_warn("%s keeps the names that its runs were sent with; name them as they are sent",
                     source->name);
    if (has_added && settings->marks_stalls) {
        profile->incidents.count = marked;
        if (profile->host_loads.count == loads) /* otherwise the map of hosts shows them */
            source_add_stalls(source, &store, profile);
    }
    return store_was_sound(&store) && !error_is_set(error);
}

/* Whether it is a store whose frames can be named anew. */
static bool has_offsets(const struct source *source)
{
    return source->is_store && !store_kind_of(source->path)->keeps_only_counts;
}

/* Whether one of these runs, which came from that store, has a better named copy in `repeats`. */
static bool has_poorer_copy(const struct source *source, const struct profile *profile,
                            size_t first, size_t end, const struct intern *repeats)
{
    AUTO_ERROR struct error ignored = {0};
    CLEANUP(store_close) struct store store;
    store_open(&store, source->path, STORE_READ, &ignored);
    for (size_t i = first; i < end && !store.failed; i++) {
        const struct run *run = &profile->runs.items[i];
        uint32_t place = intern_find(repeats, &run->uid, sizeof(run->uid));
        if (place != INTERN_NONE && renaming_grade_stored(&store, profile, run) <
                                        *(const double *)intern_value(repeats, place))
            return !store.failed;
    }
    return false;
}

/* With a place for debug files, a warning says what is still lacking instead. */
static bool wants_hints(const struct input_settings *settings)
{
    return !debug_options_given(&settings->sample->debug) &&
           (settings->verbose || isatty(STDERR_FILENO));
}

/* Of the other sources, only a core has frames with build ids. */
static bool can_be_named(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->frames.count; id++)
        if (profile_frame(profile, id)->build_id)
            return naming_is_incomplete(profile);
    return false;
}

/* Takes over `fd`. */
static bool read_core(int fd, const char *name, const struct input_settings *settings,
                      struct profile *profile, struct error *error)
{
    if (settings->sample->debug.debuginfod)
        debuginfod_prepare();
    AUTO_PROFILE struct profile *run =
        core_run_make(fd, name, settings->sysroot, settings->sample, wants_hints(settings), error);
    close(fd);
    if (!run)
        return error_prefix(error, "cannot read %s", name);
    profile_absorb(profile, run, &(struct derivation){0});
    return true;
}

/* A core has the time of its file, so one that is unpacked gets that of the packed one. */
static bool read_packed_core(struct stream *stream, const struct stat *packed, const char *name,
                             const struct input_settings *settings, struct profile *profile,
                             struct error *error)
{
    int fd = packed_core_unpack(stream, error);
    if (fd < 0)
        return error_prefix(error, "cannot read %s", name);
    futimens(fd, (struct timespec[]){packed->st_atim, packed->st_mtim});
    return read_core(fd, name, settings, profile, error);
}

/* Takes over `fd`. */
static bool read_stream(int fd, const char *name, const struct input_settings *settings,
                        struct profile *profile, struct error *error)
{
    struct stat info = {0};
    fstat(fd, &info);
    struct stream *stream = stream_open(fd);
    struct dump_settings dump = {settings->sample->keep_ids, settings->event,
                                 settings->weighs_by_period};
    bool is_good = packed_core_is_in(stream)
                       ? read_packed_core(stream, &info, name, settings, profile, error)
                       : dump_read(stream, name, profile, &dump, error);
    stream_close(stream);
    return is_good;
}

static bool read_file(const struct source *source, const struct input_settings *settings,
                      struct profile *profile, struct error *error)
{
    int fd = strcmp(source->path, "-") == 0 ? dup(STDIN_FILENO)
                                            : open(source->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail(error, "cannot read %s: %s", source->name, strerror(errno));
    if (isatty(fd))
        message_note("Paste the stacks, then press Ctrl-D.");

    size_t before = profile->runs.count;
    if (!(file_is_core(fd) ? read_core : read_stream)(fd, source->name, settings, profile, error))
        return false;
    for (const struct run *run = profile->runs.items + before;
         settings->verbose && run < profile->runs.items + profile->runs.count; run++)
        message_note("%s: %" PRId64 " sample%s (%s)", source->name, run->samples,
                     plural((uint64_t)run->samples), profile_string(profile, run->settings));
    return true;
}

bool source_hold(struct source *source, const struct input_settings *settings, struct error *error)
{
    if (source->is_store || source->profile)
        return true;
    source->profile = profile_create(settings->sample->timeline);
    return read_file(source, settings, source->profile, error);
}

struct profile *sources_read(const struct source *sources, size_t count,
                             const struct input_settings *settings, const struct outputs *outputs,
                             struct error *error)
{
    struct profile *profile =
        profile_create(settings->sample->timeline || settings->per == PER_RUN);
    AUTO_FREE size_t *starts = xcalloc(count + 1, sizeof(*starts)); /* of each one's runs */
    bool good = true, has_store = false;
    CLEANUP(intern_deinit) struct intern repeats;
    intern_init(&repeats, sizeof(double));
    for (size_t i = 0; good && i < count; i++) {
        if (sources[i].profile)
            profile_absorb(profile, sources[i].profile, &(struct derivation){0});
        else if (sources[i].is_store)
            good = read_store(&sources[i], settings, count == 1, profile, &repeats, error);
        else
            good = read_file(&sources[i], settings, profile, error);
        starts[i + 1] = profile->runs.count;
        has_store |= has_offsets(&sources[i]);
    }
    for (size_t i = 0; good && repeats.count && i < count; i++)
        if (has_offsets(&sources[i]) &&
            has_poorer_copy(&sources[i], profile, starts[i], starts[i + 1], &repeats))
            message_warn(
                "%s: a later source has some of its runs with better names; put that one first, or merge it into this one",
                sources[i].name);
    if (good && has_store && wants_hints(settings))
        renaming_hint(profile);
    if (good && debug_options_given(&settings->sample->debug) &&
        (has_store || can_be_named(profile))) {
        CLEANUP(renamer_deinit) struct renamer renamer;
        renamer_init(&renamer, &settings->sample->debug, settings->sample->lines);
        renamer_apply(&renamer, &profile);
    }
    for (size_t i = 0; good && outputs && i < count; i++)
        good = requirements_met(outputs, sources[i].name, profile, starts[i], starts[i + 1], error);
    if (!good)
        profile_release(&profile);
    return profile;
}
