#include "symbol/debuginfod.h"

#ifdef HAVE_DEBUGINFOD

#include "util/message.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>

static debuginfod_client *client;
static __typeof__(debuginfod_find_debuginfo) *find_debuginfo;

const char *debuginfod_enable(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls)
        return "DEBUGINFOD_URLS is not set; put a server's URL there (sudo drops it without -E)";
    /* Loaded on demand: it brings curl and TLS, which take longer to load than a snapshot does. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    __typeof__(debuginfod_begin) *begin = library ? dlsym(library, "debuginfod_begin") : NULL;
    find_debuginfo = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
    client = begin && find_debuginfo ? begin() : NULL;
    return client ? NULL : "libdebuginfod.so.1 cannot be loaded; install libdebuginfod1";
}

struct image *debuginfod_fetch(const struct build_id *id)
{
    static bool warned;
    if (!client || !id->size)
        return NULL;
    AUTO_CLOSE int fd = find_debuginfo(client, id->bytes, (int)id->size, NULL);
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

const char *debuginfod_enable(void)
{
    return "this pmp was built without it; install libdebuginfod-dev and build again";
}

struct image *debuginfod_fetch(const struct build_id *id)
{
    (void)id;
    return NULL;
}

#endif
