#include "cli/source.h"

#include "cli/render.h"
#include "profile/derive.h"
#include "read/dump.h"
#include "util/file.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_store(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    return file_is_database(fd);
}

/* Both a file's name and a label may have an @ in them. Returns NULL if no part names a file. */
static const char *find_selector(const char *word)
{
    const char *found = NULL;
    for (const char *at = word; access(word, F_OK) < 0 && (at = strchr(at, '@')); at++) {
        AUTO_FREE char *path = xasprintf("%.*s", (int)(at - word), word);
        if (is_store(path) || (!found && access(path, F_OK) == 0))
            found = at;
    }
    return found;
}

int source_init(struct source *source, const char *word)
{
    *source = (struct source){0};
    if (strcmp(word, "-") == 0) {
        source->is_store = file_is_database(STDIN_FILENO);
        source->name = xstrdup("standard input");
        source->path = xstrdup(source->is_store ? "/proc/self/fd/0" : word);
        return EXIT_SUCCESS;
    }
    const char *at = find_selector(word);
    source->name = xstrdup(word);
    source->path = at ? xasprintf("%.*s", (int)(at - word), word) : xstrdup(word);
    if (faccessat(AT_FDCWD, source->path, R_OK, AT_EACCESS) < 0) {
        message_error("cannot read %s: %s", source->path, strerror(errno));
        return EXIT_FAILURE;
    }
    source->is_store = is_store(source->path);
    if (at && !source->is_store) {
        message_error("%s is no store, so it has no runs to select with %s", source->path, at);
        return EXIT_FAILURE;
    }
    AUTO_FREE char *problem = at ? selector_parse(&source->selector, at + 1) : NULL;
    if (problem)
        message_error("%s: %s", word, problem);
    return problem ? EXIT_USAGE : EXIT_SUCCESS;
}

int source_init_store(struct source *source, const char *word)
{
    int status = source_init(source, word);
    if (status || source->is_store)
        return status;
    message_error("%s is not a store; a dump becomes one with pmp report FILE -o FILE.db",
                  source->name);
    return EXIT_FAILURE;
}

void source_deinit(struct source *source)
{
    free(source->name);
    free(source->path);
    selector_deinit(&source->selector);
    profile_destroy(source->profile);
}

int sources_init(source_list *sources, const name_list *words)
{
    *sources = (source_list){0};
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < words->count && !status; i++) {
        struct source source;
        status = source_init(&source, words->items[i]);
        VEC_PUSH(*sources, source);
    }
    return status;
}

void sources_deinit(source_list *sources)
{
    VEC_FOR (source, *sources)
        source_deinit(source);
    free(sources->items);
    *sources = (source_list){0};
}

bool source_was_sound(const struct source *source, struct store *store)
{
    if (!store_was_sound(store))
        message_error("cannot read %s: %s", source->name, store->error);
    return !store->error;
}

bool source_list_runs(const struct source *source, struct store *store, struct profile *profile,
                      run_list *runs)
{
    store_open(store, source->path, STORE_READ);
    store_list(store, &source->selector, profile, runs);
    if (!source_was_sound(source, store))
        return false;
    if (!runs->count && source->selector.conditions.count)
        message_error("%s: no run matches; pmp runs %s lists them", source->name, source->path);
    else if (!runs->count)
        message_error("%s: the store has no runs", source->name);
    return runs->count > 0;
}

static bool read_store(const struct source *source, const struct options *options,
                       struct profile *profile)
{
    CLEANUP(store_close) struct store store;
    AUTO_FREE run_list runs = {0};
    if (!source_list_runs(source, &store, profile, &runs))
        return false;
    /* A run that came through another source already counts once, as in a merge. */
    CLEANUP(intern_deinit) struct intern known = {0};
    VEC_FOR (run, profile->runs)
        intern_add(&known, &run->uid, sizeof(run->uid));
    size_t count = 0;
    VEC_FOR (run, runs)
        if (intern_find(&known, &run->uid, sizeof(run->uid)) == INTERN_NONE)
            runs.items[count++] = *run;
    store_load(&store, runs.items, count, profile, options->sample.keep_ids);
    return source_was_sound(source, &store);
}

static bool read_dump(const struct source *source, const struct options *options,
                      struct profile *profile)
{
    int fd = strcmp(source->path, "-") == 0 ? dup(STDIN_FILENO)
                                            : open(source->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        message_error("cannot read %s: %s", source->name, strerror(errno));
        return false;
    }
    if (isatty(fd))
        message_note("Paste the stacks, then press Ctrl-D.");
    if (!dump_read(fd, source->name, profile, options->sample.keep_ids))
        return false;
    const struct run *run = &profile->runs.items[profile->runs.count - 1];
    if (options->verbose)
        message_note("%s: %" PRId64 " sample%s (%s)", source->name, run->samples,
                     plural((uint64_t)run->samples), profile_string(profile, run->settings));
    return true;
}

bool source_hold(struct source *source, const struct options *options)
{
    if (source->is_store || source->profile)
        return true;
    source->profile = profile_create(options->sample.timeline);
    return read_dump(source, options, source->profile);
}

bool source_read(const struct source *source, const struct options *options,
                 struct profile *profile)
{
    size_t first = profile->runs.count;
    if (source->profile)
        profile_absorb(profile, source->profile, &(struct derivation){0});
    else if (!(source->is_store ? read_store : read_dump)(source, options, profile))
        return false;
    return options->verb == COMMAND_SHELL || profile->runs.count == first ||
           render_can_show(options, source->name, profile, first);
}

struct profile *sources_read(const struct source *sources, size_t count,
                             const struct options *options)
{
    struct profile *profile = profile_create(options->sample.timeline);
    for (size_t i = 0; i < count; i++)
        if (!source_read(&sources[i], options, profile)) {
            profile_destroy(profile);
            return NULL;
        }
    return profile;
}
