#include "cli/report.h"

#include "cli/render.h"
#include "read/dump.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns false, having said so, if the options need something that the source does not record. */
static bool check_facts(const struct options *options, const char *name, const struct dump *dump)
{
    const struct view *view = &options->view;
    const struct {
        bool asked;
        unsigned fact;
        const char *option, *what;
    } needs[] = {
        {view->thread != NULL, FACT_NAMES, "--thread", "thread names"},
        {view->states != 0, FACT_STATES, "--state", "thread states"},
        {view_groups_by(view, BY_PROCESS), FACT_PIDS, "--by process", "process ids"},
        {view_groups_by(view, BY_THREAD), FACT_TIDS, "--by thread", "thread ids"},
        {view_groups_by(view, BY_NAME), FACT_NAMES, "--by name", "thread names"},
        {view_groups_by(view, BY_STATE), FACT_STATES, "--by state", "thread states"},
        {view_groups_by(view, BY_SYSCALL), FACT_CALLS, "--by syscall", "system calls"},
        {options->sample.timeline, FACT_ORDER, "the format bt", "each thread's own backtrace"},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].asked && (dump->lacks & needs[i].fact)) {
            message_error("%s needs %s, which %s (%s) does not have", needs[i].option,
                          needs[i].what, name, dump->format);
            return false;
        }
    if (view->source && !dump->has_lines)
        message_warn("-s needs files and lines, which %s (%s) does not have", name, dump->format);
    return true;
}

static bool read_source(const struct options *options, const char *path, struct profile *profile)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        message_error("cannot read %s: %s", name, strerror(errno));
        return false;
    }
    if (isatty(fd))
        message_note("Paste the stacks, then press Ctrl-D.");

    struct dump dump;
    uint64_t before = profile->samples;
    if (!dump_read(fd, name, profile, options->sample.keep_ids, &dump) ||
        !check_facts(options, name, &dump))
        return false;
    if (options->verbose)
        message_note("%s: %" PRIu64 " sample%s (%s)", name, profile->samples - before,
                     plural(profile->samples - before), dump.format);
    return true;
}

int report_run(struct options *options)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct profile *profile = profile_create(options->sample.timeline);
    bool good = render_check(options);
    VEC_FOR (source, options->sources)
        good = good && read_source(options, *source, profile);
    good = good && render(options, profile);
    profile_destroy(profile);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
