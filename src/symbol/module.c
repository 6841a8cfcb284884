#include "symbol/module.h"

#include "glibc/cancel.h"
#include "symbol/debuginfod.h"
#include "util/message.h"

#include <elfutils/libdwelf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The build id, or else the first page, which holds the headers and often the symbols' names. */
static void take_fingerprint(struct module *module)
{
    const struct image *image = module->image;
    const Elf64_Phdr *first = image_segment(image, PT_LOAD);
    size_t available;
    const unsigned char *bytes = image_at(image, image->build_id_address, &available);
    if (bytes && image->build_id.size && image->build_id_address >= sizeof(Elf64_Ehdr)) {
        module->fingerprint_address = image->build_id_address;
        module->fingerprint_size = MIN(available, image->build_id.size);
    } else if (first && !(first->p_flags & PF_W)) {
        module->fingerprint_address = first->p_vaddr + sizeof(Elf64_Ehdr);
        bytes = image_at(image, module->fingerprint_address, &available);
        module->fingerprint_size = MIN(available, 4096 - sizeof(Elf64_Ehdr));
    }
    if (bytes && module->fingerprint_size)
        module->fingerprint =
            memcpy(xmalloc(module->fingerprint_size), bytes, module->fingerprint_size);
}

struct module *module_create(const char *path, struct image *image,
                             const struct debug_options *options, const struct file_origin *origin)
{
    struct module *module = xmalloc(sizeof(*module));
    *module = (struct module){
        .path = xstrdup(path), .origin = *origin, .image = image, .runtime = runtime_of(image)};
    module->is_go = module->runtime->has_own_locks;
    module->search =
        (struct debug_search){.options = options, .root = origin->root, .path = module->path};
    if (image) {
        module->build_id = image->build_id;
        take_fingerprint(module);
    }
    return module;
}

void module_set_identity(struct module *module, size_t number)
{
    struct text identity = {0};
    if (module->build_id.size)
        build_id_format(&module->build_id, &identity);
    else
        text_printf(&identity, "#%zu", number);
    module->identity = identity.data;
}

void module_destroy(struct module *module)
{
    if (!module)
        return;
    dwarf_end(module->dwarf);
    dwarf_end(module->shared_dwarf);
    symtab_deinit(&module->symtab);
    debug_search_deinit(&module->search);
    image_destroy(module->shared);
    image_destroy(module->unpacked);
    image_destroy(module->debug);
    image_destroy(module->image);
    free(module->fingerprint);
    free(module->problem);
    free(module->server);
    free(module->identity);
    free(module->path);
    free(module);
}

void module_warn(struct module *module, const char *format, ...)
{
    if (module->warned)
        return;
    module->warned = true;
    char problem[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(problem, sizeof(problem), format, args);
    va_end(args);
    message_warn("%s: %s", module->path, problem);
}

bool module_is_mapped(const struct module *module, const struct target *target, uint64_t bias)
{
    return !module->fingerprint || !target_differs(target, module->fingerprint_address + bias,
                                                   module->fingerprint, module->fingerprint_size);
}

bool module_is_intact(const struct module *module)
{
    if (!module->fingerprint)
        return true;
    const struct image *image = module->image;
    size_t available;
    const unsigned char *bytes = image_at(image, module->fingerprint_address, &available);
    /* libelf rewrites the header of a section that it unpacks, and some linkers put the section
     * headers in the first page. Those bytes are not compared. */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image->bytes;
    size_t start = (size_t)(bytes - image->bytes);
    for (size_t i = 0; i < module->fingerprint_size; i++)
        if (bytes[i] != ((const unsigned char *)module->fingerprint)[i] &&
            start + i - header->e_shoff >= header->e_shnum * sizeof(Elf64_Shdr))
            return false;
    return true;
}

const struct image *module_debug_image(struct module *module)
{
    if (!module->searched && module->image) {
        module->searched = true;
        module->debug = debugfile_find(&module->search, module->image);
        if (!module->debug && module->search.corrupt)
            module_warn(module, "its debug file %s is truncated or corrupt; install it again",
                        module->search.corrupt);
    }
    return module->debug;
}

static void load_symbols(struct module *module)
{
    struct symtab *table = &module->symtab;
    module->has_symtab = true;
    int own = symtab_add_full(table, module->image);
    int other = own > 0 ? 0 : symtab_add_full(table, module_debug_image(module));
    module->has_debug_symtab = own <= 0;
    if (own > 0 || other > 0)
        return;

    if (own < 0 || other < 0 || module->image->damaged)
        module_warn(module, "%s is truncated or corrupt, so some frames are shown as offsets",
                    other < 0 ? "its debug file" : "the file");
    symtab_add_dynamic(table, module->image);
    if (module->runtime->add_symbols)
        module->runtime->add_symbols(table, module->image);
    if (!module->unpacked)
        module->unpacked = debugfile_unpack(module->image);
    symtab_add_full(table, module->unpacked);
}

const struct symtab *module_symbols(struct module *module)
{
    if (!module->has_symtab)
        load_symbols(module);
    /* strip -x leaves a table, but without the static functions. */
    if (!module->has_debug_symtab)
        symtab_add_full(&module->symtab, module_debug_image(module));
    module->has_debug_symtab = true;
    symtab_sort(&module->symtab);
    return &module->symtab;
}

const struct symbol *module_symbol(struct module *module, uint64_t address, uint64_t function)
{
    if (!module->image)
        return NULL;
    if (!module->has_symtab)
        load_symbols(module);
    const struct symbol *symbol = symtab_find(&module->symtab, address, function);
    if (symbol || module->has_debug_symtab)
        return symbol;
    module_symbols(module);
    return symtab_find(&module->symtab, address, function);
}

const char *module_recognize(const struct module *module, uint64_t function)
{
    /* To decode every nameless function of a large server would take too long. */
    const char *file = basename(module->path);
    bool may_hold_libc = starts_with(file, "libc.") || starts_with(file, "libc-") ||
                         (module->is_program && !image_segment(module->image, PT_INTERP));
    return may_hold_libc ? glibc_cancel_helper_at(module->image, function) : NULL;
}

bool module_has_all_symbols(struct module *module)
{
    return image_section(module->image, ".symtab") ||
           image_section(module_debug_image(module), ".symtab");
}

/* Left to itself, libdw would open whatever path the file names, on the host, and unchecked. */
static bool attach_shared_dwarf(struct module *module, const struct image *owner)
{
    const char *name;
    const void *bytes;
    struct build_id id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(module->dwarf, &name, &bytes);
    if (size <= 0 || (size_t)size > sizeof(id.bytes))
        return size == 0;
    id.size = (size_t)size;
    memcpy(id.bytes, bytes, id.size);

    /* A module that was recalled from a store can have its debug file as its image. */
    bool beside_debug_file = module->search.found && (owner == module->debug || !module->inode);
    CLEANUP(debug_search_deinit)
    struct debug_search search = {.options = module->search.options,
                                  .root = module->origin.root,
                                  .path = beside_debug_file ? module->search.found : module->path};
    module->shared = debugfile_find_shared(&search, name, &id);
    if (!module->shared && module->may_download)
        module->shared = debuginfod_fetch(&id, FETCH_DEBUG_FILE);
    if (module->shared)
        module->shared_dwarf = dwarf_begin_elf(module->shared->elf, DWARF_C_READ, NULL);
    if (module->shared_dwarf)
        dwarf_setalt(module->dwarf, module->shared_dwarf);
    else
        module_warn(module,
                    "no lines, as the dwz file %s is missing; name its folder with "
                    "--debug-dir",
                    name);
    return module->shared_dwarf != NULL;
}

Dwarf *module_dwarf(struct module *module)
{
    if (module->tried_dwarf)
        return module->dwarf;
    module->tried_dwarf = true;

    const struct image *owner = module->image;
    if (!image_section(owner, ".debug_info") &&
        image_section(module_debug_image(module), ".debug_info"))
        owner = module->debug;
    if (!image_section(owner, ".debug_info") && !image_section(owner, ".debug_frame"))
        return NULL;
    module->dwarf_owner = owner;
    module->dwarf = dwarf_begin_elf(owner->elf, DWARF_C_READ, NULL);
    if (!module->dwarf) {
        module_warn(module, "its debug information cannot be read: %s", dwarf_errmsg(-1));
    } else if (!attach_shared_dwarf(module, owner)) {
        dwarf_end(module->dwarf);
        module->dwarf = NULL;
    }
    return module->dwarf;
}

Dwarf_CFI *module_debug_frame(struct module *module)
{
    bool present = image_section(module->image, ".debug_frame") ||
                   image_section(module_debug_image(module), ".debug_frame");
    return present ? dwarf_getcfi(module_dwarf(module)) : NULL;
}

void module_download(struct module *module)
{
    if (!module->search.options->debuginfod || !module->image || module->may_download)
        return;
    module->may_download = true;
    module->tried_dwarf = module->dwarf != NULL;
    if (image_section(module->image, ".debug_info") || module_debug_image(module))
        return;
    module->debug = debuginfod_fetch(&module->image->build_id, FETCH_DEBUG_FILE);
    symtab_deinit(&module->symtab);
    module->has_symtab = false;
}
