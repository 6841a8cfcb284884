#include "sample/program.h"

#include <stdio.h>

void program_identify(struct program *program, struct space *space)
{
    char path[PATH_MAX];
    if (program->generation == space->generation)
        return;
    space->target->ops->program_path(space->target, path);
    struct program found = {.generation = space->generation};
    bool is_mapped = false;
    VEC_FOR (code, space->code)
        if (*path && !found.build_id.size && strcmp(code->mapping->path, path) == 0) {
            is_mapped = true;
            if (space_code(space, code->start) && code->module)
                found.build_id = code->module->build_id;
        }
    /* A process that is ending, or in an exec, has a program that its map does not show. */
    if (!*path || (!is_mapped && *program->name))
        return;
    snprintf(found.name, sizeof(found.name), "%s", basename(path));
    *program = found;
}

void program_describe_run(const struct program *program, struct profile *profile)
{
    AUTO_FREE struct text id = {0};
    build_id_format(&program->build_id, &id);
    profile->runs.items[0].executable = profile_add_clean(profile, program->name);
    profile->runs.items[0].build_id = profile_add_string(profile, id.data);
}
