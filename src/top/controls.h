/* What the user has chosen to see, and how each key changes that. */
#pragma once

#include "profile/view.h"

enum page {
    PAGE_FUNCTIONS,
    PAGE_STACKS,
    PAGE_THREADS,
    PAGE_WAITS,
    PAGE_STATEMENTS,
    PAGE_WHY,
};
enum { PAGE_COUNT = PAGE_WHY + 1, LONGEST_SEARCH = 200 };

struct controls {
    struct view view; /* with the filter that top starts on */
    enum page page;
    bool shows_all, only_running; /* either replaces that filter */
    bool shows_help, is_paused;
    bool is_typing; /* keys go into the search */
    char search[LONGEST_SEARCH + 1];
    size_t first_row, first_column; /* drawing brings them back within the page */
    size_t visible_rows;            /* as it was last drawn */
};

void controls_init(struct controls *controls, const struct view *view);

enum outcome { OUTCOME_REDRAW, OUTCOME_NEW_PAGE, OUTCOME_SUSPEND, OUTCOME_QUIT };
enum outcome controls_press(struct controls *controls, int key);

/* The view of the chosen threads, and a word for those, such as "active". */
struct view controls_view(const struct controls *controls);
const char *controls_threads(const struct controls *controls);

/* A line for each key. */
extern const char controls_help[];
/* The main keys, in a line that fits if any does. */
const char *controls_hint(size_t columns);
