#include "profile/view.h"

#include "glibc/cancel.h"
#include "profile/derive.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const view_key_names[BY_COUNT] = {"process",  "thread",     "name",  "state", "syscall",
                                              "activity", "connection", "query", "title", "host",
                                              "user",     "database",   "wait"};

const unsigned view_key_facts[BY_COUNT] = {FACT_PIDS,
                                           FACT_TIDS,
                                           FACT_NAMES,
                                           FACT_STATES,
                                           FACT_CALLS,
                                           FACTS_FOR_ACTIVITIES,
                                           FACT_SESSIONS,
                                           FACT_SESSIONS | FACT_STATEMENTS,
                                           FACT_TITLES,
                                           0,
                                           FACT_SESSIONS,
                                           FACT_SESSIONS,
                                           FACTS_FOR_ACTIVITIES | FACT_SESSIONS};

/* Which patterns a frame matches. Each frame is tested once, and then marked as known. */
enum { MATCHES_FOCUS = 1, MATCHES_IGNORE = 2, MATCHES_ROOT = 4, MATCHES_KNOWN = 8 };

struct viewer {
    const struct view *view;
    enum view_shape shape;
    VEC(unsigned char) matches; /* for each frame of the new profile */
    frame_list helpers;         /* those of its frames that a brief view leaves out */
    const char *host;           /* the label for samples that have no host of their own */
    struct text raw, clean;
};

bool view_groups_by(const struct view *view, enum view_key key)
{
    for (size_t i = 0; i < view->by_count; i++)
        if (view->by[i] == key)
            return true;
    return false;
}

unsigned view_needs(const struct view *view)
{
    unsigned facts = (view->thread ? FACT_NAMES : 0) | (view->states ? FACT_STATES : 0) |
                     (view->tid_count ? FACT_TIDS : 0) |
                     (view->activities ? FACTS_FOR_ACTIVITIES : 0);
    for (size_t i = 0; i < view->by_count; i++)
        facts |= view_key_facts[view->by[i]];
    return facts;
}

static bool found(const regex_t *pattern, const char *text)
{
    return pattern && regexec(pattern, text, 0, NULL, 0) == 0;
}

static uint32_t add_clean(struct viewer *viewer, struct profile *to, const char *string)
{
    text_cut(&viewer->clean, 0);
    text_add_clean(&viewer->clean, string);
    return profile_add_string(to, viewer->clean.data);
}

static bool is_helper(const struct viewer *viewer, uint32_t frame)
{
    VEC_FOR (helper, viewer->helpers)
        if (*helper == frame)
            return true;
    return false;
}

/* Drops glibc's cancellation helpers. One with no known caller stays, as it is all there is. */
static void drop_helpers(void *arg, const struct profile *to, frame_list *stack)
{
    const struct viewer *viewer = arg;
    if (!viewer->helpers.count)
        return;
    size_t kept = 0;
    VEC_FOR (frame, *stack)
        if (!kept || !is_helper(viewer, *frame) ||
            strcmp(profile_frame_name(to, stack->items[kept - 1]), LABEL_TRUNCATED) == 0)
            stack->items[kept++] = *frame;
    stack->count = kept;
}

static void map_frame(void *arg, const struct profile *from, uint32_t id, struct profile *to,
                      frame_list *mapped)
{
    struct viewer *viewer = arg;
    const struct view *view = viewer->view;
    const struct frame *old = profile_frame(from, id);
    if (((old->flags & FRAME_INLINED) && !view->lines) ||
        ((old->flags & (FRAME_KERNEL | FRAME_LISTED)) == FRAME_KERNEL && !view->kernel))
        return;

    text_cut(&viewer->raw, 0);
    if (view->rename && !(old->flags & FRAME_LABEL))
        view->rename(profile_string(from, old->name), &viewer->raw);
    else
        text_add(&viewer->raw, profile_string(from, old->name));

    if ((old->flags & FRAME_KERNEL) && view->kernel)
        text_add(&viewer->raw, KERNEL_MARK);

    struct frame frame = {.name = add_clean(viewer, to, viewer->raw.data)};
    if (view->lines || (viewer->shape == SHAPE_WAITS && frame_is_scripts(from, old))) {
        frame.file = add_clean(viewer, to, profile_string(from, old->file));
        frame.line = old->line;
    }
    if (viewer->shape == SHAPE_BACKTRACES) {
        frame.address = old->address;
        frame.module = add_clean(viewer, to, profile_string(from, old->module));
    }
    if (viewer->shape == SHAPE_ADDRESSES) {
        frame.offset = old->offset;
        frame.module = add_clean(viewer, to, profile_string(from, old->module));
        frame.build_id = add_clean(viewer, to, profile_string(from, old->build_id));
    }
    uint32_t new = profile_add_frame(to, &frame);
    VEC_PUSH(*mapped, new);
    if (view->brief && viewer->shape != SHAPE_BACKTRACES &&
        glibc_is_cancel_helper(profile_string(to, frame.name)) && !is_helper(viewer, new))
        VEC_PUSH(viewer->helpers, new);
    if (!view->focus && !view->ignore && !view->root)
        return;
    while (viewer->matches.count <= new) /* labels take up ids in between */
        VEC_PUSH(viewer->matches, 0);
    if (viewer->matches.items[new])
        return;

    text_cut(&viewer->raw, 0);
    profile_describe_frame(to, new, &viewer->raw);
    const char *name = profile_string(to, frame.name), *shown = viewer->raw.data;
    unsigned char matches = MATCHES_KNOWN;
    const regex_t *patterns[] = {view->focus, view->ignore, view->root};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (found(patterns[i], name) || (frame.file && found(patterns[i], shown)))
            matches |= 1U << i;
    viewer->matches.items[new] = matches;
}

/* The place of the outermost frame with this match, or the stack's length. */
static size_t find_match(const struct viewer *viewer, const frame_list *stack, unsigned match)
{
    size_t i = 0;
    while (i < stack->count && !(viewer->matches.items[stack->items[i]] & match))
        i++;
    return i;
}

void view_name_wait(const struct profile *profile, const struct context *context, struct text *name)
{
    static const char *const articles[] = {"a ", "an ", "the "};
    uint32_t event = profile_session(profile, context->session)->event;
    const char *cause = profile_string(profile, event ? event : context->cause);
    for (size_t i = 0; i < COUNT_OF(articles); i++)
        cause += starts_with(cause, articles[i]) ? strlen(articles[i]) : 0;
    text_add(name, cause);
}

static uint32_t add_key_label(struct viewer *viewer, struct profile *to,
                              const struct context *context, enum view_key key)
{
    struct text *label = &viewer->raw;
    const char *name = context->name ? profile_string(to, context->name) : "[unnamed]";
    const struct session *session = profile_session(to, context->session);
    text_cut(label, 0);
    switch (key) {
    case BY_PROCESS:
        text_printf(label, "%s-%d", context->process ? profile_string(to, context->process) : "pid",
                    context->pid);
        break;
    case BY_THREAD:
        text_printf(label, "%s-%d", context->name ? name : "tid", context->tid);
        break;
    case BY_NAME:
        text_add(label, name);
        break;
    case BY_STATE:
        text_add(label, state_names[context->state]);
        break;
    case BY_SYSCALL:
        text_add(label, context->syscall ? profile_string(to, context->syscall) : "[no syscall]");
        break;
    case BY_ACTIVITY:
        text_add(label, activity_names[context->activity]);
        break;
    case BY_CONNECTION:
        if (session->connection)
            text_printf(label, "connection-%" PRIu64, session->connection);
        break;
    case BY_QUERY:
        text_add(label, profile_string(to, session_text(session)));
        break;
    case BY_TITLE:
        text_add(label, profile_string(to, session->title));
        break;
    case BY_USER:
        text_add(label, session->flags & SESSION_IS_JOB ? "" : profile_string(to, session->user));
        break;
    case BY_DATABASE:
        text_add(label, profile_string(to, session->database));
        break;
    case BY_WAIT:
        view_name_wait(to, context, label);
        break;
    case BY_HOST:
        text_add_clean(label, context->host ? profile_string(to, context->host) : viewer->host);
        break;
    }
    if (!label->length)
        text_add(label, "[none]");
    return profile_add_frame(to, &(struct frame){.name = profile_add_string(to, label->data)});
}

static void reshape(const struct viewer *viewer, struct profile *to, uint32_t *frames, size_t count)
{
    bool by_function = viewer->shape == SHAPE_GRAPH || viewer->shape == SHAPE_FUNCTIONS;
    for (size_t i = 0; by_function && viewer->view->lines && i < count; i++)
        frames[i] =
            profile_add_frame(to, &(struct frame){.name = profile_frame(to, frames[i])->name});
    if (viewer->view->invert && (viewer->shape == SHAPE_TREE || viewer->shape == SHAPE_GRAPH))
        frames_reverse(frames, count);
}

bool view_keeps_thread(const struct view *view, const struct profile *profile,
                       const struct context *context)
{
    bool is_listed = !view->tid_count;
    for (size_t i = 0; i < view->tid_count; i++)
        is_listed |= view->tids[i] == context->tid;
    return is_listed &&
           (!view->thread || found(view->thread, profile_string(profile, context->name)));
}

static bool edit_stack(void *arg, struct profile *to, struct context *context, frame_list *stack)
{
    struct viewer *viewer = arg;
    const struct view *view = viewer->view;
    if ((view->states && !(view->states >> context->state & 1)) ||
        (view->activities && !(view->activities >> context->activity & 1)) ||
        !view_keeps_thread(view, to, context) ||
        (view->focus && find_match(viewer, stack, MATCHES_FOCUS) == stack->count) ||
        (view->ignore && find_match(viewer, stack, MATCHES_IGNORE) < stack->count))
        return false;

    size_t first = view->root ? find_match(viewer, stack, MATCHES_ROOT) : 0;
    if (first == stack->count)
        return false;
    if (view->depth && stack->count - first > view->depth)
        first = stack->count - view->depth;

    size_t kept = stack->count - first;
    reshape(viewer, to, stack->items + first, kept);
    stack->count = view->by_count + kept;
    stack->items = grow(stack->items, &stack->capacity, stack->count, sizeof(*stack->items));
    memmove(stack->items + view->by_count, stack->items + first, kept * sizeof(*stack->items));
    for (size_t i = 0; i < view->by_count; i++)
        stack->items[i] = add_key_label(viewer, to, context, view->by[i]);
    return true;
}

struct profile *view_apply(const struct view *view, const struct profile *profile,
                           enum view_shape shape)
{
    struct viewer viewer = {
        .view = view, .shape = shape, .host = profile_string(profile, profile_only_host(profile))};
    bool judges = view->with_activities || (view_needs(view) & FACT_QUEUEING) ||
                  shape == SHAPE_WAITS ||
                  (shape == SHAPE_FUNCTIONS && !(profile_lacks(profile) & FACT_STATES)) ||
                  shape == SHAPE_ADDRESSES;
    AUTO_FREE struct verdict *verdicts = judges ? view->judge(profile) : NULL;
    struct profile *viewed =
        profile_derive(profile, &(struct derivation){map_frame, edit_stack, &viewer, view->depth,
                                                     NULL, drop_helpers, verdicts});
    free(viewer.helpers.items);
    free(viewer.matches.items);
    free(viewer.raw.data);
    free(viewer.clean.data);
    return viewed;
}
