/* What debuggers' dumps share: threads, each with frames that are numbered from 0. */
#pragma once

#include "read/reader.h"

/* `key` tells a dump's threads apart. */
void backtrace_thread(struct reading *reading, uint64_t key, uint64_t tid, struct span name);
/* The same for a stack that is part of no round. */
void backtrace_begin(struct reading *reading, uint64_t tid, struct span name);
/* Returns false for a frame that belongs to no stack. */
bool backtrace_frame(struct reading *reading, uint64_t number, uint32_t frame);
/* Takes a line that was seen before, if it is the very frame that is due. It may be NULL. */
static inline bool backtrace_take_cached(struct reading *reading, struct cached_line *line)
{
    if (!line || line->number != reading->next_frame || !reading->headed ||
        reading->builder.truncated || reading->is_sealed)
        return false;
    line_cache_follow(&reading->cache, line);
    reading->next_frame++;
    builder_push(&reading->builder, line->frame);
    return true;
}

/* Undoes that, when the next line proves to be more of the same frame. */
void backtrace_take_back(struct reading *reading);
/* All threads are about to be shown, so a lone stack counts only if none of them repeats it. */
void backtrace_hold(struct reading *reading);
/* What follows is no part of the last stack. */
void backtrace_end(struct reading *reading);
/* The stack so far is all there is, and it is not whole. */
void backtrace_cut(struct reading *reading);
char *backtrace_finish(struct reading *reading);
