/*
 * The output of perf script. An event is one sample, unless its period is asked for. As -F can
 * leave out any field, no pattern tells a line's kind: that depends on its columns and on the lines
 * before.
 */
#include "read/perf_line.h"
#include "read/reader.h"
#include "read/syntax.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_EVENTS_LISTED = 8 };

#define NAMELESS "(unnamed)"

struct perf {
    char *event; /* the kind that is counted */
    struct intern others;
    uint64_t samples, other_samples;
    bool is_headless;  /* the present sample has no heading */
    bool began_midway; /* the first had none, though the second has */
    bool skipping;     /* the frames of another kind of event */
    bool has_modules, has_headings;
    bool has_own_frame; /* the stack so far is what its heading had, which a call chain replaces */
    bool has_chains;    /* so an address that is not indented as theirs are is that of data */
    bool began_flush;   /* the stack so far is one such address */
    uint64_t count;
};

/* +srccode prints a bar and a line's number before each line of code. */
static bool is_code(const char *line)
{
    return *line == '|' && strspn(line + 1, DIGITS);
}

static bool is_whole_frame(const char *line)
{
    struct frame_text frame;
    return perf_parse_frame(line, &frame) && (frame.module.length || ends_with(line, "(inlined)"));
}

static bool is_certain_heading(const char *line, size_t inset, struct perf_heading *heading)
{
    return strchr(line, ':') && perf_parse_heading(line, inset, heading) && heading->is_certain;
}

/*
 * Many tables have a padded number and a word. An address mostly has both digits and letters; one
 * with no letters must be long, in a line that is indented as perf's are. nm has a letter after it.
 */
static bool is_like_frame(const char *frame, size_t inset)
{
    size_t length = strcspn(frame, BLANKS);
    const char *name = skip_blanks(frame + length);
    if (strcspn(name, BLANKS) == 1 && name[1] == ' ' && name[2] != '(')
        return false;
    if (strspn(frame, DIGITS) == length)
        return length >= 6 && inset && strcmp(name, "kB") != 0;
    return length >= 4 && strcspn(frame, DIGITS) < length;
}

/* A sanitizer's frame with a number before it is much the same, but has an offset in its module. */
static enum evidence judge_unpadded_frame(const char *line)
{
    const char *module = find_last_group(span_of(line)), *offset = strstr(line, "+0x");
    if (offset ? offset < module : module[1] == '/' || module[1] == '[')
        return PROVES;
    return is_like_frame(line, 1) ? HINTS : FOREIGN;
}

static enum evidence recognize(const struct line *line)
{
    AUTO_FREE char *copy = NULL;
    const char *text = perf_without_tail(line->text, &copy);
    if (is_code(text) || (!*text && strchr(line->text, ':')))
        return FITS;
    struct perf_heading heading;
    bool is_wide = perf_address_width(text, line->inset) > 0;
    if (is_wide && (line->has_tab || is_whole_frame(text)))
        return PROVES;
    if (is_wide && is_like_frame(text, line->inset))
        return HINTS;
    if (is_certain_heading(text, line->inset, &heading))
        return heading.event.length && heading.tid && (!heading.has_more || heading.has_time)
                   ? PROVES
               : heading.tid || heading.frame ? HINTS
                                              : FOREIGN;
    if (is_whole_frame(text))
        return judge_unpadded_frame(text);
    if (line->inset == 2 && perf_parse_source(text, &(struct frame_text){0}))
        return FITS;
    return strstr(text, "  ") && perf_parse_heading(text, line->inset, &heading) && heading.frame &&
                   is_like_frame(heading.frame, line->inset) && !is_number(heading.frame)
               ? HINTS
               : FOREIGN;
}

static bool continues(const struct reading *reading, const char *record, const char *line, bool cut)
{
    struct frame_text frame;
    struct perf_heading heading;
    AUTO_FREE char *copy = NULL;
    AUTO_FREE char *record_copy = NULL;
    if (is_code(line) || is_whole_frame(record))
        return false;
    if (*line == '#' || is_certain_heading(line, 0, &heading) || looks_like_log(line))
        return false;
    if (is_code(record) || !*perf_without_tail(line, &copy) ||
        perf_without_tail(record, &record_copy) != record)
        return cut;
    if (is_certain_heading(record, 0, &heading))
        return (cut ||
                (!heading.event.length && !heading.frame && reading->layout.has_paragraphs)) &&
               (!perf_parse_frame(line, &frame) || ends_with(line, ":"));
    if (!perf_parse_frame(record, &frame))
        return cut && !is_whole_frame(line);
    if (cut || has_open_bracket(record))
        return true;
    /* Only where frames have modules can a frame be seen to lack its end. */
    const struct perf *own = reading->own;
    return (own->has_modules || *line == '(') && !perf_parse_frame(line, &frame) &&
           !perf_parse_source(line, &frame);
}

/* Others, such as sched:sched_switch, may stand for time that was spent asleep. */
static bool counts_cpu_time(const char *event)
{
    return strstr(event, "cycles") || strstr(event, "-clock") || strstr(event, "instructions");
}

/* On a hybrid CPU, cpu_core/cycles/P and cpu_atom/cycles/P are both cycles:P. */
static char *name_kind(struct span event)
{
    char *name = xasprintf("%.*s", (int)event.length, event.start), *first = strchr(name, '/'),
         *last = strrchr(name, '/');
    if (first == last ||
        !(starts_with(name, "cpu_") || starts_with(name, "armv") || starts_with(name, "apple_")))
        return name;
    char *kind =
        xasprintf("%.*s%s%s", (int)(last - first - 1), first + 1, last[1] ? ":" : "", last + 1);
    free(name);
    return kind;
}

/* A name without modifiers stands for all that have some. */
static bool is_asked_for(const char *wanted, struct span event, const char *kind)
{
    const char *rest = starts_with(kind, wanted) ? kind + strlen(wanted) : "?";
    return span_is(event, wanted) || !*rest || *rest == '/' ||
           (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWe")]);
}

static void end_sample(struct reading *reading)
{
    struct perf *own = reading->own;
    builder_end(&reading->builder, own->count);
    own->has_own_frame = false;
}

static void push_frame(struct builder *builder, const char *line, struct frame_text frame)
{
    AUTO_FREE char *address = NULL;
    if (!frame.name.length && !frame.module.length) { /* -F has neither sym nor dso */
        address = xasprintf("0x%.*s", (int)strspn(line, HEX_DIGITS), line);
        frame.name = span_of(address);
    }
    builder_push_text(builder, &frame);
}

static void take_heading(struct reading *reading, const struct perf_heading *heading)
{
    struct perf *own = reading->own;
    struct builder *builder = &reading->builder;
    const struct dump_settings *settings = reading->settings;
    /* A paste can begin in the middle of a sample, whose innermost frames are then unknown. */
    if (heading->is_certain && own->samples == 1 && own->is_headless) {
        builder_end(builder, 0);
        free(own->event);
        own->event = NULL;
        own->other_samples = 0;
        intern_deinit(&own->others);
        own->began_midway = true;
    }
    own->samples++;
    own->is_headless = false;
    end_sample(reading);
    AUTO_FREE char *kind = name_kind(heading->event.length ? heading->event : span_of(""));
    if (!own->event)
        own->event = xstrdup(kind);
    own->skipping = settings->event ? !is_asked_for(settings->event, heading->event, kind)
                                    : strcmp(kind, own->event) != 0;
    own->other_samples += own->skipping;
    if (own->skipping && own->others.count < MOST_EVENTS_LISTED)
        intern_add(&own->others, *kind ? kind : NAMELESS, strlen(*kind ? kind : NAMELESS));
    if (own->skipping)
        return;
    if (settings->weighs_by_period && !heading->has_period && !builder->failed)
        builder->failed =
            !fail(builder->error,
                  "--weight period needs each event's period; give perf script -F +period");
    own->count = settings->weighs_by_period ? MIN(heading->period, BUILDER_MOST_SAMPLES + 1) : 1;
    builder_begin(builder, heading->pid, heading->tid, heading->command);
    if (counts_cpu_time(kind))
        builder->context.activity = ACTIVITY_CPU;
    struct frame_text frame;
    own->has_own_frame =
        heading->frame && !own->has_chains && perf_parse_frame(heading->frame, &frame) &&
        (frame.name.length || frame.module.length || !reading->layout.has_paragraphs);
    if (own->has_own_frame)
        push_frame(builder, heading->frame, frame);
}

/* "900" can be an address as well as a thread's id, so this goes by where the line stands. */
static bool is_heading(const struct reading *reading, const char *record,
                       struct perf_heading *heading)
{
    const struct perf *own = reading->own;
    struct frame_text frame;
    if (reading->layout.has_tabs && reading->record.has_tab)
        return false;
    if (perf_address_width(record, reading->record.inset) &&
        (reading->layout.has_paragraphs || (own->has_chains && own->has_headings)))
        return false;
    if (!perf_parse_heading(record, reading->record.inset, heading))
        return false;
    if (heading->is_certain || heading->frame)
        return true;
    bool comes_first = reading->starts_paragraph || (!reading->builder.open && !own->skipping);
    return comes_first && !own->has_headings && heading->command.length < 16 &&
           (reading->layout.has_tabs || !perf_parse_frame(record, &frame) || !frame.name.length ||
            is_number(frame.name.start));
}

static bool take_frame(struct reading *reading, const char *record, const struct frame_text *frame)
{
    struct perf *own = reading->own;
    struct builder *builder = &reading->builder;
    size_t width = perf_address_width(record, reading->record.inset);
    bool is_wide = width > 0;
    /* With no heading, a sample is a paragraph. */
    if (is_wide && !own->has_headings &&
        (reading->starts_paragraph || (!builder->open && !own->skipping))) {
        take_heading(reading, &(struct perf_heading){.event = span_of("")});
        own->is_headless = true;
    }
    /* "Added 3 files" would pass for a frame, unless frames here have no modules. */
    own->has_modules |= frame->module.length > 0;
    if ((!builder->open && !own->skipping) ||
        (own->has_modules && !is_wide && !is_whole_frame(record) && !strstr(record, " (/") &&
         !strstr(record, "+0x")))
        return false;
    /*
     * With call chains, +addr puts the address of the data above them and +phys_addr below, and
     * only their own frames are indented. A paste's first line can have lost its indent, though.
     */
    bool is_flush = width == PERF_ADDRESS_WIDTH && !reading->record.has_tab;
    if (is_flush && own->has_chains)
        return true;
    if (own->has_own_frame || (own->began_flush && width > PERF_ADDRESS_WIDTH))
        builder->stack.count = 0;
    own->has_own_frame = false;
    own->began_flush = is_flush && !builder->stack.count && reading->record.inset;
    own->has_chains |= builder->open && width > PERF_ADDRESS_WIDTH;
    push_frame(builder, record, *frame);
    return true;
}

static void take(struct reading *reading)
{
    struct perf *own = reading->own;
    struct perf_heading heading;
    struct frame_text frame;
    AUTO_FREE char *copy = NULL;
    const char *record = perf_without_tail(reading->record.text, &copy);
    if (!*record || *record == '#' || strstr(record, "PERF_RECORD_") || is_code(record))
        return;
    if (!reading->starts_paragraph && (reading->builder.stack.count || own->skipping) &&
        perf_parse_source(record, &frame)) {
        builder_locate(&reading->builder, frame.file, frame.line);
    } else if (is_heading(reading, record, &heading)) {
        own->has_headings |= heading.is_certain;
        take_heading(reading, &heading);
    } else {
        reading->is_left_out =
            !perf_parse_frame(record, &frame) || !take_frame(reading, record, &frame);
    }
}

static void finish(struct reading *reading)
{
    struct perf *own = reading->own;
    struct builder *builder = &reading->builder;
    end_sample(reading);
    AUTO_FREE char *counted = own->event;
    AUTO_FREE struct text others = {0};
    text_cut(&others, 0);
    for (uint32_t id = 0; id < own->others.count; id++)
        text_printf(&others, "%s%s", id ? ", " : "", (const char *)intern_key(&own->others, id));
    intern_deinit(&own->others);
    const char *wanted = reading->settings->event;
    if (wanted && own->other_samples && !builder->has_frames && !builder->failed)
        builder->failed =
            strcmp(others.data, NAMELESS) == 0
                ? !fail(builder->error,
                        "it has no event %s, nor any other; give perf script -F +event", wanted)
                : !fail(builder->error, "it has no event %s, only %s", wanted, others.data);
    if (!wanted && own->other_samples)
        text_printf(&reading->warning,
                    "only its first event, %s, is counted, and not the %" PRIu64
                    " sample%s of %s; --event chooses",
                    *counted ? counted : NAMELESS, own->other_samples, plural(own->other_samples),
                    others.data);
    else if (own->began_midway)
        text_add(&reading->warning, "it begins in the middle of a sample, which is left out");
}

const struct reader perf_reader = {
    .name = "perf script",
    .rules = (const struct rule[]){{"*", .take = take}, {0}},
    .own_size = sizeof(struct perf),
    .recognize = recognize,
    .continues = continues,
    .finish = finish,
    .has_events = true,
    .advice = "give that -F with ip and sym",
};
