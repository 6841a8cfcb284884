#include "write/one_function.h"

#include "util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The lines that are shown around one with samples; and a limit, as a target names the file. */
enum { CONTEXT_LINES = 3, LARGEST_SOURCE = 64 << 20 };

static void write_call(const struct printout *out, uint64_t count, size_t indent, const char *style,
                       const char *name)
{
    int width = printout_count_width(out);
    printout_share(out, count);
    fprintf(out->stream, " %*" PRIu64 "  %*s", width, count, (int)indent, "");
    printout_name(out, style, name, strlen("100.0%   ") + (size_t)width + indent);
    fputc('\n', out->stream);
}

void write_calls(const struct printout *out, const struct graph *graph,
                 const struct function_count *function, bool callers)
{
    write_call(out, function->total, 0, STYLE_HEADING,
               profile_frame_name(out->profile, function->frame));
    if (!callers && function->self)
        write_call(out, function->self, 2, STYLE_FAINT, "[itself]");
    VEC_FOR (call, graph->calls)
        if ((callers ? call->callee : call->caller) == function->frame)
            write_call(out, call->total, 2, NULL,
                       profile_frame_name(out->profile, callers ? call->caller : call->callee));
}

/* A source line that has samples. */
struct hit {
    uint32_t file, line;
    uint64_t self, total;
};

/* By file and line. Hits with no file come last. */
static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    return a->file != b->file ? COMPARE(b->file, a->file) : COMPARE(a->line, b->line);
}

static void read_source(const char *path, struct text *source)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 || info.st_size > LARGEST_SOURCE ||
        file_read_all(fd, source) < 0)
        text_cut(source, 0);
}

static void write_line(const struct printout *out, const struct hit *hit, uint32_t number,
                       char *code)
{
    int width = printout_count_width(out);
    if (hit)
        fprintf(out->stream, "%*" PRIu64 " %*" PRIu64, width, hit->self, width, hit->total);
    else
        fprintf(out->stream, "%*s", 2 * width + 1, "");
    AUTO_FREE struct text clean = {0};
    text_cut(&clean, 0);
    for (const char *part; (part = strsep(&code, "\t\r"));) {
        text_add_clean(&clean, part);
        if (code && *code)
            text_printf(&clean, "%*s", 8 - (int)(clean.length % 8), "");
    }
    printout_styled(out, hit ? NULL : STYLE_FAINT, " %6u%s%s", number, clean.length ? "  " : "",
                    clean.data);
    fputc('\n', out->stream);
}

/* Writes the hits that are in the same file as `hit`, and returns the first that is not. */
static const struct hit *write_file(const struct printout *out, const struct hit *hit,
                                    const struct hit *end)
{
    uint32_t file = hit->file;
    const char *path = profile_string(out->profile, file);
    AUTO_FREE struct text source = {0};
    read_source(path, &source);
    printout_styled(out, STYLE_FAINT, "%s%s", file ? path : "[no file]",
                    source.length || !file ? "" : " (cannot be read here)");
    fputc('\n', out->stream);

    char *rest = source.length ? source.data : NULL;
    uint64_t shown_until = 0;
    for (uint32_t number = 1; rest && *rest; number++) {
        char *code = strsep(&rest, "\n");
        for (; hit < end && hit->file == file && hit->line < number; hit++)
            write_line(out, hit, hit->line, NULL);
        bool is_near = hit < end && hit->file == file && hit->line - number <= CONTEXT_LINES;
        if (!is_near && number > shown_until)
            continue;
        if (shown_until && number > shown_until + 1)
            fprintf(out->stream, "%*s\n", 2 * printout_count_width(out) + 8, "...");
        bool is_hit = is_near && hit->line == number;
        write_line(out, is_hit ? hit++ : NULL, number, code);
        shown_until = MAX(shown_until, number + (is_hit ? CONTEXT_LINES : 0));
    }
    for (; hit < end && hit->file == file; hit++)
        write_line(out, hit, hit->line, NULL);
    return hit;
}

bool write_listing(const struct printout *out, const struct graph *graph, const char *function)
{
    AUTO_FREE VEC(struct hit) hits = {0};
    VEC_FOR (count, graph->functions) {
        const struct frame *frame = profile_frame(out->profile, count->frame);
        if (strcmp(profile_string(out->profile, frame->name), function) == 0)
            VEC_PUSH(hits, (struct hit){frame->file, frame->line, count->self, count->total});
    }
    VEC_SORT(hits, compare_hits);
    if (!hits.count || !hits.items[0].file)
        return false;
    int width = printout_count_width(out);
    printout_styled(out, STYLE_HEADING, "%*s %*s   line  %s", width, "self", width, "total",
                    function);
    fputc('\n', out->stream);
    for (const struct hit *hit = hits.items, *end = hit + hits.count; hit < end;)
        hit = write_file(out, hit, end);
    return true;
}
