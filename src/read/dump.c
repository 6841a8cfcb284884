#include "read/dump.h"

#include "read/backtrace.h"
#include "read/layout.h"
#include "read/syntax.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct reader *const readers[] = {&gdb_reader,    &eu_stack_reader, &perf_reader,
                                               &dtrace_reader, &text_reader,     &folded_reader};

/* The format is told from a window of lines. Weak evidence is weighed over a longer one. */
enum { WINDOW_LINES = 2000, LONG_WINDOW_LINES = 200000, WINDOW_BYTES = 16 << 20 };
enum { MOST_PARTS = 20000, PARTS_CHECKED = 400 };

struct parser {
    struct input *input;
    const struct reader *reader;
    struct reading reading;
    line_list window; /* with texts of their own */

    struct layout layout;

    struct text record;
    uint64_t first; /* the number of its first line */
    size_t parts;
    const char *taken; /* in place of the record: a known line, whose frame has been taken */
    bool last_was_cut, last_ended_blank;

    uint64_t strangers, first_stranger;
};

static void note_stranger(struct parser *parser, uint64_t number, size_t lines)
{
    if (!parser->strangers)
        parser->first_stranger = number;
    parser->strangers += lines;
}

static void clear_window(struct parser *parser)
{
    VEC_FOR (line, parser->window)
        free(line->text);
    parser->window.count = 0;
}

static const struct reader *weigh_window(struct parser *parser, bool *certain)
{
    size_t scores[COUNT_OF(readers)] = {0}, best = 0, quoted = 0, all_known = 0;
    *certain = false;
    VEC_FOR (line, parser->window) {
        size_t quote = quote_length(line->text);
        bool known = false;
        for (size_t i = 0; i < COUNT_OF(readers); i++) {
            enum evidence evidence = readers[i]->recognize(line->text + quote);
            scores[i] += evidence;
            known |= evidence != FOREIGN;
        }
        quoted += known && quote;
        all_known += known;
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        best = scores[i] > scores[best] ? i : best;
    parser->layout.quoted = 2 * quoted > all_known;
    *certain = input_seems_binary(parser->input) ? 2 * all_known > parser->window.count
                                                 : scores[best] >= parser->window.count;
    return scores[best] ? readers[best] : NULL;
}

/* Reads on until some format is recognised. The lines of the last window are kept for it. */
static void detect_format(struct parser *parser)
{
    struct line line;
    size_t bytes = 0, wanted = WINDOW_LINES;
    for (bool more = true, certain; more;) {
        while (parser->window.count < wanted && bytes < WINDOW_BYTES &&
               (more = input_next(parser->input, &line))) {
            line.text = xstrdup(line.text);
            bytes += line.length;
            VEC_PUSH(parser->window, line);
        }
        parser->reader = weigh_window(parser, &certain);
        bool full = bytes >= WINDOW_BYTES || wanted >= LONG_WINDOW_LINES;
        if (certain || (parser->reader && full))
            return;
        if (input_seems_binary(parser->input)) {
            parser->reader = NULL;
            return;
        }
        wanted *= 10;
        if (!parser->reader && parser->window.count) {
            note_stranger(parser, parser->window.items[0].number, parser->window.count);
            clear_window(parser);
            bytes = 0;
            wanted = WINDOW_LINES;
        }
    }
}

static void flush(struct parser *parser)
{
    if (parser->parts && !parser->reading.builder.failed &&
        !parser->reader->take(&parser->reading, parser->record.data, parser->record.length))
        note_stranger(parser, parser->first, parser->parts);
    parser->parts = parser->record.length = 0;
}

static bool is_continued(const struct parser *parser, const struct line *line, bool cut)
{
    if (parser->taken)
        return parser->reader->continues(&parser->reading, parser->taken, line->text, cut);
    if (!parser->parts || parser->parts >= MOST_PARTS || parser->record.length > INPUT_LONGEST_LINE)
        return false;
    /* To ask reads the whole record again, so that is not done for each part of a huge one. */
    if (parser->parts >= PARTS_CHECKED || (parser->parts > 8 && parser->record.length > 65536))
        return cut;
    return parser->reader->continues(&parser->reading, parser->record.data, line->text, cut);
}

static const char *take_cached(struct parser *parser, const struct line *line)
{
    struct cached_line *known =
        *line->text == '#' ? line_cache_find(&parser->reading.cache, line->text, line->length)
                           : NULL;
    return backtrace_take_cached(&parser->reading, known) ? known->text : NULL;
}

/* Runs on through the frames that followed last time, for as long as the file agrees. */
static void take_expected(struct parser *parser)
{
    struct reading *reading = &parser->reading;
    for (struct cached_line *next; parser->taken && (next = reading->cache.last->next) &&
                                   next->number == reading->next_frame &&
                                   input_skip(parser->input, next->text, next->length);) {
        backtrace_take_cached(reading, next);
        parser->taken = next->text;
        parser->last_was_cut = next->length == parser->layout.cut_at;
        parser->last_ended_blank = false;
    }
}

static void feed(struct parser *parser, struct line *line)
{
    size_t quote = parser->layout.quoted ? quote_length(line->text) : 0;
    line->text += quote;
    line->length -= quote;
    if (!line->length)
        return;

    const char *taken = parser->taken ? take_cached(parser, line) : NULL;
    bool cut = parser->last_was_cut && line->indent <= parser->layout.indent + 1;
    if (!taken && is_continued(parser, line, cut)) {
        if (parser->taken) {
            backtrace_take_back(&parser->reading);
            text_add(&parser->record, parser->taken);
            parser->parts = 1;
        }
        if (!cut || line->indent > parser->layout.indent || parser->last_ended_blank)
            text_add_char(&parser->record, ' ');
    } else {
        flush(parser);
        if (parser->reading.builder.failed)
            return;
        parser->first = line->number;
        if (!parser->taken)
            taken = take_cached(parser, line);
    }
    parser->taken = taken;
    if (!taken) {
        text_append(&parser->record, line->text, line->length);
        parser->parts++;
    }
    parser->last_ended_blank = line->indent + quote + line->length < line->width;
    parser->last_was_cut = layout_is_cut(&parser->layout, line);
}

static void parser_deinit(struct parser *parser)
{
    clear_window(parser);
    free(parser->window.items);
    free(parser->record.data);
    free(parser->reading.event);
    line_cache_deinit(&parser->reading.cache);
    builder_deinit(&parser->reading.builder);
    input_destroy(parser->input);
}

/* Returns NULL, or the reader's warning. */
static char *parse(struct parser *parser)
{
    detect_format(parser);
    if (!parser->reader)
        return NULL;
    layout_measure(&parser->layout, &parser->window, parser->reader);
    VEC_FOR (kept, parser->window) {
        struct line line = *kept;
        feed(parser, &line);
    }
    clear_window(parser);
    for (struct line line; !parser->reading.builder.failed && input_next(parser->input, &line);) {
        feed(parser, &line);
        take_expected(parser);
    }
    flush(parser);
    return parser->reader->finish ? parser->reader->finish(&parser->reading) : NULL;
}

bool dump_read(int fd, const char *name, struct profile *profile, bool keep_ids,
               struct error *error)
{
    CLEANUP(parser_deinit) struct parser parser = {.input = input_create(fd)};
    struct builder *builder = &parser.reading.builder;
    builder_init(builder, profile, keep_ids, error);
    line_cache_init(&parser.reading.cache);
    uint64_t before = profile->samples, rounds_before = profile->rounds;
    AUTO_FREE char *warning = parse(&parser);

    if (builder->failed)
        return error_prefix(error, "%s: line %" PRIu64, name, parser.first);
    if (!input_was_read(parser.input, error))
        return error_prefix(error, "cannot read %s", name);
    if (profile->samples == before || !parser.reader)
        return fail(error,
                    "%s: no stacks found; pmp reads gdb backtraces, eu-stack, perf script, DTrace "
                    "aggregations, folded stacks, its own text and bt, and core files%s",
                    name, input_remark(parser.input));
    if (warning)
        message_warn("%s: %s", name, warning);
    if (parser.strangers)
        message_warn(
            "%s: %" PRIu64 " line%s not understood as %s and left out, first line %" PRIu64, name,
            parser.strangers, plural(parser.strangers), parser.reader->name, parser.first_stranger);
    struct run run = {.settings = profile_add_string(profile, parser.reader->name),
                      .lacks = builder->lacks | parser.reader->lacks,
                      .has_lines = builder->has_lines,
                      .rounds = (int64_t)(profile->rounds - rounds_before),
                      .samples = (int64_t)(profile->samples - before)};
    if (!run.rounds) {
        run.lacks |= FACT_ROUNDS;
        profile_end_tick(profile, 0, 0);
    }
    VEC_PUSH(profile->runs, run);
    return true;
}
