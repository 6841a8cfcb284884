/*
 * A dump is read one line at a time, so memory grows with its distinct stacks and not its size.
 *
 *   stream.c -> input.c -> prefix.c -> records -> a reader's rules -> builder.c -> profile
 *
 * input.c turns the bytes into clean lines. The first of them are held in a window, from which
 * three things are found: what a log has put before each line (prefix.c); the format, for which
 * each reader in formats.c gets the votes of the lines that it knows; and whether the lines were
 * cut to a width (layout.c). A window that no reader knows is left out, and the next is tried.
 *
 * Then each line loses its prefix, and is joined to the one before if the reader says that it was
 * wrapped. The resulting record goes to the first of the reader's rules that fits it. coverage.c
 * counts the lines that none has understood, and refuses the file if they are too many.
 *
 * A file can have dumps of several formats. Where the reader has no rule that knows a line, and
 * that is another's heading, the other takes over, and makes a run of its own.
 */
#include "read/dump.h"

#include "read/backtrace.h"
#include "read/coverage.h"
#include "read/formats.h"
#include "read/pprof.h"
#include "read/prefix.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>

/* Weak evidence may come from a log before the real dump, so it is weighed over a longer window. */
enum { WINDOW_LINES = 2000, LONG_WINDOW_LINES = 200000, WINDOW_BYTES = 16 << 20 };
/*
 * A reader goes through the whole record to tell whether a line continues it. To keep the time
 * linear, a record past these sizes is only continued where it was cut at the file's width.
 */
enum { MOST_PARTS = 20000, PARTS_CHECKED = 400, PARTS_ALWAYS_CHECKED = 8, BYTES_CHECKED = 65536 };

struct parser {
    struct input *input;
    line_list window; /* with texts of their own */
    line_list bare;   /* those of them that have more than the prefix, without it */
    struct prefix prefix;
    const struct reader *main_reader, *reader; /* of the file as a whole, and of the present part */
    uint64_t samples_before, rounds_before;    /* of the profile, when that part began */
    bool has_frames;                           /* some part had */
    struct reading reading;
    struct coverage coverage;

    struct text record;         /* that is being put together */
    size_t parts;               /* the lines in it */
    struct cached_line *cached; /* the same text, if it is a frame that has been parsed before */
    bool last_was_cut, last_ended_blank;
};

static void clear_window(struct parser *parser)
{
    VEC_FOR (line, parser->window)
        free(line->text);
    parser->window.count = parser->bare.count = 0;
}

/* Finds the window's prefix and its best reader, if any. Returns that reader's votes. */
static size_t choose_reader(struct parser *parser)
{
    prefix_find(&parser->prefix, &parser->window, dump_readers);
    parser->bare.count = 0;
    VEC_FOR (kept, parser->window) {
        struct line line = *kept;
        if (prefix_strip(&parser->prefix, &line) == STRIPPED_TEXT)
            VEC_PUSH(parser->bare, line);
    }
    size_t most = 0;
    for (const struct reader *const *reader = dump_readers; *reader; reader++) {
        size_t votes = 0;
        VEC_FOR (line, parser->bare)
            votes += reader_evidence(*reader, line);
        parser->reader = votes > most ? *reader : most ? parser->reader : NULL;
        most = MAX(most, votes);
    }
    return most;
}

/* Reads on until some format is recognised. The lines of the last window are kept for it. */
static void detect_format(struct parser *parser)
{
    struct line line;
    size_t bytes = 0, wanted = WINDOW_LINES;
    for (bool more = true; more; wanted = parser->reader ? 10 * wanted : WINDOW_LINES) {
        while (parser->window.count < wanted && bytes < WINDOW_BYTES &&
               (more = input_next(parser->input, &line))) {
            line.text = xstrdup(line.text);
            bytes += line.length;
            VEC_PUSH(parser->window, line);
        }
        if (choose_reader(parser) >= parser->window.count ||
            (parser->reader && (bytes >= WINDOW_BYTES || wanted >= LONG_WINDOW_LINES)))
            return;
        if (parser->reader)
            continue;
        VEC_FOR (unknown, parser->window)
            coverage_leave_out(&parser->coverage, unknown, 1, looks_like_log(unknown->text));
        clear_window(parser);
        bytes = 0;
    }
}

static void take_cached(struct parser *parser)
{
    const struct cached_line *line = parser->cached;
    if (backtrace_add_frame(&parser->reading, line->number, line->frame))
        coverage_understand(&parser->coverage, 1);
    else
        coverage_leave_out(
            &parser->coverage,
            &(struct line){.text = (char *)line->text, .number = parser->reading.record.number}, 1,
            false);
}

static void begin_part(struct parser *parser, const struct reader *reader)
{
    struct reading *reading = &parser->reading;
    struct builder *builder = &reading->builder;
    parser->reader = reader;
    parser->samples_before = builder->profile->samples;
    parser->rounds_before = builder->profile->rounds;
    builder_deinit(builder);
    builder_init(builder, builder->profile, builder->keep_ids, builder->error);
    intern_deinit(&reading->cache.table);
    reading->backtrace = (struct backtrace){0};
    free(reading->own);
    reading->own = xcalloc(1, reader->own_size + 1);
}

static void end_part(struct parser *parser)
{
    const struct reader *reader = parser->reader;
    const struct builder *builder = &parser->reading.builder;
    struct profile *profile = builder->profile;
    if (reader->finish)
        reader->finish(&parser->reading);
    parser->has_frames |= builder->has_frames;
    struct run run = {.settings = profile_add_string(profile, reader->name),
                      .lacks = (builder->lacks | reader->lacks) & ~reader->has,
                      .has_lines = builder->has_lines,
                      .rounds = (int64_t)(profile->rounds - parser->rounds_before),
                      .samples = (int64_t)(profile->samples - parser->samples_before)};
    if (!run.samples)
        return;
    if (!run.rounds) {
        run.lacks |= FACT_ROUNDS;
        profile_end_tick(profile, 0, 0);
    }
    VEC_PUSH(profile->runs, run);
}

/* The reader that should have a line which the present one does not know; or NULL. */
static const struct reader *find_successor(const struct parser *parser, const struct line *line)
{
    for (const struct reader *const *each = dump_readers; *each; each++) {
        bool wants_it = (*each)->headings
                            ? pattern_matches_any((*each)->headings, line->text)
                            : *each == parser->main_reader && *each != parser->reader &&
                                  reader_evidence(*each, line) >= HINTS;
        if (wants_it && *each != parser->reader)
            return reader_evidence(parser->reader, line) < HINTS ? *each : NULL;
    }
    return NULL;
}

static void take_record(struct parser *parser)
{
    struct reading *reading = &parser->reading;
    struct line *record = &reading->record;
    record->text = parser->record.data;
    record->length = parser->record.length;
    reading->starts_paragraph = record->gap > reading->layout.gap;
    reading->paragraph += reading->starts_paragraph;
    const struct rule *rule = rule_find(parser->reader->rules, record->text, &reading->fields);
    const struct reader *successor =
        rule && rule->evidence >= HINTS ? NULL : find_successor(parser, record);
    if (successor) {
        end_part(parser);
        bool failed = reading->builder.failed;
        begin_part(parser, successor);
        reading->builder.failed = failed;
        rule = rule_find(successor->rules, record->text, &reading->fields);
    }
    reading->is_left_out = !rule;
    if (rule && rule->take)
        rule->take(reading);
    if (reading->is_left_out) {
        coverage_leave_out(&parser->coverage, record, parser->parts, looks_like_log(record->text));
        return;
    }
    coverage_understand(&parser->coverage, parser->parts);
    if (parser->reader->is_weak)
        coverage_weigh(&parser->coverage, reading, parser->parts,
                       reader_evidence(parser->reader, record));
}

static void flush(struct parser *parser)
{
    if (parser->parts && !parser->reading.builder.failed)
        (parser->cached ? take_cached : take_record)(parser);
    parser->parts = parser->record.length = 0;
}

static bool is_continued(const struct parser *parser, const struct line *line, bool cut)
{
    size_t parts = parser->parts, length = parser->record.length;
    if (!parser->reader->continues || !parts || parts >= MOST_PARTS || length > INPUT_LONGEST_LINE)
        return false;
    if (parts >= PARTS_CHECKED || (parts > PARTS_ALWAYS_CHECKED && length > BYTES_CHECKED))
        return cut;
    return parser->reader->continues(&parser->reading, parser->record.data, line->text, cut);
}

/*
 * Takes the frames that followed this one last time, straight from the input and for as long as
 * that agrees. The last of them becomes `line`, as the input may go on with more of that frame.
 */
static void repeat_frames(struct parser *parser, struct line *line)
{
    for (struct cached_line *next; (next = parser->cached->next) &&
                                   !parser->reading.builder.failed &&
                                   input_skip(parser->input, next->text, next->length);) {
        take_cached(parser);
        parser->reading.record.number++;
        parser->cached = parser->reading.cache.last = next;
    }
    size_t length = parser->cached->length;
    if (parser->reading.record.number != line->number)
        *line =
            (struct line){.text = (char *)parser->cached->text, .length = length, .width = length};
}

static void feed(struct parser *parser, struct line line)
{
    struct reading *reading = &parser->reading;
    enum stripped stripped = prefix_strip(&parser->prefix, &line);
    if (stripped == STRIPPED_FOREIGN)
        coverage_leave_out(&parser->coverage, &line, 1, true);
    if (stripped != STRIPPED_TEXT)
        return;
    bool cut = parser->last_was_cut && line.gap <= reading->layout.gap &&
               line.indent <= reading->layout.indent + 1;
    if (is_continued(parser, &line, cut)) {
        parser->cached = NULL;
        if (!cut || line.indent > reading->layout.indent || parser->last_ended_blank)
            text_add_char(&parser->record, ' ');
    } else {
        flush(parser);
        if (reading->builder.failed)
            return;
        reading->record = line;
        parser->cached = line_cache_find(&reading->cache, &line);
        if (parser->cached && !parser->window.count)
            repeat_frames(parser, &line);
    }
    text_append(&parser->record, line.text, line.length);
    parser->parts++;
    parser->last_ended_blank = line.ends_blank;
    parser->last_was_cut = layout_is_cut(&reading->layout, &line);
}

static void parse(struct parser *parser)
{
    const struct reader *reader = parser->main_reader = parser->reader;
    struct reading *reading = &parser->reading;
    VEC_FOR (line, parser->bare) {
        enum evidence evidence = reader_evidence(reader, line);
        line->is_known = evidence > PIECE;
        if (evidence >= PROVES)
            quote_keep(&parser->coverage.proof, line);
    }
    layout_measure(&reading->layout, &parser->bare, reader->has_long_words);
    begin_part(parser, reader);
    if (reader->survey)
        reader->survey(reading, &parser->bare);

    parser->prefix.gap = 0;
    VEC_FOR (line, parser->window)
        feed(parser, *line);
    clear_window(parser);
    for (struct line line; !reading->builder.failed && input_next(parser->input, &line);)
        feed(parser, line);
    flush(parser);
}

static void parser_deinit(struct parser *parser)
{
    clear_window(parser);
    free(parser->window.items);
    free(parser->record.data);
    free(parser->bare.items);
    free(parser->prefix.mask);
    free(parser->reading.own);
    free(parser->reading.warning.data);
    intern_deinit(&parser->reading.cache.table);
    builder_deinit(&parser->reading.builder);
    input_destroy(parser->input);
}

static bool fail_as_empty(const struct parser *parser, const char *name, struct error *error)
{
    const struct quote *proof = &parser->coverage.proof, *failed = &parser->coverage.first,
                       *shown = failed->number ? failed : proof;
    if (!parser->reader || !proof->number)
        return fail(error, "%s: no stacks found; pmp reads %s", name, dump_tools);
    const char *advice = parser->reader->advice;
    return fail(error,
                "%s: no stacks found, though it looks like the output of %s%s line %" PRIu64
                ": '%s'%s%s",
                name, parser->reader->name, failed->number ? "; the first to fail is" : ", as in",
                shown->number, shown->start, advice ? "; " : "", advice ? advice : "");
}

bool dump_read(struct stream *stream, const char *name, struct profile *profile,
               const struct dump_settings *settings, struct error *error)
{
    CLEANUP(parser_deinit)
    struct parser parser = {.input = input_create(stream), .reading.settings = settings};
    struct builder *builder = &parser.reading.builder;
    builder_init(builder, profile, settings->keep_ids, error);
    intern_init(&parser.reading.cache.table, sizeof(struct cached_line));
    uint64_t before = profile->samples;
    if (pprof_is_in(stream)) {
        begin_part(&parser, parser.main_reader = &pprof_reader);
        pprof_read(stream, &parser.reading);
    } else {
        detect_format(&parser);
    }
    if (parser.reader && parser.reader->rules)
        parse(&parser);
    const struct reader *reader = parser.main_reader;
    /* The end of a file that could not be read whole is no cause of its own. */
    bool is_unread = !builder->failed && !input_was_read(parser.input, error);
    builder->failed |= is_unread;
    if (parser.reader)
        end_part(&parser);

    if (builder->is_over_limit && parser.reading.record.number)
        return error_prefix(error, "%s: line %" PRIu64, name, parser.reading.record.number);
    if (builder->failed)
        return error_prefix(error, "%s%s", is_unread ? "cannot read " : "", name);
    if (reader == &pprof_reader && profile->samples == before)
        return fail(error, "%s: it is a profile of pprof's that has no samples", name);
    if (!parser.has_frames || !reader)
        return fail_as_empty(&parser, name, error);
    if (!coverage_judge(&parser.coverage, reader, name, error))
        return false;
    if (profile->samples == before)
        return fail_as_empty(&parser, name, error);
    if (parser.reading.warning.length)
        message_warn("%s: %s", name, parser.reading.warning.data);
    if ((settings->event || settings->weighs_by_period) && !reader->has_events)
        message_warn("%s: --%s has no effect, as it is for perf's output and pprof", name,
                     settings->event ? "event" : "weight");
    return true;
}
