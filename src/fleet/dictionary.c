#include "fleet/dictionary.h"

#include "fleet/rows.h"
#include "fleet/tables.h"

#include <stdlib.h>

struct meaning {
    uint32_t id;
    bool is_known;
};

void dictionary_init(struct dictionary *dictionary, struct fleet *fleet, struct profile *profile,
                     unsigned details)
{
    *dictionary = (struct dictionary){.fleet = fleet, .profile = profile, .details = details};
    intern_init(&dictionary->frames.ids, sizeof(struct meaning));
    intern_init(&dictionary->stacks.ids, sizeof(struct meaning));
    intern_init(&dictionary->tallies.ids, sizeof(struct meaning));
}

void dictionary_deinit(struct dictionary *dictionary)
{
    intern_deinit(&dictionary->frames.ids);
    intern_deinit(&dictionary->stacks.ids);
    intern_deinit(&dictionary->tallies.ids);
}

static struct meaning *look_up(struct glossary *glossary, uint64_t hash)
{
    return intern_slot(&glossary->ids, &hash, sizeof(hash), NULL);
}

static struct meaning *take_hash(struct glossary *glossary, struct cursor *row)
{
    return look_up(glossary, cursor_number(row, sizeof(uint64_t)));
}

void dictionary_want(struct dictionary *dictionary, uint64_t hash)
{
    look_up(&dictionary->tallies, hash);
}

static void fetch_frames(struct dictionary *dictionary);
static void fetch_stacks(struct dictionary *dictionary);

static void read_frames(struct dictionary *dictionary, struct cursor row)
{
    while (cursor_has_more(&row)) {
        struct meaning *meaning = take_hash(&dictionary->frames, &row);
        struct frame frame = {.name = cursor_string(&row, dictionary->profile)};
        frame.module = cursor_string(&row, dictionary->profile);
        frame.file = cursor_string(&row, dictionary->profile);
        frame.line = (uint32_t)cursor_number(&row, sizeof(uint32_t));
        frame.flags = (uint32_t)cursor_number(&row, sizeof(uint32_t));
        *meaning = (struct meaning){profile_add_frame(dictionary->profile, &frame), true};
    }
}

static void read_stacks(struct dictionary *dictionary, struct cursor row)
{
    for (struct cursor ahead = row; cursor_has_more(&ahead);) {
        cursor_number(&ahead, sizeof(uint64_t));
        for (struct cursor frames = cursor_items(&ahead, sizeof(uint64_t));
             cursor_has_more(&frames);)
            take_hash(&dictionary->frames, &frames);
    }
    fetch_frames(dictionary);
    while (cursor_has_more(&row)) {
        struct meaning *meaning = take_hash(&dictionary->stacks, &row);
        uint32_t node = NO_NODE;
        for (struct cursor frames = cursor_items(&row, sizeof(uint64_t)); cursor_has_more(&frames);)
            node = profile_add_node(dictionary->profile, node,
                                    take_hash(&dictionary->frames, &frames)->id);
        *meaning = (struct meaning){node, node != NO_NODE};
    }
}

static struct context read_context(struct dictionary *dictionary, struct cursor *row)
{
    struct profile *profile = dictionary->profile;
    struct context context = {.state = (uint16_t)cursor_choice(row, state_names, STATE_COUNT)};
    context.activity = (uint16_t)cursor_choice(row, activity_names, ACTIVITY_COUNT);
    context.process = cursor_string(row, profile);
    context.name = cursor_string(row, profile);
    context.syscall = cursor_string(row, profile);
    struct session session = {.statement = cursor_string(row, profile)};
    session.flags = cursor_number(row, 1) ? SESSION_IN_STATEMENT : 0;
    if (!(dictionary->details & LOAD_STATEMENTS))
        session.statement = NO_STRING;
    context.session = profile_add_session(profile, &session);
    struct wait wait = {.object.kind = cursor_choice(row, wait_kind_names, WAIT_KINDS),
                        .holder.node = NO_NODE};
    wait.object.name = cursor_string(row, profile);
    context.wait = profile_add_wait(profile, &wait);
    return context;
}

static void read_tallies(struct dictionary *dictionary, struct cursor row)
{
    struct pending {
        struct meaning *own, *stack;
        struct context context;
    };
    AUTO_FREE VEC(struct pending) list = {0};
    while (cursor_has_more(&row)) {
        struct pending pending = {.own = take_hash(&dictionary->tallies, &row)};
        pending.stack = take_hash(&dictionary->stacks, &row);
        pending.context = read_context(dictionary, &row);
        VEC_PUSH(list, pending);
    }
    fetch_stacks(dictionary);
    VEC_FOR (pending, list)
        if (pending->stack->is_known)
            *pending->own = (struct meaning){
                profile_add_tally(dictionary->profile,
                                  &(struct tally){pending->context, pending->stack->id}),
                true};
}

/* In the order of the hashes, so that each call reads its own part of the table. */
static void fetch(struct dictionary *dictionary, struct glossary *glossary, const char *rows,
                  void (*read)(struct dictionary *, struct cursor))
{
    AUTO_FREE VEC(uint64_t) hashes = {0};
    for (; glossary->asked < glossary->ids.count; glossary->asked++)
        VEC_PUSH(hashes, *(const uint64_t *)intern_key(&glossary->ids, glossary->asked));
    VEC_SORT(hashes, compare_first_member);
    for (size_t first = 0; first < hashes.count; first += SQL_MOST_HASHES) {
        AUTO_FREE struct text list = {0}, answer = {0};
        sql_add_hashes(&list, hashes.items + first, MIN(hashes.count - first, SQL_MOST_HASHES));
        fleet_select(dictionary->fleet, &answer, "SELECT %s WHERE hash IN %s", rows, list.data);
        read(dictionary, cursor_on(dictionary->fleet, &answer));
    }
    VEC_FOR (hash, hashes)
        if (!look_up(glossary, *hash)->is_known)
            fleet_fail(dictionary->fleet,
                       "a run refers to a stack that is not there; has a shard left the cluster?");
}

static void fetch_frames(struct dictionary *dictionary)
{
    fetch(dictionary, &dictionary->frames, FRAME_COLUMNS " FROM frames", read_frames);
}

static void fetch_stacks(struct dictionary *dictionary)
{
    fetch(dictionary, &dictionary->stacks, STACK_COLUMNS " FROM stacks", read_stacks);
}

void dictionary_fetch(struct dictionary *dictionary)
{
    fetch(dictionary, &dictionary->tallies, TALLY_COLUMNS " FROM tallies", read_tallies);
}

uint32_t dictionary_tally(struct dictionary *dictionary, uint64_t hash, uint32_t host)
{
    const struct meaning *meaning = look_up(&dictionary->tallies, hash);
    if (!meaning->is_known || !(dictionary->details & LOAD_HOSTS))
        return meaning->is_known ? meaning->id : NO_TALLY;
    struct tally tally = *profile_tally(dictionary->profile, meaning->id);
    tally.context.host = host;
    return profile_add_tally(dictionary->profile, &tally);
}
