#include "symbol/debuginfod.h"

#include "util/message.h"

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>

/* dlopen loads a library for the whole process, so what comes of it is kept at file level. The one
 * client lets all downloads share its connections. */
static debuginfod_client *client;
static __typeof__(debuginfod_find_debuginfo) *find_debuginfo, *find_executable;

static bool load_client(struct error *error)
{
    if (client)
        return true;
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls)
        return fail(
            error,
            "DEBUGINFOD_URLS is not set; put a server's URL there (sudo drops it without -E)");
    /* Loaded on demand: it brings curl and TLS, which take longer to load than a snapshot does. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    __typeof__(debuginfod_begin) *begin = library ? dlsym(library, "debuginfod_begin") : NULL;
    find_debuginfo = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
    find_executable = library ? dlsym(library, "debuginfod_find_executable") : NULL;
    client = begin && find_debuginfo && find_executable ? begin() : NULL;
    return client || fail(error, "libdebuginfod.so.1 cannot be loaded; install libdebuginfod1");
}

struct image *debuginfod_fetch(const struct build_id *id, enum fetched_file which)
{
    static bool warned;
    if (!client || !id->size)
        return NULL;
    AUTO_CLOSE int fd = (which == FETCH_BINARY ? find_executable : find_debuginfo)(
        client, id->bytes, (int)id->size, NULL);
    if (fd < 0 && fd != -ENOENT && !warned) {
        warned = true;
        message_warn("debuginfod: %s; check DEBUGINFOD_URLS", strerror(-fd));
    }
    struct image *image = fd < 0 ? NULL : image_open(fd);
    if (image && !image->damaged && build_ids_equal(id, &image->build_id))
        return image;
    image_destroy(image);
    return NULL;
}

#else

static bool load_client(struct error *error)
{
#ifdef IS_STATIC
    return fail(
        error,
        "a static pmp cannot load libdebuginfod; fetch the files with debuginfod-find, and name "
        "their folder with --debug-dir");
#else
    return fail(error, "this pmp was built without it; install libdebuginfod-dev and build again");
#endif
}

struct image *debuginfod_fetch(const struct build_id *id, enum fetched_file which)
{
    (void)id, (void)which;
    return NULL;
}

#endif

void debuginfod_prepare(void)
{
    static bool has_tried;
    AUTO_ERROR struct error error = {0};
    if (!has_tried && !load_client(&error))
        message_warn("--debuginfod has no effect: %s", error.lines.items[0]);
    has_tried = true;
}
