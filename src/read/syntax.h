/* Pieces of syntax that several formats have in common. */
#pragma once

#include "read/builder.h"
#include "util/parse.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t"

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *s)
{
    while (is_blank(*s))
        s++;
    return s;
}

static inline bool is_number(const char *s)
{
    return *s && !s[strspn(s, DIGITS)];
}

static inline struct span span_of(const char *s)
{
    return (struct span){s, strlen(s)};
}

static inline bool span_is(struct span span, const char *string)
{
    return span.length == strlen(string) && memcmp(span.start, string, span.length) == 0;
}

/* `prefixes` ends with NULL. */
bool starts_with_any(const char *s, const char *const *prefixes);
/* Like strstr(), from the end. */
const char *find_last(const char *s, const char *part);
/* The ( that belongs to a final ), or NULL. */
const char *find_last_group(struct span span);
/* Takes a last " (...)" off the span if that has `mark` in it, and returns what was in brackets. */
struct span pop_group(struct span *span, const char *mark);
struct span span_trim(struct span span);
/* Reads "#12 ", and returns what follows; or NULL. */
const char *after_frame_number(const char *line, uint64_t *number);
/* Reads file:line or file:line:column into the frame. */
bool parse_location(struct span span, struct frame_text *frame);
/* Without a final +0x1f. */
struct span without_offset(struct span name);
/* Whether a bracket has been opened and not closed, as in half of a C++ name. */
bool has_open_bracket(const char *s);

/* Markdown's ``` or ~~~, perhaps with the name of a language. */
static inline bool is_fence(const char *line)
{
    return (*line == '`' || *line == '~') &&
           (starts_with(line, "```") || starts_with(line, "~~~")) && !strpbrk(line, BLANKS "@[(:");
}

/* Whether a line starts as a log's does, or a shell's: with a date, a time or a prompt. */
bool looks_like_log(const char *line);
/*
 * Whether the frames of a one-line stack are in fact a sentence that happens to hold a number. A
 * lone frame that reads like one is lost by this, as is a name wrapped at a blank outside brackets.
 */
bool looks_like_prose(struct span frames, char separator);
/* Whether a line is like the middle of such a stack, after it was wrapped. */
bool looks_like_piece(const char *line, char separator);
/* Adds a frame as pmp's text and folded spell it, with or without (file.c:12). It may be empty. */
void push_spelled_frame(struct builder *builder, struct span span);

/* Reads app//java.lang.Thread.run(java.base@17/Thread.java:840), and whatever follows it. */
bool parse_java_frame(const char *text, struct frame_text *frame);
