#include "profile/matches.h"

#include <stdlib.h>

/* Blanks and * part a word into pieces, each of which must be there, in any order. */
static bool holds_all(const char *name, const char *file, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *copy = xstrdup(words[i]);
        char *rest = copy;
        for (const char *piece; (piece = strsep(&rest, "* "));)
            if (!strcasestr(name, piece) && !strcasestr(file, piece))
                return false;
    }
    return true;
}

static int compare_matches(const void *left, const void *right, void *profile)
{
    const struct match *a = left, *b = right;
    int order = a->samples != b->samples
                    ? COMPARE(b->samples, a->samples)
                    : strcmp(profile_string(profile, a->name), profile_string(profile, b->name));
    return order ? order
                 : strcmp(profile_string(profile, a->file), profile_string(profile, b->file));
}

/* Returns, for each frame, its match or INTERN_NONE. */
static uint32_t *match_frames(match_list *matches, const struct profile *profile,
                              const char *const *words, size_t count)
{
    uint32_t *by_frame = xcalloc(profile->frames.count, sizeof(*by_frame));
    CLEANUP(intern_deinit) struct intern known = {0};
    for (uint32_t id = 0; id < profile->frames.count; id++) {
        const struct frame *frame = profile_frame(profile, id);
        bool found = holds_all(profile_string(profile, frame->name),
                               profile_string(profile, frame->file), words, count);
        by_frame[id] =
            found ? intern_add(&known, (uint32_t[]){frame->name, frame->file}, 2 * sizeof(uint32_t))
                  : INTERN_NONE;
        if (by_frame[id] == matches->count)
            VEC_PUSH(*matches, (struct match){.name = frame->name, .file = frame->file});
    }
    return by_frame;
}

void matches_init(match_list *matches, const struct profile *profile, const char *const *words,
                  size_t count)
{
    *matches = (match_list){0};
    AUTO_FREE uint32_t *by_frame = match_frames(matches, profile, words, count);
    if (!matches->count)
        return;
    for (size_t i = 0; i < profile->timeline.count; i++) {
        const struct moment *moment = &profile->timeline.items[i];
        uint32_t run = profile->ticks.items[moment->tick].run;
        for (uint32_t node = profile_tally(profile, moment->tally)->node; node != NO_NODE;
             node = profile_node(profile, node)->parent) {
            uint32_t id = by_frame[profile_node(profile, node)->frame];
            if (id == INTERN_NONE || matches->items[id].last_moment == i + 1)
                continue;
            struct match *match = &matches->items[id];
            match->last_moment = i + 1;
            match->samples += moment->count;
            if (!match->runs.count || match->runs.items[match->runs.count - 1] != run)
                VEC_PUSH(match->runs, run);
            match->run_count = match->runs.count;
            match->last_seen = profile->runs.items[run].started;
        }
    }
    VEC_SORT_WITH(*matches, compare_matches, profile);
    /* Those with no samples are only on the stack of some lock's holder. */
    while (matches->count && !matches->items[matches->count - 1].samples)
        matches->count--;
}

uint32_t *matches_by_frame(const match_list *matches, const struct profile *profile)
{
    CLEANUP(intern_deinit) struct intern places = {0};
    VEC_FOR (match, *matches)
        intern_add(&places, (uint32_t[]){match->name, match->file}, 2 * sizeof(uint32_t));
    uint32_t *by_frame = xcalloc(profile->frames.count, sizeof(*by_frame));
    for (uint32_t id = 0; id < profile->frames.count; id++)
        by_frame[id] = intern_find(
            &places,
            (uint32_t[]){profile_frame(profile, id)->name, profile_frame(profile, id)->file},
            2 * sizeof(uint32_t));
    return by_frame;
}

void matches_deinit(match_list *matches)
{
    VEC_FOR (match, *matches)
        free(match->runs.items);
    free(matches->items);
}
