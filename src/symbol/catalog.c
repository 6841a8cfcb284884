#include "symbol/catalog.h"

#include "symbol/debuginfod.h"
#include "util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What is being looked for, and what has come of it so far. */
struct request {
    struct catalog *catalog;
    const struct target *target;
    const struct maps *maps;
    const struct mapping *mapping;
    const struct mapping *copy; /* if not NULL, the file is wanted only if this is of its code */
    const char *path;           /* as the target would spell it */
    struct file_origin origin;

    uint64_t bias;
    bool is_proven; /* see struct file_offer */
    bool is_unmapped;
    bool met_other_build; /* a file was there, but not the one that was mapped */
    bool was_denied;      /* one may be there, but this user cannot open it */
};

void catalog_deinit(struct catalog *catalog)
{
    VEC_FOR (module, catalog->modules)
        module_destroy(*module);
    free(catalog->modules.items);
}

/* A few places are compared, as probes and patches can have changed some. */
static bool is_copy_of_code(const struct request *request, const struct image *image,
                            const Elf64_Phdr *code)
{
    enum { PLACES = 4, SIZE = 64 };
    uint64_t start = MAX(request->copy->start, code->p_vaddr + request->bias);
    uint64_t end = MIN(request->copy->end, code->p_vaddr + request->bias + code->p_filesz);
    for (uint64_t i = 0; start < end && i < PLACES; i++) {
        unsigned char ours[SIZE], theirs[SIZE];
        uint64_t at = start + (end - start) / PLACES * i;
        size_t size = MIN(SIZE, end - at);
        if (image_read(image, at - request->bias, ours, size) &&
            target_read(request->target, at, theirs, size) == (ssize_t)size &&
            memcmp(ours, theirs, size) == 0)
            return true;
    }
    return false;
}

/* The mapping may be of data, and of a page that two segments share, so each of those is tried. */
static bool fits_copy(const struct image *image, struct request *request)
{
    const struct mapping *mapping = request->mapping;
    VEC_FOR (segment, image->segments) {
        if (segment->p_type != PT_LOAD ||
            segment->p_offset + segment->p_filesz <= mapping->offset ||
            segment->p_offset >= mapping->offset + (mapping->end - mapping->start))
            continue;
        request->bias = mapping->start - mapping->offset - (segment->p_vaddr - segment->p_offset);
        VEC_FOR (code, image->segments)
            if (code->p_type == PT_LOAD && (code->p_flags & PF_X) &&
                is_copy_of_code(request, image, code))
                return true;
    }
    return false;
}

static bool fits(const struct module *module, struct request *request)
{
    const struct mapping *mapping = request->mapping;
    const struct image *image = module->image;
    if (request->copy)
        return fits_copy(image, request);
    if (!image_bias(image, mapping, &request->bias))
        return false;
    if (!maps_is_excerpt(request->maps, mapping))
        return module_is_mapped(module, request->target, request->bias);
    return mapping->offset < image->size &&
           !target_differs(request->target, mapping->start, image->bytes + mapping->offset,
                           MIN(image->size - mapping->offset, 256));
}

/* A file that is not known by its inode will do only if the target is seen to hold its bytes. */
static bool is_seen_in_memory(const struct module *module, const struct request *request)
{
    char byte;
    /* A runtime's own kind of build id is in the first page, and so in the fingerprint. */
    bool has_build_id = module->image->build_id.size || module->runtime->build_id_note.owner;
    return module->fingerprint && (has_build_id || !request->target->is_recorded) &&
           target_read(request->target, module->fingerprint_address + request->bias, &byte, 1) == 1;
}

/* Takes over the image, which may be NULL. */
static struct module *try_image(struct request *request, struct image *image, bool is_proven)
{
    if (!image)
        return NULL;
    struct module *module =
        module_create(request->path, image, request->catalog->options, &request->origin);
    if (fits(module, request) && (is_proven || is_seen_in_memory(module, request)))
        return module;
    module_destroy(module);
    return NULL;
}

static struct module *try_offers(struct request *request)
{
    const struct target *target = request->target;
    struct module *module = NULL;
    struct file_offer offer;
    for (unsigned place = 0;
         !module && target->ops->offer_file(target, request->mapping, place, &offer); place++) {
        AUTO_CLOSE int fd = offer.fd;
        request->is_proven = offer.is_proven;
        module = fd < 0 ? NULL : try_image(request, image_open(fd), offer.is_proven);
        request->met_other_build |= fd >= 0 && !module;
        request->was_denied |= fd == -EACCES;
    }
    return module;
}

/* dlclose and dlopen can come between any two steps, so the mapping is checked afterwards. */
static struct module *find_file(struct request *request)
{
    enum { TRIES = 3 };
    const struct target *target = request->target;
    struct module *module = NULL;
    for (int tries = 0; !module && request->mapping->inode && tries < (request->copy ? 1 : TRIES) &&
                        !request->is_unmapped;
         tries++) {
        module = try_offers(request);
        /* The mapped inode, with its bytes in place, is proof even if the process has ended. */
        if (module && request->is_proven)
            return module;
        request->is_unmapped = target->ops->has_unmapped(target, request->mapping);
    }
    if (!module && !request->is_unmapped && !request->copy) {
        module =
            try_image(request, image_from_target(target, request->maps, request->mapping), true);
        request->is_unmapped = target->ops->has_unmapped(target, request->mapping);
    }
    if (request->is_unmapped)
        module_destroy(module);
    return request->is_unmapped ? NULL : module;
}

static bool is_shared_memory(const struct mapping *mapping)
{
    static const char *const names[] = {"/memfd:", "/dev/", "/SYSV", "/anon_hugepage"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(mapping->path, names[i]))
            return true;
    return false;
}

/* For a core's module, whose file is not at its path: the debug folders and debuginfod. */
static struct module *find_elsewhere(struct request *request, const struct build_id *id)
{
    const struct debug_options *options = request->catalog->options;
    CLEANUP(debug_search_deinit)
    struct debug_search search = {
        .options = options, .root = request->origin.root, .path = request->path};
    struct image *image = debugfile_find_by_id(&search, id, ".text");
    if (!image && options->debuginfod)
        image = debuginfod_fetch(id, FETCH_BINARY);
    return try_image(request, image, false);
}

/* Nothing is filed under a runtime's own kind of build id, so each file is tried. */
static struct module *find_by_content(struct request *request)
{
    enum { MOST_FILES = 1000 }; /* of each folder, in case the user has named a huge one */
    struct module *module = NULL;
    VEC_FOR (folder, request->catalog->options->folders) {
        DIR *listing = opendir(*folder);
        const struct dirent *entry;
        for (int i = 0; listing && !module && i < MOST_FILES && (entry = readdir(listing)); i++) {
            AUTO_FREE char *path = xasprintf("%s/%s", *folder, entry->d_name);
            AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
            module = fd < 0 ? NULL : try_image(request, image_open(fd), false);
        }
        if (listing)
            closedir(listing);
    }
    return module;
}

/* `header` is what the core has of the file, or NULL. */
static char *explain_missing(const struct request *request, const struct image *header,
                             const char *effect)
{
    if (!header && request->target->is_cut_off)
        return xasprintf("the core is cut off before the page with its build id, %s", effect);
    if (!header)
        return xasprintf(
            "the core lacks the page with its build id, %s; take a whole core, with bit 4 of /proc/PID/coredump_filter set",
            effect);
    const char *cause = request->met_other_build ? "the file here is another build than the core's"
                        : request->was_denied    ? "the file cannot be read (Permission denied)"
                                                 : "the file is missing";
    if (!header->build_id.size && runtime_has_build_id(header))
        return xasprintf(
            "%s, %s; get the very binary that ran, and name its place with --sysroot or --debug-dir",
            cause, effect);
    if (!header->build_id.size)
        return xasprintf(
            "it has no build id to prove a file by, %s; link it with --build-id. A core has the code itself if /proc/PID/coredump_filter was 0x37",
            effect);
    AUTO_FREE struct text id = {0};
    build_id_format(&header->build_id, &id);
    return xasprintf(
        "%s, %s; get the binary with build id %s (a debug file is not enough), and name its place with --sysroot or --debug-dir, or use --debuginfod",
        cause, effect, id.data);
}

static struct module *open_module(struct request *request)
{
    const struct target *target = request->target;
    const struct mapping *mapping = request->mapping;
    request->path = target->ops->locate(target, mapping, &request->origin);
    struct module *module = find_file(request);
    if (!module && request->copy)
        return NULL;
    /* A core may hold all that was loaded of a file, but never its symbols. */
    bool lacks_file = !module || (module->image->loaded_at && mapping->inode);
    struct image *header = lacks_file && target->is_recorded
                               ? image_header_from_target(target, request->maps, mapping)
                               : NULL;
    struct module *found =
        header && header->build_id.size ? find_elsewhere(request, &header->build_id) : NULL;
    if (header && !header->build_id.size && runtime_has_build_id(header))
        found = find_by_content(request);
    if (found) {
        module_destroy(module);
        module = found;
    } else if (module && header) {
        module->problem = explain_missing(request, header, "so names may be missing");
    }
    if (!module && !request->is_unmapped && !is_shared_memory(mapping)) {
        request->bias = mapping->start - mapping->offset;
        module = module_create(mapping->path, NULL, request->catalog->options, &request->origin);
        module->problem = target->is_recorded
                              ? explain_missing(request, header, "so stacks are truncated there")
                              : NULL;
        /* With the file's own addresses, its frames can be named later. */
        if (header && image_bias(header, mapping, &request->bias))
            module->build_id = header->build_id;
    }
    image_destroy(header);
    if (module) {
        char program[PATH_MAX];
        target->ops->program_path(target, program);
        module->is_program = strcmp(program, mapping->path) == 0;
        module->device = mapping->device;
        module->inode = mapping->inode;
    }
    return module;
}

/* A file that could not be read is tried again each time, but its empty module is stored once. */
static struct module *keep(struct catalog *catalog, struct module *module)
{
    VEC_FOR (known, catalog->modules)
        if (!module->image && !(*known)->image && strcmp((*known)->path, module->path) == 0) {
            module_destroy(module);
            return *known;
        }
    VEC_PUSH(catalog->modules, module);
    module_set_identity(module, catalog->modules.count);
    return module;
}

static struct catalog_match answer(struct request request)
{
    struct catalog *catalog = request.catalog;
    const struct mapping *mapping = request.mapping;
    VEC_FOR (module, catalog->modules)
        if ((*module)->image && (*module)->inode == mapping->inode &&
            (*module)->device == mapping->device && fits(*module, &request))
            return (struct catalog_match){*module, request.bias, false};

    struct module *module = open_module(&request);
    return (struct catalog_match){module ? keep(catalog, module) : NULL, request.bias,
                                  request.is_unmapped};
}

struct catalog_match catalog_find(struct catalog *catalog, const struct target *target,
                                  const struct maps *maps, const struct mapping *mapping)
{
    if (!mapping->inode && strcmp(mapping->path, "[vdso]") != 0)
        return (struct catalog_match){0};
    return answer(
        (struct request){.catalog = catalog, .target = target, .maps = maps, .mapping = mapping});
}

struct catalog_match catalog_find_original(struct catalog *catalog, const struct target *target,
                                           const struct maps *maps, const struct mapping *copy)
{
    struct request request = {.catalog = catalog, .target = target, .maps = maps, .copy = copy};
    struct catalog_match match = {0};
    for (int side = -1; side <= 1 && !match.module && maps_may_be_copy(copy); side += 2) {
        request.mapping = maps_neighbour_file(maps, copy, side);
        if (request.mapping && maps_same_file(request.mapping, copy))
            break; /* it is part of a module whose file has been deleted */
        if (request.mapping)
            match = answer(request);
    }
    return match;
}

struct module *catalog_named(const struct catalog *catalog, const char *path, const char *identity)
{
    /* Two containers can have the same build at the same path, and only one its debug file. */
    struct module *found = NULL;
    VEC_FOR (module, catalog->modules)
        if (strcmp((*module)->identity, identity) == 0 && strcmp((*module)->path, path) == 0 &&
            (!found || !module_has_all_symbols(found)))
            found = *module;
    return found;
}

static struct image *open_if_built_as(const char *path, const struct build_id *id)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    struct image *image = fd < 0 ? NULL : image_open(fd);
    if (image && build_ids_equal(&image->build_id, id))
        return image;
    image_destroy(image);
    return NULL;
}

struct module *catalog_recall(struct catalog *catalog, const char *path, const char *build_id)
{
    struct module *module = catalog_named(catalog, path, build_id);
    struct build_id id;
    if (module || !build_id_parse(&id, build_id))
        return module;
    struct debug_search search = {.options = catalog->options, .root = AT_FDCWD, .path = path};
    struct image *image = debugfile_find_by_id(&search, &id, ".debug_info");
    if (!image)
        image = open_if_built_as(path, &id); /* which knows where else its debug file may be */
    if (!image)
        image = debugfile_find_by_id(&search, &id, ".symtab");
    if (!image && catalog->options->debuginfod)
        image = debuginfod_fetch(&id, FETCH_DEBUG_FILE);

    module = module_create(path, image, catalog->options,
                           &(struct file_origin){AT_FDCWD, geteuid(), getegid()});
    module->identity = xstrdup(build_id);
    search.path = module->path;
    module->search = search;
    VEC_PUSH(catalog->modules, module);
    return module;
}
