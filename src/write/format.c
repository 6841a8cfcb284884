#include "write/format.h"

const struct format formats[] = {
    {.name = "text", .extensions = {".txt"}, .write = write_text},
    {.name = "folded", .extensions = {".folded"}, .write = write_folded},
    {.name = "bt", .extensions = {".bt"}, .write = write_bt, .needs_timeline = true},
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
    static const char *const extensions[] = {".json",  ".svg", ".html", ".pb.gz",
                                             ".pprof", ".dot", ".db",   ".sqlite"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (ends_with(path, extensions[i]))
            return true;
    return false;
}
