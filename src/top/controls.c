#include "top/controls.h"

#include "top/screen.h"

#include <limits.h>

#define ALL_ACTIVITIES ((1U << ACTIVITY_COUNT) - 1)
#define ACTIVE (ALL_ACTIVITIES & ~(1U << ACTIVITY_IDLE))
enum { SIDEWAYS_STEP = 20, ERASE_LINE = 'U' & 0x1f };

const char controls_help[] = "f             functions\n"
                             "s             stacks, or back to functions\n"
                             "t             threads\n"
                             "w             waits, and who holds the locks\n"
                             "c             the connections' statements\n"
                             "y             why: all that holds threads up\n"
                             "Tab           the next of these\n"
                             "i             all threads, the idle too; or back\n"
                             "r             only running threads; or back\n"
                             "p, Space      pause the picture, or go on\n"
                             "/             show only what has some text; Esc ends that\n"
                             "arrows, hjkl  scroll, as do PgUp, PgDn, Home (g) and End (G)\n"
                             "?             this list, or back\n"
                             "q             quit\n";

#define PAGE_KEYS "f functions  s stacks  t threads  w waits  c statements  y why"

const char *controls_hint(size_t columns)
{
    static const char *const hints[] = {PAGE_KEYS "  i idle  p pause  / search  ? keys  q quit",
                                        PAGE_KEYS "  ? keys  q quit", "? keys  q quit"};
    size_t i = 0;
    while (i + 1 < COUNT_OF(hints) && strlen(hints[i]) > columns)
        i++;
    return hints[i];
}

void controls_init(struct controls *controls, const struct view *view)
{
    *controls = (struct controls){
        .view = *view, .only_running = view->states == 1U << STATE_RUNNING && !view->activities};
    if (controls->only_running)
        controls->view.states = 0;
    if (!controls->view.states && !view->activities)
        controls->view.activities = ACTIVE;
}

struct view controls_view(const struct controls *controls)
{
    struct view view = controls->view;
    if (controls->only_running || controls->shows_all) {
        view.states = controls->only_running ? 1U << STATE_RUNNING : 0;
        view.activities = 0;
    }
    return view;
}

const char *controls_threads(const struct controls *controls)
{
    const struct view *view = &controls->view;
    return controls->only_running                                           ? "running"
           : controls->shows_all                                            ? "all"
           : !view->states && (view->activities & ALL_ACTIVITIES) == ACTIVE ? "active"
                                                                            : "the chosen";
}

/* Returns false for a key that means nothing in a search. */
static bool edit_search(struct controls *controls, int key)
{
    char *search = controls->search;
    size_t length = strlen(search);
    if (key == PRESSED_ENTER) {
        controls->is_typing = false;
        return true;
    }
    if (key == ERASE_LINE) {
        length = 0;
    } else if (key == PRESSED_BACKSPACE) {
        while (length && (search[--length] & 0xc0) == 0x80)
            continue;
    } else if (key < ' ' || key > UCHAR_MAX) {
        return false;
    } else if (length < LONGEST_SEARCH) {
        search[length++] = (char)key;
    }
    search[length] = '\0';
    controls->first_row = 0;
    return true;
}

static void scroll(struct controls *controls, int key)
{
    size_t *row = &controls->first_row, *column = &controls->first_column;
    size_t screenful = MAX(controls->visible_rows, 1);
    if (key == PRESSED_UP || key == 'k' || key == PRESSED_PAGE_UP)
        *row -= MIN(*row, key == PRESSED_PAGE_UP ? screenful : 1);
    else if (key == PRESSED_DOWN || key == 'j' || key == PRESSED_PAGE_DOWN)
        *row += key == PRESSED_PAGE_DOWN ? screenful : 1;
    else if (key == PRESSED_HOME || key == 'g')
        *row = *column = 0;
    else if (key == PRESSED_END || key == 'G')
        *row = INT_MAX;
    else if (key == PRESSED_LEFT || key == 'h')
        *column -= MIN(*column, SIDEWAYS_STEP);
    else if (key == PRESSED_RIGHT || key == 'l')
        *column += SIDEWAYS_STEP;
}

/* Returns whether the key asks for another page, or for other threads. */
static bool choose_page(struct controls *controls, int key)
{
    static const char letters[PAGE_COUNT] = {'f', 's', 't', 'w', 'c', 'y'};
    const char *letter = key <= CHAR_MAX ? memchr(letters, key, sizeof(letters)) : NULL;
    if (key == 's' && controls->page == PAGE_STACKS && !controls->shows_help) {
        controls->page = PAGE_FUNCTIONS;
    } else if (letter) {
        controls->page = (enum page)(letter - letters);
    } else if (key == '\t' || key == PRESSED_BACK_TAB) {
        controls->page = (controls->page + (key == '\t' ? 1 : PAGE_COUNT - 1)) % PAGE_COUNT;
    } else if (key == 'r') {
        controls->only_running = !controls->only_running;
    } else if (key == 'i') {
        controls->shows_all = controls->only_running || !controls->shows_all;
        controls->only_running = false;
    } else if (key != '?' && !(key == PRESSED_ESCAPE && controls->shows_help)) {
        return false;
    }
    controls->shows_help = key == '?' && !controls->shows_help;
    controls->first_row = controls->first_column = 0;
    return true;
}

enum outcome controls_press(struct controls *controls, int key)
{
    if (controls->is_typing && edit_search(controls, key))
        return OUTCOME_REDRAW;
    if (key == 'q' || key == PRESSED_HANG_UP)
        return OUTCOME_QUIT;
    if (key == PRESSED_SUSPEND)
        return OUTCOME_SUSPEND;
    if (choose_page(controls, key))
        return OUTCOME_NEW_PAGE;
    if (key == '/' || key == PRESSED_ESCAPE) {
        controls->is_typing = key == '/';
        controls->search[0] = '\0';
    }
    controls->is_paused ^= key == 'p' || key == ' ';
    scroll(controls, key);
    return OUTCOME_REDRAW;
}
