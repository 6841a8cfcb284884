/* The indented lines under a finding of `why`: who waits, who holds the lock, and where. */
#pragma once

#include "analysis/wakers.h"
#include "write/phrases.h"
#include "write/printout.h"

struct remarks {
    const struct printout *out;
    uint64_t rounds;  /* that the finding lasted */
    size_t most_rows; /* of one kind */
    size_t *lines;    /* counts those that are written */
};

/* A label and a text, which is cut to fit. */
void remark(const struct remarks *remarks, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);
void remark_on_stack(const struct remarks *remarks, const char *label, uint32_t node);
void remark_on_crowds(const struct remarks *remarks, const char *label,
                      const struct parties *parties);
/* The locks, files or peers, by name. */
void remark_on_names(const struct remarks *remarks, const char *label,
                     const struct parties *parties);
/* Returns whether anybody was named. `samples` are all that waited. */
bool remark_on_holders(const struct remarks *remarks, const struct parties *parties,
                       uint64_t samples, bool with_suspects);
/* `grouping` is what the group was gathered by. The detail takes a second line. */
void remark_on_waker(const struct remarks *remarks, const struct waker_group *group,
                     enum waker_grouping grouping, bool in_detail);
