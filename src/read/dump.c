#include "read/dump.h"

#include "read/backtrace.h"
#include "read/escapes.h"
#include "read/layout.h"
#include "read/prefix.h"
#include "read/strangers.h"
#include "read/syntax.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of two with as much evidence, the first is taken. */
static const struct reader *const readers[] = {
    &gdb_reader,        &sanitizer_reader, &coredumpctl_reader, &eu_stack_reader,
    &lldb_reader,       &rust_reader,      &jstack_reader,      &goroutines_reader,
    &go_profile_reader, &bpftrace_reader,  &bcc_reader,         &perf_reader,
    &dtrace_reader,     &text_reader,      &folded_reader,      NULL};

/* The format is told from a window of lines. Weak evidence is weighed over a longer one. */
enum { WINDOW_LINES = 2000, LONG_WINDOW_LINES = 200000, WINDOW_BYTES = 16 << 20 };
enum { MOST_PARTS = 20000, PARTS_CHECKED = 400 };

struct parser {
    struct input *input;
    struct escapes escapes;
    const struct reader *reader;
    struct quote proof; /* the first line that can be of no other format, if there is one */
    struct reading reading;
    line_list window; /* with texts of their own */
    line_list bare;   /* those of them that have more than the prefix, without it */

    struct prefix prefix;
    struct layout layout;

    struct text record;
    struct line first; /* its first line, but for the text */
    size_t parts;
    const char *taken; /* in place of the record: a known line, whose frame has been taken */
    bool last_was_cut, last_ended_blank;

    struct strangers strangers;
};

static void clear_window(struct parser *parser)
{
    VEC_FOR (line, parser->window)
        free(line->text);
    parser->window.count = parser->bare.count = 0;
}

static const struct reader *weigh_window(struct parser *parser, bool *certain)
{
    size_t scores[COUNT_OF(readers)] = {0}, best = 0, all_known = 0;
    prefix_find(&parser->prefix, &parser->window, readers);
    parser->bare.count = 0;
    VEC_FOR (kept, parser->window) {
        struct line line = *kept;
        if (prefix_strip(&parser->prefix, &line) != STRIPPED_TEXT)
            continue;
        VEC_PUSH(parser->bare, line);
        bool known = false;
        for (size_t i = 0; readers[i]; i++) {
            enum evidence evidence = readers[i]->recognize(&line);
            scores[i] += evidence;
            known |= evidence != FOREIGN;
        }
        all_known += known;
    }
    for (size_t i = 0; readers[i]; i++)
        best = scores[i] > scores[best] ? i : best;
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
               (more = escapes_next(&parser->escapes, parser->input, &line))) {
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
            VEC_FOR (stranger, parser->window)
                strangers_add(&parser->strangers, stranger->text, stranger->number, 1);
            clear_window(parser);
            bytes = 0;
            wanted = WINDOW_LINES;
        }
    }
}

static void weigh_record(struct parser *parser, const struct line *record)
{
    struct strangers *strangers = &parser->strangers;
    strangers->well_understood += parser->reader->recognize(record) >= HINTS ? parser->parts : 0;
    strangers->aligned += parser->reading.is_aligned ? parser->parts : 0;
    if (parser->reading.oddity && !strangers->oddity) {
        strangers->oddity = parser->reading.oddity;
        quote_keep(&strangers->odd, record->text, parser->first.number);
    }
}

static void flush(struct parser *parser)
{
    struct reading *reading = &parser->reading;
    const struct reader *reader = parser->reader;
    if (parser->parts && !reading->builder.failed) {
        reading->inset = parser->first.inset;
        reading->has_tab = parser->first.has_tab;
        reading->starts_paragraph = parser->first.gap > parser->layout.gap;
        struct line whole = {.text = parser->record.data, .length = parser->record.length};
        if (!reader->take(reading, whole.text, whole.length)) {
            strangers_add(&parser->strangers, whole.text, parser->first.number, parser->parts);
        } else {
            strangers_pass(&parser->strangers, parser->parts);
            if (reader->is_weak)
                weigh_record(parser, &whole);
        }
    }
    parser->parts = parser->record.length = 0;
}

static bool is_continued(const struct parser *parser, const struct line *line, bool cut)
{
    if (!parser->reader->continues)
        return false;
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
    if (!known || !backtrace_take_cached(&parser->reading, known))
        return NULL;
    parser->strangers.understood++;
    return known->text;
}

/* Runs on through the frames that followed last time, for as long as the file agrees. */
static void take_expected(struct parser *parser)
{
    struct reading *reading = &parser->reading;
    for (struct cached_line *next; parser->taken && (next = reading->cache.last->next) &&
                                   next->number == reading->next_frame &&
                                   input_skip(parser->input, next->text, next->length);) {
        backtrace_take_cached(reading, next);
        parser->strangers.understood++;
        parser->taken = next->text;
        parser->last_was_cut = next->length == parser->layout.cut_at;
        parser->last_ended_blank = false;
    }
}

static void feed(struct parser *parser, const struct line *line)
{
    const char *taken = parser->taken ? take_cached(parser, line) : NULL;
    bool cut = parser->last_was_cut && line->gap <= parser->layout.gap &&
               line->indent <= parser->layout.indent + 1;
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
        parser->first = *line;
        if (!parser->taken)
            taken = take_cached(parser, line);
    }
    parser->taken = taken;
    if (!taken) {
        text_append(&parser->record, line->text, line->length);
        parser->parts++;
    }
    parser->last_ended_blank = line->ends_blank;
    parser->last_was_cut = layout_is_cut(&parser->layout, line);
}

static void strip_and_feed(struct parser *parser, struct line *line)
{
    enum stripped stripped = prefix_is_absent(&parser->prefix, line)
                                 ? STRIPPED_TEXT
                                 : prefix_strip(&parser->prefix, line);
    if (stripped == STRIPPED_TEXT)
        feed(parser, line);
    else if (stripped == STRIPPED_FOREIGN)
        strangers_add_dated(&parser->strangers, line->text, line->number, 1);
}

static void parser_deinit(struct parser *parser)
{
    clear_window(parser);
    free(parser->window.items);
    free(parser->record.data);
    free(parser->bare.items);
    free(parser->reading.own);
    escapes_deinit(&parser->escapes);
    prefix_deinit(&parser->prefix);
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
    layout_measure(&parser->layout, &parser->bare, parser->reader);
    parser->reading.own = xcalloc(1, parser->reader->own_size + 1);
    parser->reading.has_tabs = parser->layout.has_tabs;
    parser->reading.has_paragraphs = parser->layout.has_paragraphs;
    VEC_FOR (line, parser->bare)
        if (!parser->proof.number && parser->reader->recognize(line) >= PROVES)
            quote_keep(&parser->proof, line->text, line->number);
    parser->prefix.gap = 0;
    VEC_FOR (kept, parser->window) {
        struct line line = *kept; /* the window must still point to the start of its text */
        strip_and_feed(parser, &line);
    }
    clear_window(parser);
    for (struct line line;
         !parser->reading.builder.failed && escapes_next(&parser->escapes, parser->input, &line);) {
        strip_and_feed(parser, &line);
        if (!parser->escapes.rest)
            take_expected(parser);
    }
    flush(parser);
    return parser->reader->finish ? parser->reader->finish(&parser->reading) : NULL;
}

static bool fail_as_empty(const struct parser *parser, const char *name, struct error *error)
{
    const struct quote *failed = &parser->strangers.first,
                       *shown = failed->number ? failed : &parser->proof;
    if (parser->reader && parser->proof.number)
        return fail(
            error,
            "%s: no stacks found, though it looks like the output of %s%s line %" PRIu64 ": '%s'%s",
            name, parser->reader->name, failed->number ? "; the first to fail is" : ", as in",
            shown->number, shown->start,
            parser->reader == &perf_reader ? "; give that -F with ip and sym" : "");
    return fail(
        error,
        "%s: no stacks found; pmp reads those of gdb, lldb, eu-stack, coredumpctl, perf script, bpftrace, bcc, DTrace, jstack, "
        "Go, Rust and the sanitizers, folded stacks, its own text and bt, and core files%s",
        name, input_remark(parser->input));
}

bool dump_read(int fd, const char *name, struct profile *profile,
               const struct dump_settings *settings, struct error *error)
{
    CLEANUP(parser_deinit)
    struct parser parser = {.input = input_create(fd), .reading.settings = settings};
    struct builder *builder = &parser.reading.builder;
    builder_init(builder, profile, settings->keep_ids, error);
    line_cache_init(&parser.reading.cache);
    uint64_t before = profile->samples, rounds_before = profile->rounds;
    AUTO_FREE char *warning = parse(&parser);

    if (builder->is_over_limit)
        return error_prefix(error, "%s: line %" PRIu64, name, parser.first.number);
    if (builder->failed)
        return error_prefix(error, "%s", name);
    if (!input_was_read(parser.input, error))
        return error_prefix(error, "cannot read %s", name);
    if (!builder->has_frames || !parser.reader)
        return fail_as_empty(&parser, name, error);
    bool is_named =
        parser.reader == &folded_reader && (strstr(name, ".folded") || strstr(name, ".collapsed"));
    if (!strangers_judge(&parser.strangers, parser.reader, is_named || parser.proof.number, name,
                         error))
        return false;
    if (profile->samples == before)
        return fail_as_empty(&parser, name, error);
    if (warning)
        message_warn("%s: %s", name, warning);
    if ((settings->event || settings->weighs_by_period) && parser.reader != &perf_reader)
        message_warn("%s: --%s has no effect, as it is for perf's output", name,
                     settings->event ? "event" : "weight");
    struct run run = {.settings = profile_add_string(profile, parser.reader->name),
                      .lacks = (builder->lacks | parser.reader->lacks) & ~parser.reader->has,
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
