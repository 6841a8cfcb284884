#include "sample/program.h"

#include <stdio.h>

void program_identify(struct program *program, struct space *space)
{
    char path[PATH_MAX];
    if (program->generation == space->generation)
        return;
    space->target->ops->program_path(space->target, path);
    const struct code *code = space_program_code(space, path);
    /* A process that is ending, or in an exec, has a program that its map does not show. */
    if (!*path || (!code && *program->name))
        return;
    *program = (struct program){.generation = space->generation};
    snprintf(program->name, sizeof(program->name), "%s", basename(path));
    if (code && code->module)
        program->build_id = code->module->build_id;
}

void program_describe_run(const struct program *program, struct profile *profile)
{
    AUTO_FREE struct text id = {0};
    build_id_format(&program->build_id, &id);
    profile->runs.items[0].executable = profile_add_clean(profile, program->name);
    profile->runs.items[0].build_id = profile_add_string(profile, id.data);
}
