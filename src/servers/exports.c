#include "servers/exports.h"

#include "arch/cpu.h"
#include "arch/evaluate.h"
#include "elf/dynamic.h"
#include "servers/server.h"

uint64_t export_address(const struct image *image, const char *name)
{
    return dynamic_find(image, name).st_value;
}

uint64_t export_class(const struct image *image, const char *table)
{
    uint64_t address = export_address(image, table);
    return address ? address + 2UL * CPU_WORD : 0; /* past the offset to the top, and the type */
}

int64_t export_thread_local(const struct image *image, const char *name)
{
    Elf64_Sym symbol = dynamic_find(image, name);
    const Elf64_Phdr *segment = image_segment(image, PT_TLS);
    if (!segment || ELF64_ST_TYPE(symbol.st_info) != STT_TLS)
        return 0;
    return (int64_t)((uint64_t)cpu_thread_locals_offset(segment->p_memsz, segment->p_align) +
                     symbol.st_value);
}

struct accessor export_accessor(const struct image *image, const char *name)
{
    struct accessor accessor = {0};
    Elf64_Sym symbol = dynamic_find(image, name);
    size_t size;
    const unsigned char *code = image_at(image, symbol.st_value, &size);
    if (code && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
        cpu_read_accessor(code, MIN(size, symbol.st_size), symbol.st_value, &accessor);
    return accessor;
}

int64_t origin_offset(const struct origin *origin, unsigned root)
{
    return origin->root == root && !origin->loads ? origin->offsets[0] : 0;
}

int64_t export_only_field(const struct image *image, const char *name, unsigned root, unsigned size)
{
    struct accessor accessor = export_accessor(image, name);
    return accessor.count == 1 && accessor.fields[0].size == size
               ? origin_offset(&accessor.fields[0].address, root)
               : 0;
}

const char *frame_symbol(const struct walk_frame *frame)
{
    struct module *module = frame->code->module;
    const struct symbol *symbol =
        module ? module_symbol(module, frame->address - frame->code->bias, frame->function) : NULL;
    return symbol ? symbol->name : "";
}

static const unsigned char *code_at(const void *arg, uint64_t address, size_t *size)
{
    const struct server *server = arg;
    return image_at(server->program->image, address - server->bias, size);
}

static bool read_data(const void *arg, uint64_t address, void *buffer, size_t size)
{
    return target_read(((const struct server *)arg)->target, address, buffer, size) ==
           (ssize_t)size;
}

bool export_evaluate(const struct server *server, uint64_t function, uint64_t first,
                     uint64_t second, uint64_t *result)
{
    struct evaluation evaluation = {.code_at = code_at, .read = read_data, .arg = server};
    return function &&
           evaluate(&evaluation, function + server->bias, (uint64_t[]){first, second}, result);
}
