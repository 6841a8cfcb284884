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

/* Appends a line for each stall; and after it, if wanted, the output of its command. */
void history_list_stalls(const struct history *history, const char *path, bool with_outputs,
                         struct text *text);
