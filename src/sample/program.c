#include "sample/program.h"

#include "target/procfs.h"
#include "target/task.h"

#include <sched.h>
#include <stdio.h>

enum { MOST_CPUS = 8192 };

/* One file can be several programs, by the links to it. The first word of the command line is the
 * name that it was started by if the kernel has that name too; for a script, the kernel has the
 * script's. */
static const char *name_as_started(const struct target *target, const char *path,
                                   char title[static PATH_MAX])
{
    char name[TASK_NAME_SIZE];
    if (target->is_recorded || procfs_read(name, sizeof(name), "%d/comm", target->pid) <= 1)
        return basename(path);
    target->ops->read_title(target, title, PATH_MAX);
    title[strcspn(title, " :")] = name[strcspn(name, "\n")] = '\0';
    return starts_with(basename(title), name) ? basename(title) : basename(path);
}

void program_identify(struct program *program, struct space *space)
{
    char path[PATH_MAX], title[PATH_MAX];
    if (program->generation == space->generation)
        return;
    space->target->ops->program_path(space->target, path);
    const struct code *code = space_program_code(space, path);
    /* A process that is ending, or in an exec, has a program that its map does not show. */
    if (!*path || (!code && *program->name))
        return;
    *program = (struct program){.generation = space->generation};
    snprintf(program->name, sizeof(program->name), "%.*s", NAME_MAX,
             name_as_started(space->target, path, title));
    if (code && code->module)
        program->build_id = code->module->build_id;
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
    if (!space->target->is_recorded &&
        sched_getaffinity(space->target->pid, sizeof(allowed), allowed) == 0)
        program->cpus = CPU_COUNT_S(sizeof(allowed), allowed);
}

void program_describe_run(const struct program *program, struct profile *profile)
{
    AUTO_FREE struct text id = {0};
    build_id_format(&program->build_id, &id);
    profile->runs.items[0].executable = profile_add_clean(profile, program->name);
    profile->runs.items[0].cpus = program->cpus;
    profile->runs.items[0].build_id = profile_add_string(profile, id.data);
}
