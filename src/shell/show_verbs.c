/* The shell's commands that write the samples, through the view. */
#include "shell/verb.h"

#include "job/merge.h"
#include "job/outputs.h"
#include "job/query.h"
#include "job/requirements.h"
#include "job/search.h"
#include "profile/graph.h"
#include "util/message.h"
#include "util/parse.h"
#include "write/one_function.h"
#include "write/writers.h"

#include <limits.h>
#include <stdlib.h>

enum { TOP_ROWS = 20, MOST_INSPECTED = 20 };

/* The outputs, with this as the only one. */
static const struct outputs *aim(struct shell *shell, const char *path, const struct format *format)
{
    shell->options.outputs.list.items[0] = (struct output){path, format};
    return &shell->options.outputs;
}

/* The same, for the command's own printout. */
static const struct outputs *aim_at_screen(struct shell *shell, const char *format)
{
    return aim(shell, NULL, format_named(format));
}

static bool can_show(const struct shell *shell, struct error *error)
{
    if (!shell_samples(shell, error))
        return false;
    bool one = shell->is_loaded && shell->sources.count == 1;
    return requirements_met(&shell->options.outputs,
                            one ? shell->sources.items[0].name : "a source", shell->profile, 0,
                            shell->profile->runs.count, error);
}

bool verb_show(struct shell *shell, const struct request *request, struct error *error)
{
    const char *name = request->verb->name;
    bool is_top = strcmp(name, "top") == 0;
    uint64_t rows = is_top ? TOP_ROWS : 0;
    if (request->words.count && parse_count(request->words.items[0], UINT32_MAX, &rows))
        return fail(error, "%s takes a number of rows, not '%.40s'", name, request->words.items[0]);
    shell->out.most_rows = rows;
    const struct outputs *outputs = aim_at_screen(shell, is_top                        ? "functions"
                                                         : strcmp(name, "stacks") == 0 ? "text"
                                                                                       : name);
    return can_show(shell, error) && outputs_write(outputs, shell->profile, &shell->out, error);
}

static bool has_thread(const struct profile *profile, pid_t tid)
{
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_tally(profile, id)->context.tid == tid)
            return true;
    return false;
}

bool verb_bt(struct shell *shell, const struct request *request, struct error *error)
{
    struct outputs outputs = *aim_at_screen(shell, "bt");
    if (!can_show(shell, error))
        return false;
    AUTO_FREE pid_list tids = {0};
    VEC_FOR (word, request->words) {
        uint64_t tid;
        if (parse_count(*word, INT_MAX, &tid) || !tid)
            return fail(error, "bt takes the ids of threads, not '%.40s'", *word);
        if (!has_thread(shell->profile, (pid_t)tid))
            return fail(error, "no sample is of thread %s; threads lists them", *word);
        VEC_PUSH(tids, (pid_t)tid);
    }
    /* The thread to blame is often one that the filters hide, as it is idle. */
    struct view *view = &outputs.view;
    if (tids.count) {
        view->thread = view->focus = view->ignore = view->root = NULL;
        view->states = view->activities = 0;
        view->tids = tids.items;
        view->tid_count = tids.count;
    }
    return outputs_write(&outputs, shell->profile, &shell->out, error);
}

bool verb_runs(struct shell *shell, const struct request *request, struct error *error)
{
    (void)request;
    shell->out.profile = shell_samples(shell, error);
    return shell->profile &&
           outputs_write_table(aim_at_screen(shell, "text"), write_runs, &shell->out, error);
}

/* The function of that name; or else all that match it as a pattern, the largest first. */
static void find_functions(const struct profile *profile, const char *wanted, name_list *names)
{
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, profile, 0);
    regex_t pattern;
    bool is_pattern = regcomp(&pattern, wanted, REG_EXTENDED | REG_NOSUB) == 0;
    VEC_FOR (function, graph.functions) {
        const char *name = profile_frame_name(profile, function->frame);
        bool is_exact = strcmp(name, wanted) == 0;
        if (is_exact)
            names->count = 0;
        if (is_exact || (is_pattern && regexec(&pattern, name, 0, NULL, 0) == 0))
            VEC_PUSH(*names, name);
        if (is_exact)
            break;
    }
    if (is_pattern)
        regfree(&pattern);
}

bool verb_inspect(struct shell *shell, const struct request *request, struct error *error)
{
    bool lists = strcmp(request->verb->name, "list") == 0;
    struct view view = aim_at_screen(shell, "text")->view;
    view.lines |= lists;
    AUTO_PROFILE struct profile *viewed =
        can_show(shell, error) ? outputs_apply_view(&view, shell->profile, SHAPE_FUNCTIONS, error)
                               : NULL;
    if (!viewed)
        return false;
    AUTO_FREE name_list names = {0};
    find_functions(viewed, request->text, &names);
    if (!names.count || names.count > MOST_INSPECTED) {
        if (names.count)
            fail(error, "%zu functions match, such as %s; name one", names.count, names.items[0]);
        else
            fail(
                error,
                "no function matches '%.200s'; search finds names, and reset lifts any view that hides it",
                request->text);
        return false;
    }

    AUTO_PROFILE struct profile *by_line =
        lists ? view_apply(&view, shell->profile, SHAPE_STACKS) : NULL;
    shell->out.profile = lists ? by_line : viewed;
    bool shown = false;
    VEC_FOR (name, names) {
        if (lists)
            shown |= write_listing(&shell->out, *name);
        else
            write_calls(&shell->out, *name, strcmp(request->verb->name, "callers") == 0);
    }
    if (lists && !shown)
        fail(error, "no source lines are known for %s; that takes debug information",
             names.items[0]);
    return shown || !lists;
}

bool verb_diff(struct shell *shell, const struct request *request, struct error *error)
{
    (void)request;
    if (!shell->mark)
        return fail(error, "there is no mark; type mark, then sample or load again");
    const struct outputs *outputs = aim_at_screen(shell, "text");
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    return can_show(shell, error) &&
           requirements_met(outputs, "the mark", shell->mark, 0, shell->mark->runs.count, error) &&
           outputs_write_difference(
               outputs, (const struct profile *[]){shell->mark, shell->profile},
               (const char *[]){"the mark", "now"}, &shell->out, &comparison, error);
}

bool verb_search(struct shell *shell, const struct request *request, struct error *error)
{
    return shell_samples(shell, error) &&
           search_write(aim_at_screen(shell, "text"), shell->profile, request->words.items,
                        request->words.count, shell->out, error);
}

bool verb_save(struct shell *shell, const struct request *request, struct error *error)
{
    const char *path = request->words.items[0];
    const struct format *format =
        request->words.count > 1 ? format_named(request->words.items[1]) : format_of_path(path);
    if (!format && request->words.count > 1)
        return fail(error, "unknown format '%.40s'; pmp report --help lists them",
                    request->words.items[1]);
    format = format ? format : formats;
    if (format->is_store && strcmp(path, "-") == 0)
        return fail(error, "a store cannot go to standard output; name a file");
    const struct outputs *outputs = aim(shell, path, format);
    const struct view *view = &outputs->view;
    struct input_settings inputs = options_inputs(&shell->options);
    if (format->is_store && (view->focus || view->ignore || view->root || view->states ||
                             view->activities || view->depth))
        message_warn("a store gets whole stacks: of the filters, only thread applies");
    shell->options.outputs.save.timeline = format->is_store && !shell->is_loaded;
    if (format->is_store)
        return shell_samples(shell, error) &&
               merge_into(path, &shell->sources, &inputs, outputs,
                          options_display(&shell->options).summary, error);
    if (shell->is_redirected)
        return can_show(shell, error) &&
               outputs_write(aim(shell, NULL, format), shell->profile, &shell->out, error);
    return can_show(shell, error) && outputs_check(outputs, error) &&
           outputs_write(outputs, shell->profile, NULL, error);
}

bool verb_sql(struct shell *shell, const struct request *request, struct error *error)
{
    struct input_settings inputs = options_inputs(&shell->options);
    if (!shell_samples(shell, error))
        return false;
    if (query_sources(&shell->sources, &inputs, request->text, &shell->out, error))
        return true;
    if (!shell->is_redirected && strstr(request->text, " | "))
        fail(error, "to send a query's output to a command, end the query with ; before the |");
    return false;
}
