#include "write/format.h"

#include "util/file.h"
#include "write/writers.h"

const struct format formats[] = {
    {.name = "text",
     .extensions = {".txt"},
     .write = write_text,
     .write_difference = write_changes},
    {.name = "folded",
     .extensions = {".folded"},
     .write = write_folded,
     .write_difference = write_folded},
    {.name = "tree",
     .write = write_tree,
     .shape = SHAPE_TREE,
     .hides_small = true,
     .inverts = true},
    {.name = "functions", .write = write_functions, .hides_small = true},
    {.name = "bt",
     .extensions = {".bt"},
     .write = write_bt,
     .shape = SHAPE_BACKTRACES,
     .needs = FACT_ORDER},
    {.name = "why",
     .write = write_why,
     .likes_timeline = true,
     .marks_stalls = true,
     .shape = SHAPE_WAITS,
     .uses = FACTS_FOR_ACTIVITIES | FACT_TIDS | FACT_NAMES | FACT_USAGE | FACT_SESSIONS |
             FACT_STATEMENTS | FACT_WAKERS},
    {.name = "waits",
     .write = write_waits,
     .shape = SHAPE_WAITS,
     .needs = FACT_WAITS,
     .uses = FACT_TIDS | FACT_NAMES | FACT_WAKERS,
     .hides_small = true},
    {.name = "threads",
     .write = write_threads,
     .needs = FACT_TIDS | FACT_STATES,
     .uses = FACT_USAGE},
    /* Before json, whose extension ends this one's. */
    {.name = "speedscope", .extensions = {".speedscope.json"}, .write = write_speedscope},
    {.name = "json",
     .extensions = {".json"},
     .write = write_json,
     .shape = SHAPE_TREE,
     .hides_small = true,
     .inverts = true},
    {.name = "svg",
     .extensions = {".svg"},
     .write = write_svg,
     .write_difference = write_svg,
     .shape = SHAPE_TREE,
     .uses = FACT_PROGRAM,
     .uses_if_stored = FACTS_FOR_ACTIVITIES,
     .difference_skips_idle = true,
     .hides_small = true,
     .inverts = true},
    {.name = "html",
     .extensions = {".html"},
     .write = write_html,
     .shape = SHAPE_WAITS,
     .uses = FACT_ORDER | FACTS_FOR_ACTIVITIES | FACT_USAGE | FACT_PROGRAM | FACT_WAKERS |
             FACT_SESSIONS | FACT_STATEMENTS,
     .marks_stalls = true,
     .hides_small = true,
     .inverts = true},
    {.name = "pprof",
     .extensions = {".pb.gz", ".pprof"},
     .write = write_pprof,
     .shape = SHAPE_ADDRESSES,
     .uses = FACT_NAMES | FACTS_FOR_ACTIVITIES | FACT_PROGRAM,
     .binary = true},
    {.name = "dot",
     .extensions = {".dot"},
     .write = write_dot,
     .shape = SHAPE_GRAPH,
     .hides_small = true,
     .inverts = true},
    {.name = "sqlite",
     .extensions = {".db", ".sqlite"},
     .uses = FACT_TIDS | FACT_NAMES | FACTS_FOR_ACTIVITIES | FACT_USAGE | FACT_PROGRAM |
             FACT_WAKERS | FACT_SESSIONS | FACT_STATEMENTS,
     .is_store = true},
    {0},
};

const struct format *format_named(const char *name)
{
    for (const struct format *format = formats; format->name; format++)
        if (strcmp(format->name, name) == 0)
            return format;
    return NULL;
}

const struct format *format_of_path(const char *path)
{
    if (path_is_url(path))
        return format_named("sqlite");
    for (const struct format *format = formats; format->name; format++)
        for (size_t i = 0; i < COUNT_OF(format->extensions); i++)
            if (format->extensions[i] && ends_with(path, format->extensions[i]))
                return format;
    return NULL;
}

bool format_tells_waits(const struct format *format)
{
    return (format->needs & (FACT_WAITS | FACT_STATES)) || format->write == write_why;
}
