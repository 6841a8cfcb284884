#include "symbol/catalog.h"

#include "target/procfs.h"
#include "target/task.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct root {
    dev_t device;
    ino_t inode;
    char mounts[32]; /* the mount namespace */
    int fd;
};

struct catalog {
    const struct debug_options *options;
    VEC(struct module *) modules;
    VEC(struct root) roots; /* pmp's own is the first */
};

/* What is being looked for. */
struct request {
    const struct memory *memory;
    const struct maps *maps;
    const struct mapping *mapping;
    const char *path; /* as the process would spell it */
    struct module_origin origin;
    uint64_t bias;
    bool same_inode, stale;
};

int catalog_root(struct catalog *catalog, pid_t tid)
{
    char mounts[PATH_MAX];
    struct stat info;
    int fd = procfs_open(O_PATH | O_DIRECTORY, "%d/root", tid);
    if (fd < 0 || fstat(fd, &info) < 0) {
        close_descriptor(&fd);
        return AT_FDCWD;
    }
    procfs_readlink(mounts, "%d/ns/mnt", tid);
    struct root found = {.device = info.st_dev, .inode = info.st_ino, .fd = fd};
    memcpy(found.mounts, mounts, MIN(strlen(mounts), sizeof(found.mounts) - 1));

    VEC_FOR (root, catalog->roots)
        if (root->device == found.device && root->inode == found.inode &&
            strcmp(root->mounts, found.mounts) == 0) {
            close(fd);
            return root->fd;
        }
    if (tid == getpid()) {
        close(fd);
        found.fd = AT_FDCWD;
    }
    VEC_PUSH(catalog->roots, found);
    return found.fd;
}

struct catalog *catalog_create(const struct debug_options *options)
{
    struct catalog *catalog = xcalloc(1, sizeof(*catalog));
    catalog->options = options;
    catalog_root(catalog, getpid());
    return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    VEC_FOR (module, catalog->modules)
        module_destroy(*module);
    VEC_FOR (root, catalog->roots)
        close_descriptor(&root->fd);
    free(catalog->modules.items);
    free(catalog->roots.items);
    free(catalog);
}

static bool fits(const struct module *module, struct request *request)
{
    const struct mapping *mapping = request->mapping;
    const struct image *image = module->image;
    if (!image_bias(image, mapping, &request->bias))
        return false;
    if (!maps_is_excerpt(request->maps, mapping))
        return module_is_mapped(module, request->memory, request->bias);
    return mapping->offset < image->size &&
           !memory_differs(request->memory, mapping->start, image->bytes + mapping->offset,
                           MIN(image->size - mapping->offset, 256));
}

static struct module *try_image(struct request *request, struct image *image)
{
    if (!image)
        return NULL;
    struct module *module = module_create(request->path, request->mapping, image, &request->origin);
    if (fits(module, request))
        return module;
    module_destroy(module);
    return NULL;
}

static struct module *try_file(struct request *request, int root, const char *path, bool certain)
{
    const struct mapping *mapping = request->mapping;
    AUTO_CLOSE int fd = file_open_regular(root, path);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return NULL;
    /* On overlayfs and btrfs, the map and stat give different devices for one file. */
    bool same = certain || (info.st_ino == mapping->inode && info.st_dev == mapping->device);
    if (!same && info.st_ino != mapping->inode && mapping->deleted)
        return NULL;
    request->same_inode = info.st_ino == mapping->inode;
    struct module *module = try_image(request, image_open(fd));

    /* So another inode will do, but only if the process is seen to hold the same bytes. */
    char byte;
    if (module && !same && info.st_ino != mapping->inode &&
        (!module->fingerprint ||
         memory_read(request->memory, module->fingerprint_address + request->bias, &byte, 1) !=
             1)) {
        module_destroy(module);
        return NULL;
    }
    return module;
}

static struct module *open_file(struct request *request)
{
    const struct mapping *mapping = request->mapping;
    pid_t tid = request->memory->tid;
    AUTO_FREE char *mapped = xasprintf("%s/%d/map_files/%" PRIx64 "-%" PRIx64, procfs_root, tid,
                                       mapping->start, mapping->end);
    struct module *module = try_file(request, AT_FDCWD, mapped, false);
    if (!module)
        module = try_file(request, request->origin.root, request->path, false);

    /* A plain user cannot open map_files, but can reach a deleted program through `exe`. */
    char exe[PATH_MAX];
    bool is_program = procfs_readlink(exe, "%d/exe", tid) == 0 &&
                      procfs_strip_deleted(exe) == mapping->deleted &&
                      strcmp(exe, mapping->path) == 0;
    if (!module && is_program) {
        AUTO_FREE char *link = xasprintf("%s/%d/exe", procfs_root, tid);
        module = try_file(request, AT_FDCWD, link, true);
    }
    /* A library that was loaded before a chroot. */
    if (!module && request->origin.root != AT_FDCWD)
        module = try_file(request, AT_FDCWD, mapping->path, false);
    if (module)
        module->is_program = is_program;
    return module;
}

static bool is_shared_memory(const struct mapping *mapping)
{
    static const char *const names[] = {"/memfd:", "/dev/", "/SYSV", "/anon_hugepage"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(mapping->path, names[i]))
            return true;
    return false;
}

/* Anybody who may read the map may read these links, though not follow them. */
static bool is_stale(const struct request *request)
{
    const struct mapping *mapping = request->mapping;
    char path[PATH_MAX];
    int error = mapping->inode ? procfs_readlink(path, "%d/map_files/%" PRIx64 "-%" PRIx64,
                                                 request->memory->tid, mapping->start, mapping->end)
                               : -EINVAL;
    if (!error)
        procfs_strip_deleted(path);
    return error == -ENOENT || (!error && strcmp(path, mapping->path) != 0) ||
           memory_is_gone(request->memory);
}

/* dlclose and dlopen can come between any two steps, so a result counts only if the mapping held.
 */
static struct module *find_image(struct request *request)
{
    enum { TRIES = 3 };
    struct module *module = NULL;
    for (int tries = 0; !module && request->mapping->inode && tries < TRIES && !request->stale;
         tries++) {
        module = open_file(request);
        /* The very inode, with its bytes in place, is proof enough, even if the process has ended.
         */
        if (module && request->same_inode)
            return module;
        request->stale = is_stale(request);
    }
    if (!module && !request->stale) {
        module = try_image(request,
                           image_from_process(request->memory, request->maps, request->mapping));
        request->stale = is_stale(request);
    }
    if (request->stale)
        module_destroy(module);
    return request->stale ? NULL : module;
}

static struct module *open_module(struct catalog *catalog, struct request *request)
{
    const struct mapping *mapping = request->mapping;
    struct task_status status = {0};
    pid_read_status(request->memory->tid, &status);
    request->origin = (struct module_origin){.options = catalog->options,
                                             .root = catalog_root(catalog, request->memory->tid),
                                             .uid = status.uid[1],
                                             .gid = status.gid[1]};
    /* The map of a process in a chroot shows paths from pmp's root. */
    char root[PATH_MAX];
    procfs_readlink(root, "%d/root", request->memory->tid);
    bool inside = starts_with(mapping->path, root) && mapping->path[strlen(root)] == '/';
    request->path = mapping->path + (inside ? strlen(root) : 0);

    struct module *module = find_image(request);
    request->path = NULL;
    if (module || request->stale || is_shared_memory(mapping))
        return module;
    request->bias = mapping->start - mapping->offset;
    return module_create(mapping->path, mapping, NULL, &request->origin);
}

struct module *catalog_module(struct catalog *catalog, const struct memory *memory,
                              const struct maps *maps, const struct mapping *mapping,
                              uint64_t *bias, bool *stale)
{
    *stale = false;
    if (!mapping->inode && strcmp(mapping->path, "[vdso]") != 0)
        return NULL;
    struct request request = {.memory = memory, .maps = maps, .mapping = mapping};
    struct module *found = NULL;
    VEC_FOR (module, catalog->modules)
        if (!found && (*module)->image && (*module)->inode == mapping->inode &&
            (*module)->device == mapping->device && fits(*module, &request))
            found = *module;

    if (!found && (found = open_module(catalog, &request))) {
        /* A failure may have been the moment's, so it is tried again, but not stored twice. */
        VEC_FOR (module, catalog->modules)
            if (!found->image && !(*module)->image && strcmp((*module)->path, found->path) == 0) {
                module_destroy(found);
                *bias = request.bias;
                return *module;
            }
        VEC_PUSH(catalog->modules, found);
    }
    *bias = request.bias;
    *stale = request.stale;
    return found;
}
