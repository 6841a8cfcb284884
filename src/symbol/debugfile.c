#include "symbol/debugfile.h"

#include "util/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

struct wanted {
    const struct build_id *id;
    const char *name;    /* or NULL */
    uint32_t crc;        /* which counts only if there is no build id */
    const char *section; /* one that it must have, or NULL */
};

void debug_search_deinit(struct debug_search *search)
{
    free(search->found);
    free(search->corrupt);
    free(search->mismatched);
    free(search->denied);
}

static void remember(char **slot, const char *path)
{
    if (!*slot)
        *slot = xstrdup(path);
}

/* Frees `path`. */
static struct image *try_file(struct debug_search *search, const struct wanted *wanted, int root,
                              char *path)
{
    AUTO_FREE char *owned = path;
    AUTO_CLOSE int fd = strcmp(path, search->path) == 0 ? -1 : file_open_regular(root, path);
    if (fd == -EACCES)
        remember(&search->denied, owned);
    if (fd < 0)
        return NULL;
    struct image *image = image_open(fd);
    if (!image || image->damaged || !image->elf) {
        remember(&search->corrupt, owned);
    } else if (wanted->id->size ? build_ids_equal(wanted->id, &image->build_id)
                                : crc32_z(0, image->bytes, image->size) == wanted->crc) {
        if (!wanted->section || image_section(image, wanted->section)) {
            remember(&search->found, owned);
            return image;
        }
    } else {
        remember(&search->mismatched, owned);
    }
    image_destroy(image);
    return NULL;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

static struct image *try_folder(struct debug_search *search, const struct wanted *wanted, int root,
                                const char *folder)
{
    struct image *image = NULL;
    if (wanted->id->size) {
        AUTO_FREE struct text id = {0};
        build_id_format(wanted->id, &id);
        image = try_file(search, wanted, root,
                         xasprintf("%s/.build-id/%.2s/%s.debug", folder, id.data, id.data + 2));
        if (!image && wanted->section) /* some distributions link the binary beside it */
            image = try_file(search, wanted, root,
                             xasprintf("%s/.build-id/%.2s/%s", folder, id.data, id.data + 2));
    }
    if (!image && wanted->name)
        image = try_file(search, wanted, root,
                         xasprintf("%s%.*s/%s", folder, folder_length(search->path), search->path,
                                   wanted->name));
    return image;
}

static struct image *try_folders(struct debug_search *search, const struct wanted *wanted)
{
    struct image *image = NULL;
    const char *own = basename(search->path);
    VEC_FOR (folder, search->options->folders) {
        if (!image) /* the user may have named the file itself */
            image = try_file(search, wanted, AT_FDCWD, xstrdup(*folder));
        if (!image)
            image = try_folder(search, wanted, AT_FDCWD, *folder);
        AUTO_FREE char *package = xasprintf("%s" SYSTEM_FOLDER, *folder); /* as dpkg -x leaves it */
        if (!image)
            image = try_folder(search, wanted, AT_FDCWD, package);
        if (!image && wanted->name)
            image = try_file(search, wanted, AT_FDCWD, xasprintf("%s/%s", *folder, wanted->name));
        if (!image && wanted->id->size)
            image = try_file(search, wanted, AT_FDCWD, xasprintf("%s/%s.debug", *folder, own));
        if (!image && wanted->id->size)
            image = try_file(search, wanted, AT_FDCWD, xasprintf("%s/%s", *folder, own));
    }
    if (!image)
        image = try_folder(search, wanted, search->root, SYSTEM_FOLDER);
    if (!image && search->root != AT_FDCWD)
        image = try_folder(search, &(struct wanted){.id = wanted->id, .section = wanted->section},
                           AT_FDCWD, SYSTEM_FOLDER);
    return image;
}

static struct image *try_beside(struct debug_search *search, const struct wanted *wanted,
                                const char *subfolder, const char *name)
{
    return try_file(
        search, wanted, search->root,
        xasprintf("%.*s/%s%s", folder_length(search->path), search->path, subfolder, name));
}

struct image *debugfile_find(struct debug_search *search, const struct image *image)
{
    struct wanted wanted = {.id = &image->build_id};
    const Elf_Data *link = image_section_data(image, ".gnu_debuglink");
    if (link && link->d_size >= 8) {
        size_t crc_at = link->d_size - sizeof(wanted.crc);
        if (memchr(link->d_buf, '\0', crc_at) && !strchr(link->d_buf, '/'))
            wanted.name = link->d_buf;
        memcpy(&wanted.crc, (const char *)link->d_buf + crc_at, sizeof(wanted.crc));
    }

    struct image *found = try_folders(search, &wanted);
    if (!found && wanted.name)
        found = try_beside(search, &wanted, "", wanted.name);
    if (!found && wanted.name)
        found = try_beside(search, &wanted, ".debug/", wanted.name);
    return found;
}

/* Without the module's own file, the name that it gives its debug file is not known. */
static struct image *try_any_name(struct debug_search *search, const struct wanted *wanted,
                                  const char *folder)
{
    enum { MOST_FILES = 1000 }; /* in case the user has named a huge folder */
    CLEANUP(debug_search_deinit)
    struct debug_search quiet = {.options = search->options, .path = ""};
    struct image *image = NULL;
    DIR *listing = opendir(folder);
    const struct dirent *entry;
    for (int i = 0; listing && !image && i < MOST_FILES && (entry = readdir(listing)); i++)
        image = try_file(&quiet, wanted, AT_FDCWD, xasprintf("%s/%s", folder, entry->d_name));
    if (listing)
        closedir(listing);
    if (image)
        remember(&search->found, quiet.found);
    else if (quiet.denied)
        remember(&search->denied, quiet.denied);
    return image;
}

struct image *debugfile_find_by_id(struct debug_search *search, const struct build_id *id,
                                   const char *section)
{
    struct wanted wanted = {.id = id, .name = basename(search->path), .section = section};
    struct image *found = try_folders(search, &wanted);
    VEC_FOR (folder, search->options->folders)
        if (!found)
            found = try_any_name(search, &wanted, *folder);
    return found;
}

struct image *debugfile_find_shared(struct debug_search *search, const char *name,
                                    const struct build_id *id)
{
    struct wanted wanted = {.id = id, .name = basename(name)};
    struct image *found = *name == '/' ? try_file(search, &wanted, search->root, xstrdup(name))
                                       : try_beside(search, &wanted, "", name);
    /* A debug package that was unpacked into a folder of the user's. */
    VEC_FOR (folder, search->options->folders)
        for (int whole = 0; whole < 2 && !found && starts_with(name, SYSTEM_FOLDER "/"); whole++)
            found =
                try_file(search, &wanted, AT_FDCWD,
                         xasprintf("%s%s", *folder, name + (whole ? 0 : strlen(SYSTEM_FOLDER))));
    return found ? found : try_folders(search, &wanted);
}

struct image *debugfile_unpack(const struct image *image)
{
    enum { LARGEST = 256 << 20 }; /* a few kilobytes of xz can unpack to gigabytes */
    const Elf_Data *packed = image_section_data(image, ".gnu_debugdata");
    for (size_t room = packed ? packed->d_size * 16 : 0; room && room <= LARGEST; room *= 4) {
        AUTO_FREE uint8_t *bytes = xmalloc(room);
        uint64_t memory_limit = LARGEST;
        size_t read = 0, written = 0;
        lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &read,
                                                    packed->d_size, bytes, &written, room);
        if (result != LZMA_BUF_ERROR)
            return result == LZMA_OK ? image_from_bytes(bytes, written) : NULL;
    }
    return NULL;
}
