/* The lines of perf script, each of whose fields is known by its shape and its width. */
#pragma once

#include "read/builder.h"

enum { PERF_ADDRESS_WIDTH = 16 };

/* comm pid/tid [cpu] mode date time: period event: */
struct perf_heading {
    struct span command, event; /* the latter without its colon */
    uint64_t pid, tid, period;
    bool has_period, has_time;
    bool is_certain;   /* it has a time or an event, which nothing else looks like */
    bool has_more;     /* after the event, as a tracepoint has */
    const char *frame; /* recorded without -g, the only one is on the same line; or NULL */
};

/* `inset` is the number of blanks that the line began with. */
bool perf_parse_heading(const char *line, size_t inset, struct perf_heading *heading);
/* 4005b1 main+0x11 (/usr/bin/app) */
bool perf_parse_frame(const char *line, struct frame_text *frame);
/* file.c:12, or libc.so.6[891f0] where there is no line; either perhaps marked (inlined). */
bool perf_parse_source(const char *line, struct frame_text *frame);
/* The width of the line's first word, if that is an address padded as perf does it; or 0. */
size_t perf_address_width(const char *line, size_t inset);
/*
 * The line without the fields that follow a sample's frames, such as its registers. If it had any,
 * that is a copy, which is put in *copy for the caller to free.
 */
const char *perf_without_tail(const char *line, char **copy);
