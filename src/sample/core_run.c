#include "sample/core_run.h"

#include "capture/core_capturer.h"
#include "capture/stack_copier.h"
#include "sample/profile_sink.h"
#include "sample/program.h"
#include "sample/round.h"
#include "sample/summary.h"
#include "target/core_file.h"
#include "util/clock.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A core has the time of its file, and says nothing of threads' names or of the scheduler. */
static void describe_run(struct profile *profile, const struct core *core)
{
    struct run *run = &profile->runs.items[0];
    struct stat info = {0};
    if (fstat(core->fd, &info) == 0 && info.st_mtime > 0 && info.st_mtime < INT32_MAX * INT64_C(4))
        run->started = info.st_mtime * (SECOND / MICROSECOND);
    /* A process dies once. But gcore's cores of one that hangs differ only in their files' times.
     */
    uint64_t moment =
        core->signal ? 0 : (uint64_t)info.st_mtim.tv_sec * SECOND + (uint64_t)info.st_mtim.tv_nsec;
    run->uid = (int64_t)(core->digest + moment);
    VEC_FOR (tick, profile->ticks)
        tick->time = run->started;
    run->settings = profile_add_string(profile, "core file");
    run->lacks |= FACT_NAMES | FACT_USAGE;
}

/* After a stack overflow, SP is a little below the stack. */
static size_t count_lacking_stacks(const struct core *core)
{
    size_t count = 0;
    VEC_FOR (thread, core->threads) {
        struct registers registers;
        char byte;
        cpu_from_ptrace(&thread->registers, &registers);
        count +=
            target_read(&core->target, registers.value[CPU_SP], &byte, 1) < 0 &&
            target_read(&core->target, registers.value[CPU_SP] + LARGEST_OVERFLOW, &byte, 1) < 0;
    }
    return count;
}

static void note_signal(const struct core *core, const char *name)
{
    static const char *const dumping[] = {
        [SIGQUIT] = "QUIT", [SIGILL] = "ILL", [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",
        [SIGBUS] = "BUS",   [SIGFPE] = "FPE", [SIGSEGV] = "SEGV", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS"};
    if ((size_t)core->signal < COUNT_OF(dumping) && dumping[core->signal])
        message_note("%s: ended by SIG%s in thread %d", name, dumping[core->signal],
                     core->threads.items[0].tid);
}

/* A module whose file is missing has had its warning. */
static void hint_at_symbols(const struct catalog *catalog, const struct profile *profile)
{
    struct text lines = {0};
    AUTO_FREE nameless_list list = naming_list_nameless(catalog, profile);
    VEC_FOR (nameless, list) {
        const struct module *module = catalog_named(catalog, nameless->path, nameless->build_id);
        if (module && !module->problem)
            summary_hint_at_symbols(nameless, &lines);
    }
    message_note_lines(&lines);
}

static struct profile *sample_core(struct core *core, const struct sample_settings *settings,
                                   bool hints)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {.options = &settings->debug};
    CLEANUP(core_capturer_deinit) struct core_capturer capturer;
    CLEANUP(profile_sink_deinit) struct profile_sink sink;
    CLEANUP(round_driver_deinit) struct round_driver driver;
    core_capturer_init(&capturer, core, &settings->capture, &catalog);
    profile_sink_init(&sink, settings);
    round_driver_init(&driver, settings, &capturer.capturer, sink.profile, &sink.sink);
    round_begin(&driver, true);
    round_collect(&driver);
    round_finish(&driver);

    /* A walk can end for want of a file, with no frame in it. */
    VEC_FOR (module, catalog.modules)
        if ((*module)->problem)
            module_warn(*module, "%s", (*module)->problem);

    struct program program = {0};
    program_identify(&program, &capturer.process.space);
    struct profile *profile = profile_sink_make_run(&sink, &catalog);
    program_describe_run(&program, profile);
    describe_run(profile, core);
    if (hints)
        hint_at_symbols(&catalog, profile);
    return profile;
}

struct profile *core_run_make(int fd, const char *name, const char *sysroot,
                              const struct sample_settings *settings, bool hints,
                              struct error *error)
{
    AUTO_CLOSE int root = sysroot ? open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC) : AT_FDCWD;
    if (sysroot && root < 0) {
        fail(error, "--sysroot %s: %s", sysroot, strerror(errno));
        return NULL;
    }
    CLEANUP(core_deinit) struct core core;
    if (!core_init(&core, fd, root, error))
        return NULL;
    note_signal(&core, name);
    struct profile *profile = sample_core(&core, settings, hints);
    size_t lacking = MIN(count_lacking_stacks(&core), (size_t)profile->runs.items[0].truncated);
    if (core.target.is_cut_off) {
        AUTO_FREE struct text why = {0};
        core_explain_cut(&core, &why);
        message_warn("%s: stacks may be truncated, as %s", name, why.data);
    } else if (lacking) {
        message_warn(
            "%s: it lacks the stacks of %zu of its %zu threads; check /proc/PID/coredump_filter, or have the kernel or a newer gcore write it",
            name, lacking, core.threads.count);
    }
    return profile;
}
