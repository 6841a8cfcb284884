#include "read/perf_line.h"

#include "read/syntax.h"

#include <ctype.h>

/* perf pads a period to this width, and the kernel gives no larger id. */
enum { PERIOD_WIDTH = 10, LONGEST_COMMAND = 64, LARGEST_ID = 1 << 22 };

struct word {
    struct span text;
    size_t width; /* with the blanks before it, but for the one that parts two fields */
};

static struct word word_at(const char *s, size_t inset)
{
    const char *start = skip_blanks(s);
    size_t length = strcspn(start, BLANKS);
    return (struct word){{start, length}, inset + (size_t)(start - s) + length};
}

static struct word word_after(struct word word)
{
    struct word next = word_at(word.text.start + word.text.length, 0);
    next.width -= next.width > 0;
    return next;
}

static bool is_made_of(struct word word, const char *characters)
{
    return word.text.length && strspn(word.text.start, characters) >= word.text.length;
}

static bool ends_in_colon(struct word word)
{
    return word.text.length > 1 && word.text.start[word.text.length - 1] == ':';
}

static bool is_time(struct word word)
{
    return word.text.length > 3 && ends_in_colon(word) && is_made_of(word, DIGITS ".:") &&
           memchr(word.text.start, '.', word.text.length);
}

static bool is_address(struct word word)
{
    return word.width >= PERF_ADDRESS_WIDTH && word.text.length <= PERF_ADDRESS_WIDTH &&
           is_made_of(word, DIGITS "abcdef") && (*word.text.start != '0' || word.text.length == 1);
}

static bool is_event(struct word word)
{
    return ends_in_colon(word) && !is_time(word) && isalnum((unsigned char)*word.text.start);
}

/* Any text has words before colons. An event's name is mostly like cpu-clock or cycles:u. */
static bool is_usual_event(struct span event)
{
    static const char *const plain[] = {"cycles", "instructions", "branches", "faults", NULL};
    return islower((unsigned char)*event.start) &&
           (strcspn(event.start, "-/:.") < event.length || starts_with_any(event.start, plain));
}

static bool is_period(struct word word)
{
    uint64_t number;
    return is_made_of(word, DIGITS) && !is_address(word) &&
           (word.width >= PERIOD_WIDTH || !scan_number(&word.text.start, 10, &number) ||
            number > LARGEST_ID);
}

static struct word read_ids(struct word word, struct perf_heading *heading)
{
    const char *ids = word.text.start;
    if (!is_made_of(word, DIGITS "/-") || is_address(word) || is_period(word) ||
        (*ids == '-' && word.text.length > 5))
        return word;
    if (scan_number(&ids, 10, &heading->tid) && *ids++ == '/') {
        heading->pid = heading->tid;
        scan_number(&ids, 10, &heading->tid);
    }
    return word_after(word);
}

/* With +addr, there are two addresses, and a tracepoint's text comes before either. */
static const char *find_frame(struct word word, bool is_certain)
{
    const char *frame = NULL;
    for (struct word at = word; at.text.length; at = word_after(at))
        frame = is_address(at) ? at.text.start : frame;
    struct frame_text parsed; /* a paste can have lost the padding */
    if (!frame && is_certain && perf_parse_frame(word.text.start, &parsed) &&
        (parsed.name.length || parsed.module.length))
        frame = word.text.start;
    return frame;
}

/* Returns whether these are all the fields after the command. */
static bool read_fields(struct word word, struct perf_heading *heading)
{
    const char *first = word.text.start;
    word = read_ids(word, heading);
    if (is_made_of(word, "[]-" DIGITS) && *word.text.start == '[')
        word = word_after(word);
    if (is_made_of(word, "KUHGgMEeSp") && word.text.length <= 3 && word.text.start != first)
        word = word_after(word);
    if (is_made_of(word, DIGITS "-") && word.text.length == strlen("2026-03-01") &&
        word.text.start[4] == '-')
        word = word_after(word_after(word));
    if (is_time(word)) {
        heading->is_certain = heading->has_time = true;
        word = word_after(word);
    }
    struct word next = word_after(word);
    bool is_before_event = ends_in_colon(next) && !is_time(next);
    /* A small number with no time before it is more likely the id, after a name like "pool 2". */
    if (is_period(word) ||
        (is_made_of(word, DIGITS) && !is_address(word) &&
         (heading->pid || (heading->is_certain && (is_before_event || !next.text.length ||
                                                   is_made_of(next, HEX_DIGITS)))))) {
        const char *digits = word.text.start;
        heading->has_period = scan_number(&digits, 10, &heading->period);
        word = next;
    }
    if (is_event(word)) {
        heading->event = (struct span){word.text.start, word.text.length - 1};
        heading->is_certain |= is_usual_event(heading->event);
        word = word_after(word);
    }
    heading->frame = find_frame(word, heading->is_certain);
    heading->has_more = word.text.length && word.text.start != heading->frame;
    return !heading->has_more || heading->is_certain || (heading->frame && is_address(word));
}

bool perf_parse_heading(const char *line, size_t inset, struct perf_heading *heading)
{
    if (looks_like_log(line) && !strstr(line, ": "))
        return false;
    /* A command such as dd or cc1 is padded just as an address is. */
    struct word first = word_at(line, inset);
    if (is_address(first) && strstr(line, ": ")) {
        *heading = (struct perf_heading){.command = first.text};
        if (read_fields(word_after(first), heading) && heading->is_certain)
            return true;
    }
    const char *end = line;
    for (struct word word = first; end - line < LONGEST_COMMAND; word = word_after(word)) {
        *heading = (struct perf_heading){.command = SPAN(line, end)};
        if (read_fields(word, heading))
            return !looks_like_log(line) ||
                   (heading->tid && heading->is_certain && *line != '#' &&
                    !strchr(DIGITS "[", *line) && heading->event.length && !heading->has_more);
        end = word.text.start + word.text.length;
    }
    return false;
}

bool perf_parse_frame(const char *line, struct frame_text *frame)
{
    *frame = (struct frame_text){0};
    if (isupper((unsigned char)*line) || !scan_number(&line, 16, &frame->address) ||
        (*line && *line != ' ' && *line != '\t'))
        return false;
    struct span name = span_of(skip_blanks(line));
    /* The module is in the last brackets, which can hold more: (/lib/a.so (deleted)). */
    frame->module = without_offset(pop_group(&name, ""));
    frame->name = without_offset(name);
    if (span_is(frame->module, "inlined"))
        frame->module.length = 0;
    if (span_is(frame->name, "[unknown]") && frame->module.length)
        frame->name.length = 0;
    return true;
}

bool perf_parse_source(const char *line, struct frame_text *frame)
{
    struct span place = span_of(line);
    *frame = (struct frame_text){0};
    if (ends_with(line, " (inlined)"))
        place.length -= strlen(" (inlined)");
    if (memchr(line, ' ', place.length) && *line != '/')
        return false;
    return parse_location(place, frame) || span_is(place, ":0") || ends_with(line, ":?") ||
           (*line != '[' || strstr(line, "][") ? place.length && line[place.length - 1] == ']'
                                               : false);
}

size_t perf_address_width(const char *line, size_t inset)
{
    struct word word = word_at(line, inset);
    return is_address(word) ? word.width : 0;
}

/* Registers, an instruction, cycles, or a branch such as 0x40/0x48/P/-/-/0. */
static bool begins_tail(struct word word)
{
    static const char *const labels[] = {"ABI:1 ", "ABI:2 ", "ilen: ", "insn: ", "IPC: ", NULL};
    return starts_with_any(word.text.start, labels) ||
           (*word.text.start != '(' && memmem(word.text.start, word.text.length, "/-/-/", 5));
}

static bool is_page_size(struct word word)
{
    size_t digits = strspn(word.text.start, DIGITS);
    return span_is(word.text, "N/A") ||
           (digits && digits + 1 == word.text.length && strchr("KMG", word.text.start[digits]));
}

const char *perf_without_tail(const char *line, char **copy)
{
    size_t length = strlen(line);
    if (!length || line[length - 1] == ')' || line[length - 1] == ':')
        return line;
    const char *end = line;
    bool has_name = false, after_address = false;
    struct word word = word_at(line, 0);
    for (; word.text.length && !begins_tail(word); word = word_after(word)) {
        /* After a named frame, an address with no name is the physical one. */
        struct word unparted = {word.text, word.width + 1}; /* no blank is put before it */
        if (!is_page_size(word) && !(has_name && is_address(unparted)))
            end = word.text.start + word.text.length;
        has_name |= after_address && !is_address(word) && *word.text.start != '|';
        after_address = is_address(word) || (word.text.start == line &&
                                             is_made_of(word, HEX_DIGITS) && word.text.length >= 6);
    }
    return *end ? *copy = xasprintf("%.*s", (int)(end - line), line) : line;
}
