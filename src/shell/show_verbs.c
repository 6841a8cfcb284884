/* The shell's commands that write the samples, through the view. */
#include "shell/verb.h"

#include "history/merge.h"
#include "history/search.h"
#include "output/outputs.h"
#include "output/requirements.h"
#include "shell/redirection.h"
#include "util/message.h"
#include "util/parse.h"
#include "write/one_function.h"
#include "write/writers.h"

#include <limits.h>
#include <stdlib.h>

/* Both keep an answer to about one screen: the rows of `top`, and the functions of `callers`. */
enum { TOP_ROWS = 20, MOST_INSPECTED = 20 };

/* Makes this the shell's only output, and returns the outputs. */
static const struct outputs *use_output(struct shell *shell, const char *path,
                                        const struct format *format)
{
    shell->options.outputs.list.items[0] = (struct output){path, format};
    return &shell->options.outputs;
}

/* The same, for writing to shell->out. */
static const struct outputs *use_screen(struct shell *shell, const char *format)
{
    return use_output(shell, NULL, format_named(format));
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
    const struct outputs *outputs = use_screen(shell, is_top                        ? "functions"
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
    struct outputs outputs = *use_screen(shell, "bt");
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
    /* Ids override the filters, which often hide the very thread that holds a lock, as it is idle.
     */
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
           outputs_write_table(use_screen(shell, "text"), write_runs, &shell->out, error);
}

/* Leaves only the function of that name in the graph; or else all that match it as a pattern. */
static void keep_functions(struct graph *graph, const struct profile *profile, const char *wanted)
{
    regex_t pattern;
    bool is_pattern = regcomp(&pattern, wanted, REG_EXTENDED | REG_NOSUB) == 0;
    size_t kept = 0;
    VEC_FOR (function, graph->functions) {
        const char *name = profile_frame_name(profile, function->frame);
        if (strcmp(name, wanted) == 0) {
            graph->functions.items[0] = *function;
            kept = 1;
            break;
        }
        if (is_pattern && regexec(&pattern, name, 0, NULL, 0) == 0)
            graph->functions.items[kept++] = *function;
    }
    graph->functions.count = kept;
    if (is_pattern)
        regfree(&pattern);
}

bool verb_inspect(struct shell *shell, const struct request *request, struct error *error)
{
    bool lists = strcmp(request->verb->name, "list") == 0;
    struct view view = use_screen(shell, "text")->view;
    view.lines |= lists;
    AUTO_PROFILE struct profile *viewed =
        can_show(shell, error) ? outputs_apply_view(&view, shell->profile, SHAPE_FUNCTIONS, error)
                               : NULL;
    if (!viewed)
        return false;
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, viewed, 0);
    keep_functions(&graph, viewed, request->text);
    if (!graph.functions.count)
        return fail(
            error,
            "no function matches '%.200s'; search finds names, and reset lifts any view that hides it",
            request->text);
    const char *first = profile_frame_name(viewed, graph.functions.items[0].frame);
    if (graph.functions.count > MOST_INSPECTED)
        return fail(error, "%zu functions match, such as %s; name one", graph.functions.count,
                    first);

    if (!lists) {
        shell->out.profile = viewed;
        graph_add_calls(&graph, viewed, 0);
        VEC_FOR (function, graph.functions)
            write_calls(&shell->out, &graph, function, strcmp(request->verb->name, "callers") == 0);
        return true;
    }
    AUTO_PROFILE struct profile *by_line = view_apply(&view, shell->profile, SHAPE_STACKS);
    CLEANUP(graph_deinit) struct graph lines;
    graph_init(&lines, by_line, 0);
    shell->out.profile = by_line;
    bool shown = false;
    VEC_FOR (function, graph.functions)
        shown |= write_listing(&shell->out, &lines, profile_frame_name(viewed, function->frame));
    return shown ||
           fail(error, "no source lines are known for %s; that takes debug information", first);
}

bool verb_diff(struct shell *shell, const struct request *request, struct error *error)
{
    (void)request;
    if (!shell->mark)
        return fail(error, "there is no mark; type mark, then sample or load again");
    const struct outputs *outputs = use_screen(shell, "text");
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
           search_profile(use_screen(shell, "text"), shell->profile, request->words.items,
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
    const struct outputs *outputs = use_output(shell, path, format);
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
               outputs_write(use_output(shell, NULL, format), shell->profile, &shell->out, error);
    return can_show(shell, error) && redirection_spares_inputs(shell, path, error) &&
           outputs_check(outputs, error) && outputs_write(outputs, shell->profile, NULL, error);
}

bool verb_sql(struct shell *shell, const struct request *request, struct error *error)
{
    struct input_settings inputs = options_inputs(&shell->options);
    if (!shell_samples(shell, error))
        return false;
    if (merge_and_query(&shell->sources, &inputs, request->text, &shell->out, error))
        return true;
    if (!shell->is_redirected && strstr(request->text, " | "))
        fail(error, "to send a query's output to a command, end the query with ; before the |");
    return false;
}
