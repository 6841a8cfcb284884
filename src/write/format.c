#include "write/format.h"

const struct format formats[] = {
    {.name = "text", .extensions = {".txt"}, .write = write_text},
    {.name = "folded", .extensions = {".folded"}, .write = write_folded},
    {.name = "tree", .write = write_tree, .shape = SHAPE_TREE, .hides_small = true},
    {.name = "functions", .write = write_functions, .hides_small = true},
    {.name = "bt", .extensions = {".bt"}, .write = write_bt, .shape = SHAPE_BACKTRACES},
    /* Before json, whose extension ends this one's. */
    {.name = "speedscope", .extensions = {".speedscope.json"}, .write = write_speedscope},
    {.name = "json",
     .extensions = {".json"},
     .write = write_json,
     .shape = SHAPE_TREE,
     .hides_small = true},
    {.name = "pprof", .extensions = {".pb.gz", ".pprof"}, .write = write_pprof, .binary = true},
    {.name = "dot",
     .extensions = {".dot"},
     .write = write_dot,
     .shape = SHAPE_GRAPH,
     .hides_small = true},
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
    for (const struct format *format = formats; format->name; format++)
        for (size_t i = 0; i < COUNT_OF(format->extensions); i++)
            if (format->extensions[i] && ends_with(path, format->extensions[i]))
                return format;
    return NULL;
}

bool format_is_reserved(const char *path)
{
    static const char *const extensions[] = {".svg", ".html", ".db", ".sqlite"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (ends_with(path, extensions[i]))
            return true;
    return false;
}
