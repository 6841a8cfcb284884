/* The shell's commands that write the samples, through the view. */
#include "cli/shell/verbs.h"

#include "cli/render.h"
#include "cli/save.h"
#include "cli/search.h"
#include "profile/graph.h"
#include "util/message.h"
#include "util/parse.h"
#include "write/one_function.h"

#include <stdlib.h>

enum { TOP_ROWS = 20, MOST_INSPECTED = 20 };

/* The options, with this as their one output. */
static const struct options *aim(struct session *session, const char *path,
                                 const struct format *format)
{
    session->options.outputs.items[0] = (struct output){path, format};
    return &session->options;
}

/* The same, for the command's own page. */
static const struct options *aim_at_page(struct session *session, const char *format)
{
    return aim(session, NULL, format_named(format));
}

static bool can_show(const struct session *session)
{
    if (!session_samples(session))
        return false;
    bool one = session->is_loaded && session->sources.count == 1;
    return render_can_show(&session->options, one ? session->sources.items[0].name : "a source",
                           session->profile, 0);
}

bool verb_show(struct session *session, const struct request *request)
{
    const char *name = request->verb->name;
    bool is_top = strcmp(name, "top") == 0;
    uint64_t rows = is_top ? TOP_ROWS : 0;
    if (request->words.count && parse_count(request->words.items[0], UINT32_MAX, &rows)) {
        message_error("%s takes a number of rows, not '%.40s'", name, request->words.items[0]);
        return false;
    }
    session->out.most_rows = rows;
    const struct options *options = aim_at_page(session, is_top                        ? "functions"
                                                         : strcmp(name, "stacks") == 0 ? "text"
                                                                                       : name);
    return can_show(session) && render(options, session->profile, &session->out);
}

bool verb_runs(struct session *session, const struct request *request)
{
    (void)request;
    session->out.profile = session_samples(session);
    return session->profile &&
           render_table(aim_at_page(session, "text"), write_runs, &session->out);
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

bool verb_inspect(struct session *session, const struct request *request)
{
    bool lists = strcmp(request->verb->name, "list") == 0;
    struct view view = aim_at_page(session, "text")->view;
    view.lines |= lists;
    AUTO_PROFILE struct profile *viewed =
        can_show(session) ? render_view(&view, session->profile, SHAPE_FUNCTIONS) : NULL;
    if (!viewed)
        return false;
    AUTO_FREE name_list names = {0};
    find_functions(viewed, request->text, &names);
    if (!names.count || names.count > MOST_INSPECTED) {
        if (names.count)
            message_error("%zu functions match, such as %s; name one", names.count, names.items[0]);
        else
            message_error("no function matches '%.200s'; search finds names", request->text);
        return false;
    }

    AUTO_PROFILE struct profile *by_line =
        lists ? view_apply(&view, session->profile, SHAPE_STACKS) : NULL;
    session->out.profile = lists ? by_line : viewed;
    bool shown = false;
    VEC_FOR (name, names) {
        if (lists)
            shown |= write_listing(&session->out, *name);
        else
            write_calls(&session->out, *name, strcmp(request->verb->name, "callers") == 0);
    }
    if (lists && !shown)
        message_error("no source lines are known for %s; that takes debug information",
                      names.items[0]);
    return shown || !lists;
}

bool verb_diff(struct session *session, const struct request *request)
{
    (void)request;
    if (!session->mark) {
        message_error("there is no mark; type mark, then sample or load again");
        return false;
    }
    const struct options *options = aim_at_page(session, "text");
    return can_show(session) && render_can_show(options, "the mark", session->mark, 0) &&
           render_difference(options, (const struct profile *[]){session->mark, session->profile},
                             (const char *[]){"the mark", "now"}, &session->out) == EXIT_SUCCESS;
}

bool verb_search(struct session *session, const struct request *request)
{
    return session_samples(session) &&
           search_show(aim_at_page(session, "text"), session->profile,
                       (char **)request->words.items, request->words.count, session->out);
}

bool verb_save(struct session *session, const struct request *request)
{
    const char *path = request->words.items[0];
    const struct format *format =
        request->words.count > 1 ? format_named(request->words.items[1]) : format_of_path(path);
    if (!format && request->words.count > 1) {
        message_error("unknown format '%.40s'; pmp report --help lists them",
                      request->words.items[1]);
        return false;
    }
    format = format ? format : formats;
    if (format->is_store && strcmp(path, "-") == 0) {
        message_error("a store cannot go to standard output; name a file");
        return false;
    }
    const struct options *options = aim(session, path, format);
    const struct view *view = &options->view;
    if (format->is_store &&
        (view->focus || view->ignore || view->root || view->states || view->depth))
        message_warn("a store gets whole stacks: of the filters, only thread applies");
    session->options.store_timeline = format->is_store && !session->is_loaded;
    if (format->is_store)
        return session_samples(session) && save_sources(options, &session->sources, path);
    return can_show(session) && render_check(options) && render(options, session->profile, NULL);
}
