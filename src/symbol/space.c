#include "symbol/space.h"

#include "elf/dynamic.h"
#include "symbol/perfmap.h"

#include <stdlib.h>

int space_init(struct space *space, struct catalog *catalog, struct target *target)
{
    *space = (struct space){.target = target, .catalog = catalog};
    return space_reset(space);
}

void space_deinit(struct space *space)
{
    maps_deinit(&space->maps);
    perfmap_destroy(space->perfmap);
    free(space->code.items);
}

static bool same_mapping(const struct mapping *a, const struct mapping *b)
{
    return a->start == b->start && a->end == b->end && a->offset == b->offset &&
           a->inode == b->inode && a->device == b->device;
}

int space_refresh(struct space *space)
{
    struct maps maps = {0};
    int error = space->target->ops->read_maps(space->target, &maps);
    if (error) {
        maps_deinit(&maps);
        return error;
    }

    __typeof__(space->code) fresh = {0};
    size_t kept = 0;
    VEC_FOR (mapping, maps.list) {
        if (!mapping->executable)
            continue;
        struct code code = {.start = mapping->start, .end = mapping->end};
        size_t below = VEC_COUNT_UP_TO(space->code, mapping->start);
        if (below && same_mapping(space->code.items[below - 1].mapping, mapping)) {
            /* A file that could not be read gets another try. */
            const struct code *old = &space->code.items[below - 1];
            if (!old->module || old->module->image)
                code = *old;
            kept++;
        }
        code.mapping = mapping;
        VEC_PUSH(fresh, code);
    }
    if (kept != fresh.count || kept != space->code.count)
        space->generation++;
    free(space->code.items);
    maps_deinit(&space->maps);
    space->code = fresh;
    space->maps = maps;
    space->map_round = space->round;
    return 0;
}

int space_reset(struct space *space)
{
    space->code.count = 0;
    space->generation++;
    bool is_first = !space->resets++;
    /* The map comes second: if an exec falls between the two, it is then noticed. */
    int error = space->target->ops->attach(space->target);
    if (is_first || error || space->target->is_new_program)
        space->first_generation = space->generation;
    if (!error)
        error = space_refresh(space);
    space->needs_reset = error != 0;
    space->needs_refresh = false;
    return error;
}

int space_begin_round(struct space *space)
{
    memset(&space->done, 0, sizeof(space->done));
    space->round++;
    if (space->needs_reset)
        return space_reset(space);
    if (space->needs_refresh || !space->target->sees_exec)
        space_refresh(space);
    space->needs_refresh = false;
    return 0;
}

bool space_still_maps(struct space *space, struct code *code, uint64_t address)
{
    const struct target *target = space->target;
    if (code->last_round == space->round || space->map_round == space->round)
        return true;
    code->last_round = space->round;
    if (code->mapping->inode)
        return !target->ops->has_unmapped(target, code->mapping);
    return !target->ops->has_file_at || !target->ops->has_file_at(target, address);
}

bool space_lacks_memory(const struct space *space, uint64_t address)
{
    const struct mapping *mapping = maps_find(&space->maps, address);
    char byte;
    return (!mapping || !mapping->readable) && target_read(space->target, address, &byte, 1) == 1;
}

bool space_is_due_refresh(const struct space *space)
{
    enum { MAPPINGS_PER_ROUND = 256 };
    return space->round - space->map_round >= space->maps.list.count / MAPPINGS_PER_ROUND;
}

static void check_code(const struct space *space, struct space_check *check, struct code *code)
{
    if (!code->module || code->pinned || code->last_check == space->checks || check->changed)
        return;
    code->last_check = space->checks;
    check->changed = !module_is_mapped(code->module, space->target, code->bias);
}

bool space_check_all(struct space *space, struct space_check *check)
{
    enum { FEW = 4 }; /* each takes a system call; for more, a scan of the copy is quicker */
    *check = (struct space_check){.resolved = space->resolved};
    space->checks++;
    size_t unpinned = 0;
    VEC_FOR (code, space->code)
        unpinned += code->module && !code->pinned;
    if (unpinned > 0 && unpinned <= FEW)
        VEC_FOR (code, space->code)
            check_code(space, check, code);
    return unpinned <= FEW;
}

void space_check_words(struct space *space, struct space_check *check, const void *words,
                       size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)words + at, sizeof(word));
        word = space_unsigned(space, word);
        size_t below = word > UINT16_MAX ? VEC_COUNT_UP_TO(space->code, word) : 0;
        if (below && word <= space->code.items[below - 1].end)
            check_code(space, check, &space->code.items[below - 1]);
    }
}

void space_try_to_pin(struct space *space, struct code *code, bool holds_root)
{
    const struct module *module = code->module;
    /* Code that cannot be compared with memory counts as pinned. */
    code->pinned = !module->fingerprint || !space->target->can_read_memory ||
                   maps_is_excerpt(&space->maps, code->mapping);
    if (code->pinned || !space->target->sees_exec)
        return;
    code->pinned = holds_root || module->is_program || !module->inode;
    VEC_FOR (other, space->code)
        if (!code->pinned && other->pinned && other->module->image)
            code->pinned = dynamic_needs(other->module->image, module->image);
}

struct code *space_code(struct space *space, uint64_t address)
{
    size_t below = VEC_COUNT_UP_TO(space->code, address);
    if (!below || address >= space->code.items[below - 1].end)
        return NULL;
    struct code *code = &space->code.items[below - 1];
    if (!code->resolved) {
        struct catalog_match match =
            catalog_find_original(space->catalog, space->target, &space->maps, code->mapping);
        if (!match.module)
            match = catalog_find(space->catalog, space->target, &space->maps, code->mapping);
        if (match.is_unmapped)
            return NULL;
        code->module = match.module;
        code->bias = match.bias;
        code->resolved = ++space->resolved;
        if (code->module)
            space_try_to_pin(space, code, false);
    }
    return code;
}

size_t space_read_code(const struct space *space, const struct code *code, uint64_t address,
                       void *buffer, size_t size)
{
    if (code->module && code->module->image) {
        size_t available;
        const void *bytes = image_at(code->module->image, address - code->bias, &available);
        size = MIN(size, available);
        if (bytes)
            memcpy(buffer, bytes, size);
        return size;
    }
    if (address < code->start || address >= code->end)
        return 0;
    ssize_t length = target_read(space->target, address, buffer, MIN(size, code->end - address));
    return (size_t)MAX(length, 0);
}

const char *space_jit_name(struct space *space, uint64_t address)
{
    if (!space->perfmap)
        space->perfmap = perfmap_create();
    if (!space->done.perfmap_read) {
        AUTO_CLOSE int fd = space->target->ops->open_perf_map(space->target);
        perfmap_update(space->perfmap, fd);
    }
    space->done.perfmap_read = true;
    return perfmap_find(space->perfmap, address);
}

struct code *space_program_code(struct space *space, const char *path)
{
    VEC_FOR (code, space->code)
        if (*path && strcmp(code->mapping->path, path) == 0)
            return space_code(space, code->start);
    return NULL;
}
