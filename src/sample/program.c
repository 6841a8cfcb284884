#include "sample/program.h"

#include <stdio.h>

void program_identify(struct program *program, struct space *space)
{
    char path[PATH_MAX];
    if (program->generation == space->generation)
        return;
    space->target->ops->program_path(space->target, path);
    if (!*path)
        return;
    *program = (struct program){.generation = space->generation};
    snprintf(program->name, sizeof(program->name), "%s", basename(path));
    VEC_FOR (code, space->code)
        if (!program->build_id.size && strcmp(code->mapping->path, path) == 0 &&
            space_code(space, code->start) && code->module)
            program->build_id = code->module->build_id;
}

void program_describe_run(const struct program *program, struct profile *profile)
{
    AUTO_FREE struct text id = {0};
    build_id_format(&program->build_id, &id);
    profile->runs.items[0].executable = profile_add_clean(profile, program->name);
    profile->runs.items[0].build_id = profile_add_string(profile, id.data);
}
