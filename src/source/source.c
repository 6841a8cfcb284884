#include "source/source.h"

#include "util/clock.h"
#include "util/file.h"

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

static bool source_init(struct source *source, const char *word, struct error *error)
{
    *source = (struct source){0};
    if (strcmp(word, "-") == 0) {
        source->is_store = file_is_database(STDIN_FILENO);
        source->name = xstrdup("standard input");
        source->path = xstrdup(source->is_store ? "/proc/self/fd/0" : word);
        return true;
    }
    const struct store_kind *kind = store_kind_of(word);
    bool is_url = kind->takes_url != NULL;
    if (is_url && !kind->check_url(word, error))
        return false;
    const char *at = is_url ? strchr(word, '@') : find_selector(word);
    source->name = xstrdup(word);
    source->path = at ? xasprintf("%.*s", (int)(at - word), word) : xstrdup(word);
    if (!is_url && faccessat(AT_FDCWD, source->path, R_OK, AT_EACCESS) < 0)
        return fail(error, "cannot read %s: %s%s", source->path, strerror(errno),
                    errno == ENOENT && *word && !word[strspn(word, "0123456789")]
                        ? "; name a process with -p PID"
                        : "");
    source->is_store = is_url || is_store(source->path);
    if (at && !source->is_store)
        return fail(error, "%s is no store, so it has no runs to select with %s", source->path, at);
    return !at || selector_parse(&source->selector, at + 1, error) ||
           error_prefix(error, "%s", word);
}

bool source_init_store(struct source *source, const char *word, struct error *error)
{
    return source_init(source, word, error) &&
           (source->is_store ||
            fail(error,
                 "%s is not a store; a dump or a core becomes one with pmp report FILE -o FILE.db",
                 source->name));
}

bool sources_init(source_list *sources, const name_list *words, struct error *error)
{
    *sources = (source_list){0};
    bool good = true;
    for (size_t i = 0; good && i < words->count; i++) {
        struct source source;
        good = source_init(&source, words->items[i], error);
        VEC_PUSH(*sources, source);
    }
    return good;
}

void source_deinit(struct source *source)
{
    free(source->name);
    free(source->path);
    selector_deinit(&source->selector);
    profile_destroy(source->profile);
}

void sources_deinit(source_list *sources)
{
    VEC_FOR (source, *sources)
        source_deinit(source);
    free(sources->items);
    *sources = (source_list){0};
}

/* The id of a run that from= leaves out although it goes on past that time; or 0. */
static int64_t find_uncut_run(const struct selector *selector, struct store *store)
{
    int64_t from, to;
    if (!selector_window(selector, &from, &to) || from > to)
        return 0;
    struct selector wider = *selector;
    wider.goes_by_ends = true;
    AUTO_PROFILE struct profile *strings = profile_create(false);
    AUTO_FREE run_list runs = {0};
    store_list(store, &wider, strings, &runs);
    VEC_FOR (run, runs)
        if ((run->lacks & FACT_ORDER) && run->started + run->elapsed / MICROSECOND > from)
            return run->id;
    return 0;
}

bool source_fail_as_empty(const struct source *source, struct store *store)
{
    int64_t uncut = find_uncut_run(&source->selector, store);
    if (uncut)
        return fail(store->error,
                    "%s: no run matches, as run %" PRId64
                    " has no timeline to cut at that time; %s@run=%" PRId64 " selects all of it",
                    source->name, uncut, source->path, uncut);
    if (source->selector.conditions.count)
        return fail(store->error, "%s: no run matches; pmp runs %s lists them", source->name,
                    source->path);
    return fail(store->error, "%s: the store has no runs", source->name);
}

bool source_list_runs(const struct source *source, struct store *store, struct profile *profile,
                      run_list *runs)
{
    store_list(store, &source->selector, profile, runs);
    return store_was_sound(store) && (runs->count || source_fail_as_empty(source, store));
}
