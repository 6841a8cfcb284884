/* A condition of --when. */
#pragma once

#include "util/error.h"

#include <regex.h>

enum { MOST_CONDITIONS = 32 };

struct when {
    const char *text; /* borrowed */
    bool is_auto;
    /* Which threads count: those with one of these activities, a bit for each; or a matching frame.
     */
    unsigned activities;
    regex_t *frame;
    uint64_t most;  /* it holds with more than so many */
    int64_t length; /* for how long it must hold */
};
typedef VEC(struct when) when_list;

bool when_add(when_list *list, const char *text, struct error *error);
void when_list_deinit(when_list *list);
