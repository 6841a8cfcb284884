/* The stalls among some runs of a store. */
#pragma once

#include "store/store.h"

struct history {
    struct profile
        *outline; /* of the selected runs, and of those around them that tell what is usual */
    incident_list stalls; /* that touch the selected runs */
};

/* It needs history_deinit() even if the store fails. */
void history_init(struct history *history, struct store *store, const struct selector *selector);
void history_deinit(struct history *history);

/* Whether a stall lies in any of the runs with those uids. */
bool history_touches(const struct profile *outline, const struct incident *stall,
                     const struct intern *selected);
void history_add_line(const struct history *history, const struct incident *stall, const char *path,
                      struct text *text);
/* Appends a line for each stall; and after it, if wanted, the output of its command. */
void history_list_stalls(const struct history *history, const char *path, bool with_outputs,
                         struct text *text);
