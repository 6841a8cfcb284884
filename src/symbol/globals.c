#include "symbol/globals.h"

#include "elf/dynamic.h"
#include "symbol/names.h"

#include <inttypes.h>

static bool holds(const struct image *image, uint64_t address)
{
    VEC_FOR (segment, image->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

struct global global_locate(struct space *space, uint64_t address)
{
    /* Data follows its module's code; zeroed data does so in a mapping that names no file. */
    size_t below = VEC_COUNT_UP_TO(space->code, address);
    const struct code *code = below ? space_code(space, space->code.items[below - 1].start) : NULL;
    if (!code || !code->module || !code->module->image ||
        !holds(code->module->image, address - code->bias))
        return (struct global){0};
    return (struct global){code->module, address - code->bias};
}

static bool search(const Elf_Data *entries, const Elf_Data *strings, uint64_t address,
                   uint64_t whole, struct text *name)
{
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= entries->d_size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym entry;
        memcpy(&entry, (const char *)entries->d_buf + at, sizeof(entry));
        if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF ||
            address - entry.st_value >= entry.st_size || entry.st_name >= strings->d_size)
            continue;
        const char *raw = (const char *)strings->d_buf + entry.st_name;
        if (!*raw || !memchr(raw, '\0', strings->d_size - entry.st_name))
            continue;
        name_short(raw, name);
        if (address != entry.st_value && entry.st_size > whole)
            text_printf(name, "+0x%" PRIx64, address - entry.st_value);
        return true;
    }
    return false;
}

void global_name(const struct global *global, uint64_t whole, struct text *name)
{
    struct module *module = global->module;
    Elf_Data entries, strings;
    if (!(symtab_sections(module->image, &entries, &strings) > 0 ||
          symtab_sections(module_debug_image(module), &entries, &strings) > 0 ||
          dynamic_symbols(module->image, &entries, &strings)) ||
        !search(&entries, &strings, global->address, whole, name))
        text_printf(name, "%s+0x%" PRIx64, basename(module->path), global->address);
}
