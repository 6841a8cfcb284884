#include "store/clickhouse/dictionary.h"

#include "activity/sleep.h"
#include "symbol/names.h"
#include "util/message.h"

#include <stdlib.h>

/* Columns in the order in which they are sent and read, and the layout of those after the hash. */
#define FRAME_COLUMNS "hash, raw_symbol, module, file, line, flags"
#define FRAME_LAYOUT "sss44"
#define STACK_COLUMNS "hash, frames"
#define STACK_LAYOUT "L"
#define TALLY_COLUMNS                                                                              \
    "hash, stack, state, activity, process, thread, syscall, statement, in_statement, wait, object"
#define TALLY_LAYOUT "8ssssss1ss"
/* A database that pmp init has not met since 2.0 lacks these. */
#define LATER_COLUMNS ", user, database, event, evidence"
#define LATER_LAYOUT "sss4"

/* This is libiberty's, whose header not all distributions ship. A mere checksum would not do, as
 * a target chooses its names and could make two of them collide. */
void *sha1_buffer(const char *bytes, size_t size, void *digest);

/* Takes over the bytes, and returns their hash. */
static uint64_t define(struct row_cache *table, struct text bytes)
{
    uint64_t digest[3];
    sha1_buffer(bytes.data, bytes.length, digest);
    struct row *row = row_cache_at(table, *digest);
    free(row->bytes.data);
    row->bytes = bytes;
    return *digest;
}

static uint64_t define_frame(struct definitions *all, const struct profile *profile, uint32_t id)
{
    const struct frame *frame = profile_frame(profile, id);
    const char *name = profile_string(profile, frame->name);
    struct text row = {0};
    rows_put_string(&row, name);
    rows_put_string(&row, profile_string(profile, frame->module));
    rows_put_string(&row, profile_string(profile, frame->file));
    ROWS_PUT(&row, uint32_t, frame->line);
    ROWS_PUT(&row, uint32_t, frame->flags);
    uint64_t hash = define(&all->frames, row);

    /* The short name is for users' SQL. It is no part of the hash, as a later pmp may change it.
     */
    AUTO_FREE struct text shown = {0};
    name_short(name, &shown);
    rows_put_bytes(&row_cache_at(&all->frames, hash)->bytes, shown.data, shown.length);
    return hash;
}

static uint64_t define_stack(struct definitions *all, const struct profile *profile, uint32_t node,
                             uint64_t *frames)
{
    AUTO_FREE frame_list stack = {0};
    profile_stack(profile, node, &stack);
    struct text row = {0};
    text_add_varint(&row, stack.count);
    VEC_FOR (frame, stack) {
        if (!frames[*frame])
            frames[*frame] = define_frame(all, profile, *frame);
        ROWS_PUT(&row, uint64_t, frames[*frame]);
    }
    return define(&all->stacks, row);
}

/* A socket's or a pipe's own name would make another tally of each connection. */
static const char *name_of(const struct profile *profile, const struct object *object)
{
    const char *name = profile_string(profile, object->name);
    return !wait_is_for_io(object->kind) || *name == '/' ? name
                                                         : sleep_gist_of_object(object->kind, name);
}

static uint64_t define_tally(struct definitions *all, const struct profile *profile,
                             const struct context *context, enum activity activity, uint64_t stack,
                             bool has_later_columns)
{
    const struct session *session = profile_session(profile, context->session);
    const struct object *object = &profile_wait(profile, context->wait)->object;
    struct text row = {0};
    ROWS_PUT(&row, uint64_t, stack);
    rows_put_string(&row, state_names[context->state]);
    rows_put_string(&row, activity_names[activity]);
    const uint32_t strings[] = {context->process, context->name, context->syscall,
                                session->statement};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        rows_put_string(&row, profile_string(profile, strings[i]));
    ROWS_PUT(&row, uint8_t, session->flags & SESSION_IN_STATEMENT);
    rows_put_string(&row, wait_kind_names[object->kind]);
    rows_put_string(&row, name_of(profile, object));
    AUTO_FREE struct text later = {0};
    rows_put_string(&later,
                    session->flags & SESSION_IS_JOB ? "" : profile_string(profile, session->user));
    rows_put_string(&later, profile_string(profile, session->database));
    rows_put_string(&later, profile_string(profile, session->event));
    ROWS_PUT(&later, uint32_t, profile_wait(profile, context->wait)->evidence);
    if (has_later_columns)
        text_append(&row, later.data, later.length);
    return define(&all->tallies, row);
}

/* Returns whether the server lacked any row. */
static bool send_table(struct store *store, const char *name, const char *columns,
                       struct row_cache *table)
{
    AUTO_FREE char *query = xasprintf("SELECT hash FROM %s WHERE hash", name);
    client_fetch(store, table, query, "");
    AUTO_FREE struct text rows = {0};
    for (uint32_t id = 0; id < table->rows.count; id++) {
        const struct row *row = intern_value(&table->rows, id);
        if (row->is_stored)
            continue;
        text_append(&rows, intern_key(&table->rows, id), sizeof(uint64_t));
        text_append(&rows, row->bytes.data, row->bytes.length);
    }
    client_insert(store, name, columns, &rows);
    return rows.length > 0;
}

static bool has_later_columns(struct store *store)
{
    struct client *client = client_of(store);
    AUTO_FREE struct text answer = {0};
    if (!client->knows_columns) {
        client_select(
            store, &answer,
            "SELECT 1 FROM system.columns WHERE database = currentDatabase() AND table = 'tallies' AND name = 'evidence'");
        client->has_later_columns = answer.length > 0;
    }
    client->knows_columns = true;
    return client->has_later_columns;
}

bool dictionary_send(struct store *store, const struct profile *profile,
                     const struct verdict *verdicts, uint64_t *hashes)
{
    CLEANUP(definitions_deinit) struct definitions all = {0};
    AUTO_FREE uint64_t *frames = xcalloc(profile->frames.count, sizeof(*frames)),
                       *stacks = xcalloc(profile->nodes.count, sizeof(*stacks));
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        if (!profile_count(profile, id))
            continue;
        if (!stacks[tally->node])
            stacks[tally->node] = define_stack(&all, profile, tally->node, frames);
        hashes[id] = define_tally(&all, profile, &tally->context, verdicts[id].activity,
                                  stacks[tally->node], has_later_columns(store));
    }

    /* A row is sent after those that it refers to, so a sender may be killed at any point. Each
     * table is checked by itself, because a power loss can take rows from one and not another. */
    bool lacked = send_table(store, "frames", FRAME_COLUMNS ", symbol", &all.frames);
    lacked |= send_table(store, "stacks", STACK_COLUMNS, &all.stacks);
    return send_table(store, "tallies",
                      has_later_columns(store) ? TALLY_COLUMNS LATER_COLUMNS : TALLY_COLUMNS,
                      &all.tallies) ||
           lacked;
}

void dictionary_request(struct store *store, uint64_t hash)
{
    row_cache_at(&client_of(store)->definitions.tallies, hash);
}

/* Fetches the new rows of a table, and requests those that they refer to in the next. */
static void fetch_table(struct store *store, struct row_cache *table, const char *query,
                        const char *layout, struct row_cache *next)
{
    uint32_t first = table->fetched;
    client_fetch(store, table, query, layout);
    for (uint32_t id = first; id < table->fetched && !store->failed; id++) {
        const struct row *row = intern_value(&table->rows, id);
        struct client *client = client_of(store);
        if (!row->is_stored && !client->has_lost_rows)
            message_warn("the database %s has lost stacks, so they show as " LABEL_LOST
                         "; send their runs again, and check that no shard has left the cluster",
                         client->address.database);
        client->has_lost_rows |= !row->is_stored;
        if (!row->is_stored || !next)
            continue;
        /* The first column is a stack's array of frames, or a tally's one stack. */
        struct cursor hashes = cursor_on(store, &row->bytes);
        if (*layout == 'L')
            hashes = cursor_items(&hashes, sizeof(uint64_t));
        else
            hashes.end = hashes.at + sizeof(uint64_t);
        while (cursor_has_more(&hashes))
            row_cache_at(next, cursor_number(&hashes, sizeof(uint64_t)));
    }
}

void dictionary_fetch(struct store *store)
{
    struct definitions *all = &client_of(store)->definitions;
    fetch_table(store, &all->tallies,
                has_later_columns(store)
                    ? "SELECT " TALLY_COLUMNS LATER_COLUMNS " FROM tallies WHERE hash"
                    : "SELECT " TALLY_COLUMNS
                      ", '' AS a, '' AS b, '' AS c, toUInt32(0) FROM tallies WHERE hash",
                TALLY_LAYOUT LATER_LAYOUT, &all->stacks);
    fetch_table(store, &all->stacks, "SELECT " STACK_COLUMNS " FROM stacks WHERE hash",
                STACK_LAYOUT, &all->frames);
    fetch_table(store, &all->frames, "SELECT " FRAME_COLUMNS " FROM frames WHERE hash",
                FRAME_LAYOUT, NULL);
}

void dictionary_init(struct dictionary *dictionary, struct store *store, struct profile *profile,
                     unsigned details)
{
    *dictionary = (struct dictionary){.store = store, .profile = profile, .details = details};
    intern_init(&dictionary->frames, sizeof(uint32_t));
    intern_init(&dictionary->stacks, sizeof(uint32_t));
    intern_init(&dictionary->tallies, sizeof(uint32_t));
}

void dictionary_deinit(struct dictionary *dictionary)
{
    intern_deinit(&dictionary->frames);
    intern_deinit(&dictionary->stacks);
    intern_deinit(&dictionary->tallies);
}

/* The profile's id for a hash. `add` makes it the first time, from a row that is empty if lost. */
static uint32_t look_up(struct dictionary *dictionary, struct intern *ids, struct row_cache *table,
                        uint64_t hash, uint32_t (*add)(struct dictionary *, struct cursor))
{
    bool is_new;
    uint32_t *id = intern_slot(ids, &hash, sizeof(hash), &is_new);
    if (is_new)
        *id = add(dictionary, cursor_on(dictionary->store, &row_cache_at(table, hash)->bytes));
    return *id;
}

static uint32_t add_frame(struct dictionary *dictionary, struct cursor row)
{
    if (!cursor_has_more(&row))
        return profile_add_label(dictionary->profile, LABEL_LOST);
    struct frame frame = {.name = cursor_string(&row, dictionary->profile)};
    frame.module = cursor_string(&row, dictionary->profile);
    frame.file = cursor_string(&row, dictionary->profile);
    frame.line = (uint32_t)cursor_number(&row, sizeof(uint32_t));
    frame.flags = (uint32_t)cursor_number(&row, sizeof(uint32_t));
    return profile_add_frame(dictionary->profile, &frame);
}

static uint32_t add_stack(struct dictionary *dictionary, struct cursor row)
{
    struct row_cache *table = &client_of(dictionary->store)->definitions.frames;
    struct cursor frames = cursor_has_more(&row) ? cursor_items(&row, sizeof(uint64_t)) : row;
    uint32_t node = NO_NODE;
    while (cursor_has_more(&frames))
        node = profile_add_node(dictionary->profile, node,
                                look_up(dictionary, &dictionary->frames, table,
                                        cursor_number(&frames, sizeof(uint64_t)), add_frame));
    return node != NO_NODE
               ? node
               : profile_add_node(dictionary->profile, node, add_frame(dictionary, frames));
}

static struct context read_context(struct dictionary *dictionary, struct cursor *row)
{
    struct profile *profile = dictionary->profile;
    struct context context = {.state = (uint16_t)cursor_choice(row, state_names, STATE_COUNT)};
    context.activity = (uint8_t)cursor_choice(row, activity_names, ACTIVITY_COUNT);
    context.process = cursor_string(row, profile);
    context.name = cursor_string(row, profile);
    context.syscall = cursor_string(row, profile);
    struct session session = {.statement = cursor_string(row, profile)};
    session.flags = cursor_number(row, 1) ? SESSION_IN_STATEMENT : 0;
    if (!(dictionary->details & LOAD_STATEMENTS))
        session.statement = NO_STRING;
    struct wait wait = {.object.kind = cursor_choice(row, wait_kind_names, WAIT_KINDS),
                        .holder.node = NO_NODE};
    wait.object.name = cursor_string(row, profile);
    session.user = cursor_string(row, profile);
    session.database = cursor_string(row, profile);
    session.event = cursor_string(row, profile);
    wait.evidence = (uint16_t)cursor_number(row, sizeof(uint32_t));
    if (!(dictionary->details & LOAD_CONNECTIONS))
        session.user = session.database = NO_STRING;
    context.session = profile_add_session(profile, &session);
    context.wait = profile_add_wait(profile, &wait);
    return context;
}

static uint32_t add_tally(struct dictionary *dictionary, struct cursor row)
{
    struct tally tally = {0};
    if (cursor_has_more(&row)) {
        tally.node = look_up(dictionary, &dictionary->stacks,
                             &client_of(dictionary->store)->definitions.stacks,
                             cursor_number(&row, sizeof(uint64_t)), add_stack);
        tally.context = read_context(dictionary, &row);
    } else {
        tally.node = add_stack(dictionary, row);
    }
    return profile_add_tally(dictionary->profile, &tally);
}

uint32_t dictionary_tally(struct dictionary *dictionary, uint64_t hash, uint32_t host)
{
    uint32_t id = look_up(dictionary, &dictionary->tallies,
                          &client_of(dictionary->store)->definitions.tallies, hash, add_tally);
    if (!(dictionary->details & LOAD_HOSTS))
        return id;
    struct tally tally = *profile_tally(dictionary->profile, id);
    tally.context.host = host;
    return profile_add_tally(dictionary->profile, &tally);
}
